# Denies all other ingress to the services. Egress is not restricted, because it depends on the stores' location.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: feedmesh
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: feedmesh}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: feedmesh}
        - podSelector:
            matchLabels: {feedmesh-caller: "true"}
        - namespaceSelector:
            matchLabels: {feedmesh-caller: "true"}
      ports: [{port: grpc}, {port: http}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]
