"""Starts the metric exporters of a process, and computes its gauges from the status of its services."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial

from feedmesh.core.errors import StartupError
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.telemetry import metrics, prometheus
from feedmesh.telemetry.environment import create_exporters
from feedmesh.telemetry.gauges import create_gauge_refresher
from feedmesh.v1.operations_pb2 import GetStatusRequest


def start_metric_exporters(process_name: str, runtimes: Sequence[ServiceRuntime], resources: AsyncExitStack) -> None:
    """Starts the exporters with the settings and port of `runtimes[0]`. Closing `resources` stops OTLP export."""
    primary, settings = runtimes[0], runtimes[0].settings
    update_gauges = partial(primary.tasks.run_shared_task, ("measure",), partial(_update_gauges, runtimes))
    refresh_gauges = create_gauge_refresher(update_gauges)
    if settings.metrics_endpoint:
        host, port = settings.metrics_host, settings.metrics_ports.get(primary.name, 0)
        try:
            url = prometheus.start_metrics_server(process_name, host, port, refresh_gauges)
        except OSError as error:
            raise StartupError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
        for runtime in runtimes:
            runtime.operations.metrics_url = url
    if exporters := create_exporters("metrics"):
        # The import is lazy, because the OpenTelemetry SDK increases start-up time and memory use.
        from feedmesh.telemetry import otlp

        resources.push_async_callback(otlp.MetricPublisher(process_name, exporters, refresh_gauges).stop_exporting)


async def _update_gauges(runtimes: Sequence[ServiceRuntime]) -> None:
    """Sets the gauges from the status of `runtimes`. A gauge is omitted, not zero, if its store is unavailable."""
    statuses = await asyncio.gather(*(runtime.operations.get_status(GetStatusRequest()) for runtime in runtimes))
    outboxes = [status.outbox for status in statuses if status.HasField("outbox")]
    consumers = [consumer for status in statuses for consumer in status.consumers]
    parked_counts = [status.parked_events for status in statuses if status.HasField("parked_events")]
    metrics.STORE_UP.values = {
        (store,): int(all(status.stores.get(store, True) for status in statuses))
        for store in {store for status in statuses for store in status.stores}
    }
    metrics.OUTBOX_EVENTS.values = {(): sum(outbox.events for outbox in outboxes)} if outboxes else {}
    metrics.OUTBOX_AGE.values = {(): max(outbox.oldest_seconds for outbox in outboxes)} if outboxes else {}
    metrics.CONSUMER_EVENTS.values = {(consumer.name,): consumer.events for consumer in consumers}
    metrics.CONSUMER_AGE.values = {(consumer.name,): consumer.oldest_seconds for consumer in consumers}
    metrics.PARKED_EVENTS.values = {(): sum(parked_counts)} if parked_counts else {}
