"""Selects exporters by the standard OTEL_* variables. The SDK and the exporters read all other variables themselves.

The SDK adds to the start-up time and memory of a process, so it is imported only when an exporter is selected.
"""

import os
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Literal

import structlog

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

type Signal = Literal["traces", "metrics"]

_OTLP_ENTRY_POINTS = {"grpc": "otlp_proto_grpc", "http/protobuf": "otlp_proto_http"}
# With the SDK's default of 10 s, an unreachable collector would delay shutdown past most grace periods.
_DEFAULT_OTLP_TIMEOUT_SECONDS = 2


def create_exporters(signal: Signal) -> list[Any]:
    """Returns the exporters in OTEL_<SIGNAL>_EXPORTER. The default is `otlp` if an OTLP endpoint is set, else
    `none`.
    """
    if _get_variable("OTEL_SDK_DISABLED").lower() == "true":
        return []
    variable = f"OTEL_{signal.upper()}_EXPORTER"
    selection = _get_variable(variable).lower() or ("otlp" if _get_otlp_option(signal, "ENDPOINT") else "none")
    exporters = []
    for name in dict.fromkeys(selection.replace(",", " ").split()):
        # The Prometheus endpoint does not use the SDK; FEEDMESH_METRICS_ENDPOINT controls it.
        if name in ("none", "prometheus"):
            continue
        entry_point_name, options = name, {}
        unsupported = f"{variable}={name}"
        if name == "otlp":
            protocol = _get_otlp_option(signal, "PROTOCOL").lower() or "grpc"
            entry_point_name = _OTLP_ENTRY_POINTS.get(protocol, "")
            unsupported = f"OTEL_EXPORTER_OTLP_PROTOCOL={protocol}"
            if not _get_otlp_option(signal, "TIMEOUT"):
                options["timeout"] = _DEFAULT_OTLP_TIMEOUT_SECONDS
        installed = entry_points(group=f"opentelemetry_{signal}_exporter")
        if entry_point_name in installed.names:
            exporters.append(installed[entry_point_name].load()(**options))
        else:
            # The OpenTelemetry specification requires a warning, not a failure, for an unrecognised value.
            structlog.get_logger().warning("no exporter is installed for this value", signal=signal, value=unsupported)
    return exporters


def create_resource(service: str) -> Resource:
    """Returns the SDK's resource. Its service name is feedmesh-<service> unless an OTEL_* variable sets one."""
    from opentelemetry.sdk.resources import SERVICE_NAME, Resource

    resource = Resource.create()
    if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
        return resource.merge(Resource({SERVICE_NAME: f"feedmesh-{service}"}))
    return resource


def is_sampler_configured() -> bool:
    return bool(_get_variable("OTEL_TRACES_SAMPLER"))


def _get_otlp_option(signal: Signal, option: str) -> str:
    signal_value = _get_variable(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{option}")
    return signal_value or _get_variable(f"OTEL_EXPORTER_OTLP_{option}")


def _get_variable(name: str) -> str:
    return os.environ.get(name, "").strip()
