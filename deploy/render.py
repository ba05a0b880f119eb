"""`make manifests`: writes the files that have an entry for each service."""

from pathlib import Path

import yaml

from feedmesh.rpc.settings import SERVICES, Settings

HEADER = "# Written by `make manifests`; edit deploy/render.py.\n"
PORT, HTTP_PORT, METRICS_PORT = 50051, 50080, 9464
# The feed service's caches take up to FEEDMESH_CACHE_MEGABYTES.
MEMORY = {"feed": "2Gi", "search": "1Gi"}
# Where a search replica keeps its index, which it would otherwise rebuild at each start.
INDEX_FOLDER, INDEX_STORAGE = "/var/lib/feedmesh", "20Gi"
# Each commit starts a thread, and glibc would keep the memory of up to eight of them for each core.
INDEX_ENVIRONMENT = {"FEEDMESH_SEARCH_FOLDER": INDEX_FOLDER, "MALLOC_ARENA_MAX": "2"}
PART = {"app.kubernetes.io/part-of": "feedmesh"}


class Plain(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def shared_environment():
    return {f"FEEDMESH_{name.upper()}_ADDRESS": f"feedmesh-{name}:{PORT}" for name in SERVICES} | {
        "FEEDMESH_LISTEN": f"0.0.0.0:{PORT}",
        "FEEDMESH_METRICS_HOST": "0.0.0.0",
        "FEEDMESH_METRICS_PORTS": ",".join(f"{name}={METRICS_PORT}" for name in SERVICES),
    }


def compose():
    environment = shared_environment() | {
        "FEEDMESH_MYSQL_URL": "mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh",
        "FEEDMESH_REDIS_URL": "redis://default:${REDIS_PASSWORD:?}@redis:6379",
        "FEEDMESH_NATS_URL": "nats://feedmesh:${NATS_PASSWORD:?}@nats:4222",
        "FEEDMESH_TOKEN": "${FEEDMESH_TOKEN:?}",
        "FEEDMESH_CLIENT_TOKEN": "${GATEWAY_TOKEN:?}",
    }
    process = {
        "image": "feedmesh",
        "pull_policy": "never",
        "environment": environment,
        "read_only": True,
        "volumes": ["/tmp"],
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges:true"],
    }
    migrate = {
        "build": {"context": "..", "dockerfile": "deploy/Dockerfile"},
        "command": ["migrate"],
        "depends_on": {"mysql": {"condition": "service_healthy"}},
    }
    migrated = {"migrate": {"condition": "service_completed_successfully"}}
    services = {"migrate": process | migrate}
    for name in SERVICES:
        own = {"command": ["serve", name], "ports": [f"{Settings.model_construct().address(name)}:{PORT}"]}
        services[f"feedmesh-{name}"] = process | own | {"depends_on": migrated, "restart": "unless-stopped"}
    services["feedmesh-search"] |= {
        "environment": environment | INDEX_ENVIRONMENT,
        "volumes": [*process["volumes"], f"search:{INDEX_FOLDER}"],
    }
    gateway = {
        "command": ["serve", "gateway"],
        # It is exposed to users, so it gets neither the services' token nor the stores' URLs.
        "environment": shared_environment()
        | {
            "FEEDMESH_LISTEN": f"0.0.0.0:{HTTP_PORT}",
            "FEEDMESH_TOKEN": environment["FEEDMESH_CLIENT_TOKEN"],
            "FEEDMESH_JWT_SECRET": "${JWT_SECRET:?}",
        },
        "ports": [f"{Settings.model_construct().gateway_address}:{HTTP_PORT}"],
    }
    services["feedmesh-gateway"] = process | gateway | {"depends_on": migrated, "restart": "unless-stopped"}
    return [{"name": "feedmesh", "include": ["compose.stores.yaml"], "services": services, "volumes": {"search": {}}}]


def pod(labels, arguments, memory, container, access="feedmesh-access"):
    hardened = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
    container = {
        "name": "feedmesh",
        "image": "feedmesh",
        "args": arguments,
        "envFrom": [{"configMapRef": {"name": "feedmesh"}}, {"secretRef": {"name": "feedmesh-stores"}}],
        "resources": {"requests": {"cpu": "500m", "memory": memory}, "limits": {"memory": memory}},
        "securityContext": hardened,
        "volumeMounts": [
            {"name": "tmp", "mountPath": "/tmp"},
            {"name": "access", "mountPath": "/etc/feedmesh", "readOnly": True},
        ],
    } | container
    spec = {
        "automountServiceAccountToken": False,
        # The links would be variables whose names start like Feedmesh's settings.
        "enableServiceLinks": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 10001, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": "tmp", "emptyDir": {}}, {"name": "access", "secret": {"secretName": access}}],
    }
    return {"metadata": {"labels": labels}, "spec": spec}


def resource(version, kind, name, **body):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "labels": dict(PART)}} | body


