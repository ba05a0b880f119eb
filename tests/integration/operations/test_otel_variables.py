"""The standard OTEL_* variables, with a collector that speaks OTLP over HTTP."""

from collections import defaultdict

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from tests.harness.operations import start_replica


@pytest.fixture
async def export_telemetry(deployment):
    """Runs a replica with `env` for one call, and returns the service names that it exported, by signal."""
    service_names = defaultdict(set)

    async def handle_export(request):
        signal, body = request.match_info["signal"], await request.read()
        if signal == "traces":
            batches = ExportTraceServiceRequest.FromString(body).resource_spans
        else:
            batches = ExportMetricsServiceRequest.FromString(body).resource_metrics
        attributes = [attribute for batch in batches for attribute in batch.resource.attributes]
        service_names[signal] |= {
            attribute.value.string_value for attribute in attributes if attribute.key == "service.name"
        }
        return web.Response()

    async def run_replica(env):
        defaults = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": str(collector.make_url("")),
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "FEEDMESH_TRACE_SAMPLE": "1",
            "FEEDMESH_DRAIN_SECONDS": "0",
            "no_proxy": "*",
        }
        # A process flushes both signals before it exits.
        async with start_replica(deployment, "profile", defaults | env) as connect, connect() as mesh:
            await mesh.call(BatchGetProfilesRequest(user_ids=[1]))
        return service_names

    app = web.Application()
    app.router.add_post("/v1/{signal}", handle_export)
    async with TestServer(app) as collector:
        yield run_replica


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"OTEL_SDK_DISABLED": "true"}, {}),
        ({"OTEL_SERVICE_NAME": "ours"}, {"traces": {"ours"}, "metrics": {"ours"}}),
        ({"OTEL_TRACES_EXPORTER": "none", "OTEL_RESOURCE_ATTRIBUTES": "service.name=ours"}, {"metrics": {"ours"}}),
        (
            {"OTEL_METRICS_EXPORTER": "none", "OTEL_TRACES_SAMPLER": "always_on", "FEEDMESH_TRACE_SAMPLE": "0"},
            {"traces": {"feedmesh-profile"}},
        ),
        ({"OTEL_TRACES_SAMPLER": "always_off", "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL": "unknown"}, {}),
    ],
    ids=["disabled", "service name", "no traces", "no metrics", "sampler off and unknown protocol"],
)
async def test_otel_variables_select_the_exported_signals(export_telemetry, env, expected):
    assert await export_telemetry(env) == expected
