# Written by `make manifests`; edit deploy/render.py.
apiVersion: v1
kind: ConfigMap
metadata:
  name: feedmesh
  labels:
    app.kubernetes.io/part-of: feedmesh
data:
  FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
  FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
  FEEDMESH_POST_ADDRESS: feedmesh-post:50051
  FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
  FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
  FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
  FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
  FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
  FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
  FEEDMESH_LISTEN: 0.0.0.0:50051
  FEEDMESH_METRICS_HOST: 0.0.0.0
  FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
  FEEDMESH_CALLERS_FILE: /etc/feedmesh/callers.toml
  FEEDMESH_TOKEN_FILE: /etc/feedmesh/token
  FEEDMESH_DRAIN_SECONDS: '5'
---
apiVersion: batch/v1
kind: Job
metadata:
  name: feedmesh-migrate
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - migrate
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 256Mi
          limits:
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
      restartPolicy: OnFailure
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-profile
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-profile
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-profile
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - profile
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-profile
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-profile
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-profile
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-profile
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-relation
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-relation
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-relation
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - relation
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-relation
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-relation
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-relation
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-relation
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-post
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-post
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-post
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - post
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-post
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-post
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-post
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-post
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-counter
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-counter
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-counter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - counter
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-counter
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-counter
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-counter
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-counter
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-fanout
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-fanout
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-fanout
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - fanout
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-fanout
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-fanout
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-fanout
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-fanout
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: feedmesh-search
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-search
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-search
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
        fsGroup: 10001
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - search
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 1Gi
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        - name: index
          mountPath: /var/lib/feedmesh
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
        env:
        - name: FEEDMESH_SEARCH_FOLDER
          value: /var/lib/feedmesh
        - name: MALLOC_ARENA_MAX
          value: '2'
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
  serviceName: feedmesh-search
  podManagementPolicy: Parallel
  volumeClaimTemplates:
  - metadata:
      name: index
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 20Gi
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-search
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-search
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-search
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-search
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-discovery
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-discovery
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-discovery
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - discovery
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-discovery
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-discovery
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-discovery
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-discovery
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-notification
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-notification
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-notification
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - notification
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-notification
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-notification
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-notification
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-notification
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-feed
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-feed
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-feed
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - feed
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-stores
        resources:
          requests:
            cpu: 500m
            memory: 2Gi
          limits:
            memory: 2Gi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          grpc:
            port: 50051
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          grpc:
            port: 50051
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          grpc:
            port: 50051
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: grpc
          containerPort: 50051
        - name: metrics
          containerPort: 9464
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-access
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-feed
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  clusterIP: None
  ports:
  - name: grpc
    port: 50051
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-feed
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-feed
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-feed
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedmesh-gateway
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  replicas: 2
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: feedmesh
        app.kubernetes.io/name: feedmesh-gateway
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: feedmesh
        image: feedmesh
        args:
        - serve
        - gateway
        envFrom:
        - configMapRef:
            name: feedmesh
        - secretRef:
            name: feedmesh-jwt
        resources:
          requests:
            cpu: 500m
            memory: 512Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: access
          mountPath: /etc/feedmesh
          readOnly: true
        startupProbe:
          httpGet:
            path: /healthz
            port: 50080
          periodSeconds: 1
          failureThreshold: 120
        readinessProbe:
          httpGet:
            path: /healthz
            port: 50080
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: 50080
          periodSeconds: 15
          timeoutSeconds: 15
          failureThreshold: 4
        ports:
        - name: http
          containerPort: 50080
        env:
        - name: FEEDMESH_LISTEN
          value: 0.0.0.0:50080
        - name: FEEDMESH_CALLERS_FILE
          value: ''
        lifecycle:
          preStop:
            exec:
              command:
              - sleep
              - '5'
      volumes:
      - name: tmp
        emptyDir: {}
      - name: access
        secret:
          secretName: feedmesh-gateway
---
apiVersion: v1
kind: Service
metadata:
  name: feedmesh-gateway
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  ports:
  - name: http
    port: 50080
  selector:
    app.kubernetes.io/part-of: feedmesh
    app.kubernetes.io/name: feedmesh-gateway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedmesh-gateway
  labels:
    app.kubernetes.io/part-of: feedmesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/part-of: feedmesh
      app.kubernetes.io/name: feedmesh-gateway
