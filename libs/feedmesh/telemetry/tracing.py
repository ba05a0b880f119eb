"""OpenTelemetry tracing. The sampling decision is made first, so that an unsampled call creates no span."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from feedmesh.telemetry.environment import create_exporters, create_resource, is_sampler_configured
from feedmesh.telemetry.redaction import summarize_error

SERVER = trace.SpanKind.SERVER
PRODUCER = trace.SpanKind.PRODUCER
CONSUMER = trace.SpanKind.CONSUMER

_NO_SPAN = nullcontext()
_PROPAGATOR = TraceContextTextMapPropagator()
_TRACEPARENT = ContextVar("traceparent", default="")
_tracer: trace.Tracer | None = None
_sample_rate = 0.0
# True if OTEL_TRACES_SAMPLER is set, in which case the SDK's sampler makes every sampling decision.
_uses_sdk_sampler = False

# Returns the W3C traceparent of the current span, or "" if it is not sampled.
get_traceparent = _TRACEPARENT.get


@contextmanager
def enable_tracing(service: str, sample_rate: float) -> Iterator[None]:
    """Exports traces as the OTEL_* variables specify. `sample_rate` applies unless OTEL_TRACES_SAMPLER is set."""
    global _tracer, _sample_rate, _uses_sdk_sampler
    if not (exporters := create_exporters("traces")):
        yield
        return
    # The SDK is imported lazily, because it increases the start-up time and memory of a process.
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=create_resource(service))
    for exporter in exporters:
        provider.add_span_processor(BatchSpanProcessor(exporter))
    _uses_sdk_sampler = is_sampler_configured()
    _tracer, _sample_rate = provider.get_tracer("feedmesh"), 1.0 if _uses_sdk_sampler else sample_rate
    try:
        yield
    finally:
        provider.shutdown()


def start_span(
    name: str, parent: str | None = None, *, kind: trace.SpanKind = trace.SpanKind.INTERNAL, root: bool = False
) -> AbstractContextManager[object]:
    """Starts a child span of `parent`, by default the current span. Without a parent, `root` allows a new trace."""
    if _tracer is None:
        return _NO_SPAN
    if parent is None:
        parent = get_traceparent()
    if parent:
        sampled = _uses_sdk_sampler or _parse_span_context(parent).trace_flags.sampled
    else:
        sampled = root and random.random() < _sample_rate
    return _record_span(_tracer, name, parent, kind, ()) if sampled else _NO_SPAN


def start_batch_span(
    name: str, parents: Iterable[str], *, kind: trace.SpanKind = trace.SpanKind.INTERNAL
) -> AbstractContextManager[object]:
    """Starts a span for a batch, as a child of the first sampled parent and with links to the others."""
    if _tracer is None or not (sampled := [parent for parent in parents if parent]):
        return _NO_SPAN
    return _record_span(
        _tracer, name, sampled[0], kind, [trace.Link(_parse_span_context(other)) for other in sampled[1:]]
    )


def _extract_context(parent: str) -> Context:
    return _PROPAGATOR.extract({"traceparent": parent})


def _parse_span_context(parent: str) -> trace.SpanContext:
    return trace.get_current_span(_extract_context(parent)).get_span_context()


@contextmanager
def _record_span(
    tracer: trace.Tracer, name: str, parent: str, kind: trace.SpanKind, links: Sequence[trace.Link]
) -> Iterator[None]:
    with tracer.start_as_current_span(
        name, _extract_context(parent), kind, links=links, record_exception=False, set_status_on_exception=False
    ) as span:
        carrier: dict[str, str] = {}
        if span.get_span_context().trace_flags.sampled:
            _PROPAGATOR.inject(carrier)
        reset_token = _TRACEPARENT.set(carrier.get("traceparent", ""))
        try:
            yield
        except Exception as error:
            span.set_status(trace.StatusCode.ERROR, summarize_error(error))
            raise
        finally:
            _TRACEPARENT.reset(reset_token)