def probes(check):
    """Patient, as a probe waits in the same queue as the calls."""
    return {
        "startupProbe": check | {"periodSeconds": 1, "failureThreshold": 120},
        "readinessProbe": check | {"periodSeconds": 5, "timeoutSeconds": 5},
        "livenessProbe": check | {"periodSeconds": 15, "timeoutSeconds": 15, "failureThreshold": 4},
    }


def grpc_service(name):
    ports = [{"name": "grpc", "containerPort": PORT}, {"name": "metrics", "containerPort": METRICS_PORT}]
    # Headless, so that DNS gives every replica and callers balance their calls.
    service = {"clusterIP": "None", "ports": [{"name": "grpc", "port": PORT}]}
    return workload(name, probes({"grpc": {"port": PORT}}) | {"ports": ports}, service, "feedmesh-access")


def gateway():
    """It faces users, so it gets a client's token of its own, and nothing about the stores."""
    container = probes({"httpGet": {"path": "/healthz", "port": HTTP_PORT}}) | {
        "ports": [{"name": "http", "containerPort": HTTP_PORT}],
        "envFrom": [{"configMapRef": {"name": "feedmesh"}}, {"secretRef": {"name": "feedmesh-jwt"}}],
        "env": [
            {"name": "FEEDMESH_LISTEN", "value": f"0.0.0.0:{HTTP_PORT}"},
            {"name": "FEEDMESH_CALLERS_FILE", "value": ""},
        ],
        "lifecycle": {"preStop": {"exec": {"command": ["sleep", "5"]}}},
    }
    return workload("gateway", container, {"ports": [{"name": "http", "port": HTTP_PORT}]}, "feedmesh-gateway")


def workload(name, container, service, access):
    full, labels = f"feedmesh-{name}", PART | {"app.kubernetes.io/name": f"feedmesh-{name}"}
    deployment = {
        "replicas": 2,
        # Longer than DNS answers are cached, so that callers can find a new replica before an old one goes.
        "minReadySeconds": 35,
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        "selector": {"matchLabels": labels},
        "template": pod(labels, ["serve", name], MEMORY.get(name, "512Mi"), container, access),
    }
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": labels}}
    return [
        with_index(full, deployment) if name == "search" else resource("apps/v1", "Deployment", full, spec=deployment),
        resource("v1", "Service", full, spec=service | {"selector": labels}),
        resource("policy/v1", "PodDisruptionBudget", full, spec=budget),
    ]


def with_index(name, deployment):
    """A StatefulSet, so that each replica has a volume of its own and finds it again."""
    spec = deployment["template"]["spec"]
    spec["securityContext"]["fsGroup"] = spec["securityContext"]["runAsUser"]
    (container,) = spec["containers"]
    container["env"] = [{"name": key, "value": value} for key, value in INDEX_ENVIRONMENT.items()]
    container["volumeMounts"].append({"name": "index", "mountPath": INDEX_FOLDER})
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": INDEX_STORAGE}}}
    stateful = {key: value for key, value in deployment.items() if key != "strategy"} | {
        "serviceName": name,
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [{"metadata": {"name": "index"}, "spec": claim}],
    }
    return resource("apps/v1", "StatefulSet", name, spec=stateful)


def kubernetes():
    settings = shared_environment() | {
        "FEEDMESH_CALLERS_FILE": "/etc/feedmesh/callers.toml",
        "FEEDMESH_TOKEN_FILE": "/etc/feedmesh/token",
        "FEEDMESH_DRAIN_SECONDS": "5",
    }
    migration = pod(dict(PART), ["migrate"], "256Mi", {})
    migration["spec"]["restartPolicy"] = "OnFailure"
    return [
        resource("v1", "ConfigMap", "feedmesh", data=settings),
        resource("batch/v1", "Job", "feedmesh-migrate", spec={"ttlSecondsAfterFinished": 60, "template": migration}),
        *(each for name in SERVICES for each in grpc_service(name)),
        *gateway(),
    ]


def rendered():
    """Each file's text, by its path."""
    files = {"compose.yaml": compose(), "kubernetes/feedmesh.yaml": kubernetes()}
    return {
        Path(__file__).parent / name: HEADER + yaml.dump_all(documents, Dumper=Plain, sort_keys=False, width=200)
        for name, documents in files.items()
    }


if __name__ == "__main__":
    for path, text in rendered().items():
        path.write_text(text)
