"""An OTLP collector that keeps spans in memory."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from opentelemetry.proto.trace.v1.trace_pb2 import Status


@dataclass(frozen=True)
class Span:
    service: str
    name: str
    id: bytes
    parent_id: bytes
    failed: bool


class Trace:
    """A sampled trace, which a call joins by sending `metadata`."""

    def __init__(self):
        self.id, self.root_id = secrets.token_bytes(16), secrets.token_bytes(8)
        self.metadata = [("traceparent", f"00-{self.id.hex()}-{self.root_id.hex()}-01")]
        self.spans = {}

    def __repr__(self):
        return f"<trace {sorted((span.service, span.name) for span in self.spans.values())}>"

    def find_spans(self, word):
        """Returns the spans whose name contains `word` and whose ancestor spans have all been exported."""
        return [span for span in list(self.spans.values()) if word in span.name and self.get_span_path(span)]

    def get_span_path(self, span):
        """Returns the spans from the root to `span`, or an empty list while one of them is missing."""
        path = [span]
        while path[0].parent_id != self.root_id:
            if path[0].parent_id not in self.spans:
                return []
            path.insert(0, self.spans[path[0].parent_id])
        return path


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self._traces = {}
        self.strays = []
        self._server = grpc.server(ThreadPoolExecutor(2))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(self, self._server)
        self.url = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *exception):
        self._server.stop(None).wait()

    def create_trace(self):
        trace = Trace()
        self._traces[trace.id] = trace
        return trace

    def Export(self, request, context):
        for batch in request.resource_spans:
            [service] = [each.value.string_value for each in batch.resource.attributes if each.key == "service.name"]
            for sent in (span for scope in batch.scope_spans for span in scope.spans):
                span = Span(
                    service=service.removeprefix("feedmesh-"),
                    name=sent.name,
                    id=sent.span_id,
                    parent_id=sent.parent_span_id,
                    failed=sent.status.code == Status.STATUS_CODE_ERROR,
                )
                if trace := self._traces.get(sent.trace_id):
                    trace.spans[span.id] = span
                else:
                    self.strays.append(span)
        return trace_service_pb2.ExportTraceServiceResponse()
