"""The Prometheus endpoint. A thread serves it, so that it responds even when the event loop is overloaded."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from feedmesh.telemetry.instruments import INSTRUMENTS, Counter, Gauge, Histogram, Instrument


def start_metrics_server(service: str, host: str, port: int, refresh_gauges: Callable[[], None]) -> str:
    """Starts a metrics server on `host` and `port` that runs until the process exits, and returns its URL."""
    registry = CollectorRegistry()
    registry.register(_InstrumentCollector(service, refresh_gauges))
    ProcessCollector(registry=registry)
    server, _ = start_http_server(port, host, registry)
    return f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"


class _InstrumentCollector(Collector):
    def __init__(self, service: str, refresh_gauges: Callable[[], None]) -> None:
        self._service = service
        self._refresh_gauges = refresh_gauges

    def collect(self) -> Iterator[Metric]:
        self._refresh_gauges()
        for instrument in INSTRUMENTS:
            family = Metric(
                instrument.name.removesuffix("_total"), instrument.description, type(instrument).__name__.lower()
            )
            if isinstance(instrument, Counter | Gauge):
                for labels, value in instrument.values.copy().items():
                    family.add_sample(instrument.name, self._build_labels(instrument, labels), value)
            elif isinstance(instrument, Histogram):
                bounds = [*map(floatToGoString, instrument.bounds), "+Inf"]
                for labels, series in instrument.values.copy().items():
                    sample_labels, counts = self._build_labels(instrument, labels), list(accumulate(series.counts))
                    for bound, count in zip(bounds, counts, strict=True):
                        family.add_sample(f"{instrument.name}_bucket", sample_labels | {"le": bound}, count)
                    family.add_sample(f"{instrument.name}_count", sample_labels, counts[-1])
                    family.add_sample(f"{instrument.name}_sum", sample_labels, series.total)
            yield family

    def _build_labels(self, instrument: Instrument, labels: tuple[str, ...]) -> dict[str, str]:
        return dict(zip(instrument.label_names, labels, strict=True), service=self._service)
