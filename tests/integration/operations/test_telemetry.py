import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import pytest
import yaml
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from feedmesh.core.errors import ServiceError
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.feed_pb2 import GetPostRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest, CreateProfileRequest
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import get_outcome
from tests.harness.operations import read_metrics, scrape_metrics, start_replica
from tests.harness.replica import find_free_address
from tests.harness.waiting import wait_until

MONITORING = Path(__file__).parents[3] / "deploy" / "monitoring"


def load_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    (group,) = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
    return [rule["expr"] for rule in (*(target for panel in panels for target in panel["targets"]), *group["rules"])]


class ExportRecorder:
    """An OTLP servicer that records export requests."""

    def __init__(self, response):
        self.requests, self._response = [], response

    def Export(self, request, context):
        self.requests.append(request)
        return self._response()


@pytest.fixture
def otlp():
    server = grpc.server(ThreadPoolExecutor(2))
    traces = ExportRecorder(trace_service_pb2.ExportTraceServiceResponse)
    metrics = ExportRecorder(metrics_service_pb2.ExportMetricsServiceResponse)
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(traces, server)
    metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(metrics, server)
    url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_BSP_SCHEDULE_DELAY": "50", "OTEL_METRIC_EXPORT_INTERVAL": "50"}
    yield env, traces.requests, metrics.requests
    server.stop(None).wait()


async def test_dashboard_and_alerts_use_only_exported_metrics_and_labels(deployment):
    async with deployment.kill_processes("nats"):
        await wait_until(lambda: read_metrics(deployment.mesh, "post", "feedmesh_job_failures_total"))
    await get_outcome(deployment.call(GetPostRequest(post_id=NONEXISTENT_ID)))
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)

    async def find_missing_labels():
        await b.create_post()
        await a.get_home_ids()
        labels = defaultdict(set)
        for name in SERVICES:
            for sample in await scrape_metrics(deployment.mesh, name):
                labels[sample.name] |= sample.labels.keys()
        missing = set()
        for query in load_queries():
            grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
            for metric, selector in re.findall(r"(feedmesh_\w+)(\{.*?\})?", query):
                expected_labels = {"service", *grouped, *re.findall(r'(\w+)[=!]~?"', selector)}
                missing |= {(metric, label) for label in expected_labels - labels[metric]}
        return missing

    await wait_until(find_missing_labels, set().__eq__)


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool, of Debian's prometheus package, is not installed")
def test_promtool_accepts_the_alerts_and_dashboard_queries(tmp_path):
    rules = [{"record": f"query_{index}", "expr": query} for index, query in enumerate(load_queries())]
    (tmp_path / "queries.yaml").write_text(yaml.safe_dump({"groups": [{"name": "queries", "rules": rules}]}))

    result = subprocess.run(["promtool", "check", "rules", MONITORING / "alerts.yaml", tmp_path / "queries.yaml"])

    assert result.returncode == 0


async def test_prometheus_and_otlp_report_the_same_call_and_error_counts(deployment, otlp):
    env, _, exports = otlp
    rpc, port = "ProfileService/BatchGetProfiles", find_free_address().split(":")[1]

    def get_exported_values():
        sent = exports[-1].resource_metrics[0].scope_metrics[0].metrics if exports else ()
        return {
            metric.name: point.count if metric.HasField("histogram") else point.as_double
            for metric in sent
            for point in (*metric.histogram.data_points, *metric.sum.data_points)
            if rpc in str(point.attributes)
        }

    async with start_replica(deployment, "profile", env, metrics_ports=f"profile={port}") as connect, connect() as mesh:
        for user_id in (1, 2, -1):
            await get_outcome(mesh.call(BatchGetProfilesRequest(user_ids=[user_id])))

        assert await read_metrics(mesh, "profile", "feedmesh_rpc_duration_seconds_count", rpc=rpc) == 3
        assert await read_metrics(mesh, "profile", "feedmesh_rpc_errors_total", rpc=rpc, code="INVALID_ARGUMENT") == 1
        await wait_until(
            get_exported_values, {"feedmesh_rpc_duration_seconds": 3, "feedmesh_rpc_errors_total": 1}.__eq__
        )


async def test_logs_and_traces_contain_no_secrets_or_user_text(deployment, otlp):
    env, traces, _ = otlp
    token, text, password = "a-token-of-sixteen", "words_of_a_user", "a-wrong-password"
    nats_url = re.sub(r":\w+@", f":{password}@", deployment.stack.settings.nats_url)
    await deployment.record.query(
        f"CREATE TRIGGER quoting BEFORE INSERT ON profile_profiles FOR EACH ROW IF NEW.user_id = {NONEXISTENT_ID}"
        f" THEN SIGNAL SQLSTATE '22001' SET MYSQL_ERRNO = 1406, MESSAGE_TEXT = 'Too long: {text}'; END IF"
    )
    log = deployment.stack.data / "logs" / "profile-replica.log"
    settings = {"token": token, "trace_sample": 1, "nats_url": nats_url}
    try:
        async with start_replica(deployment, "profile", env, **settings) as connect, connect(token=token) as mesh:
            with pytest.raises(ServiceError, match="an internal error"):
                await mesh.call(CreateProfileRequest(user_id=NONEXISTENT_ID, display_name=text))
            await mesh.call(CreateProfileRequest(username=text))
            duplicate_request = CreateProfileRequest(username=text, display_name=text)
            assert await get_outcome(mesh.call(duplicate_request)) == "ACCOUNT_EXISTS"
            await wait_until(lambda: "ACCOUNT_EXISTS" in str(traces) and "connect to NATS" in log.read_text())
    finally:
        await deployment.record.query("DROP TRIGGER quoting")

    written = log.read_text() + str(traces)
    assert "pymysql.err.DataError 1406" in written
    for secret in (token, text, password, urlsplit(deployment.stack.settings.mysql_url).password):
        assert secret not in written


def test_library_messages_and_unhandled_errors_are_redacted():
    script = """if True:
        import asyncio, logging, sys
        from feedmesh.telemetry import logs
        logs.configure_logging("post")
        logging.getLogger("library").warning("no response from %s", f"redis://default:{sys.argv[1]}@cache:6379")
        async def fail():
            raise ValueError(sys.argv[1])
        async def main():
            asyncio.create_task(fail())
            await asyncio.sleep(0)
            await fail()
        asyncio.run(main())
    """
    logged = subprocess.run([sys.executable, "-c", script, "p@ss-word"], capture_output=True, text=True).stderr

    assert [json.loads(line)["event"] for line in logged.splitlines()] == [
        "no response from redis://***@cache:6379",
        "Task exception was never retrieved",
        "unhandled exception",
    ]
    assert "ss-word" not in logged
