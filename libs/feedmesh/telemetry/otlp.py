"""Pushes metrics through the OpenTelemetry SDK. It has no observable histogram, so a MetricProducer supplies them."""

import asyncio
import time
from collections.abc import Callable, Iterable

from opentelemetry.sdk.metrics import MeterProvider, export
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from feedmesh.telemetry.environment import create_resource
from feedmesh.telemetry.instruments import INSTRUMENTS, Counter, Gauge, Histogram, Instrument

_CUMULATIVE = export.AggregationTemporality.CUMULATIVE


class MetricPublisher(export.MetricProducer):
    """Exports every instrument to `exporters` periodically, from construction until `stop_exporting`."""

    def __init__(
        self, service: str, exporters: Iterable[export.MetricExporter], refresh_gauges: Callable[[], None]
    ) -> None:
        self._service = service
        self._refresh_gauges = refresh_gauges
        self._start_time_ns = time.time_ns()
        self._is_stopping = False
        readers = [export.PeriodicExportingMetricReader(exporter, metric_producers=[self]) for exporter in exporters]
        self._provider = MeterProvider(readers, create_resource(service), shutdown_on_exit=False)

    def produce(self, timeout_millis: float = 10_000) -> list[export.ScopeMetrics]:
        # The final export runs after the store connections have closed.
        if not self._is_stopping:
            self._refresh_gauges()
        metrics = (_convert_instrument(instrument, self._service, self._start_time_ns) for instrument in INSTRUMENTS)
        return [export.ScopeMetrics(InstrumentationScope("feedmesh"), list(filter(None, metrics)), "")]

    async def stop_exporting(self) -> None:
        self._is_stopping = True
        # `shutdown` runs in a thread, because an export may be waiting for the event loop to refresh the gauges.
        await asyncio.to_thread(self._provider.shutdown)


def _convert_instrument(instrument: Instrument, service: str, start_time_ns: int) -> export.Metric | None:
    def build_attributes(labels: tuple[str, ...]) -> dict[str, str]:
        return dict(zip(instrument.label_names, labels, strict=True), service=service)

    now = time.time_ns()
    data: export.Histogram | export.Sum | export.Gauge
    if isinstance(instrument, Histogram):
        histogram_points = []
        for labels, series in instrument.values.copy().items():
            counts = series.counts[:]
            # The minimum and maximum are not recorded; the exporter omits fields that are None.
            point = (
                build_attributes(labels),
                start_time_ns,
                now,
                sum(counts),
                series.total,
                counts,
                instrument.bounds,
                None,
                None,
            )
            histogram_points.append(export.HistogramDataPoint(*point))
        data = export.Histogram(histogram_points, _CUMULATIVE)
    else:
        assert isinstance(instrument, Counter | Gauge)
        points = [
            export.NumberDataPoint(build_attributes(key), start_time_ns, now, value)
            for key, value in instrument.values.copy().items()
        ]
        data = (
            export.Gauge(points)
            if isinstance(instrument, Gauge)
            else export.Sum(points, _CUMULATIVE, is_monotonic=True)
        )
    return export.Metric(instrument.name, instrument.description, "", data) if data.data_points else None
