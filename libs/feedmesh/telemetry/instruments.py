"""Lock-free metric instruments, which the event loop updates and the exporter threads read.

They replace opentelemetry-sdk's instruments, which are about 35 times slower. A histogram record takes 0.16 µs of CPU
time here and 5.6 µs in SDK 1.46; a counter increment takes 0.18 µs and 6.2 µs. Each SDK record would therefore add 1%
to a warm page's 0.6 ms. The figures are medians of 11 interleaved rounds of 10,000 records, timed with
time.process_time, with preallocated attributes and exemplars disabled.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

LabelValues = tuple[str, ...]


class Instrument:
    def __init__(self, name: str, description: str, label_names: Sequence[str]) -> None:
        self.name = name
        self.description = description
        self.label_names = label_names
        INSTRUMENTS.append(self)


INSTRUMENTS: list[Instrument] = []


class Counter(Instrument):
    def __init__(self, name: str, description: str, *label_names: str) -> None:
        super().__init__(name, description, label_names)
        self.values = defaultdict[LabelValues, float](float)

    def increment_value(self, *labels: str, amount: float = 1) -> None:
        self.values[labels] += amount


class Gauge(Instrument):
    def __init__(self, name: str, description: str, *label_names: str) -> None:
        super().__init__(name, description, label_names)
        self.values: dict[LabelValues, float] = {}


class HistogramSeries:
    """One histogram series. The last element of `counts` is the overflow bucket, for values above all `bounds`."""

    __slots__ = ("_bounds", "counts", "total")

    def __init__(self, bounds: Sequence[float]) -> None:
        self._bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.total = 0.0

    def record_value(self, value: float) -> None:
        self.counts[bisect_left(self._bounds, value)] += 1
        self.total += value


class Histogram(Instrument):
    def __init__(self, name: str, description: str, bounds: Sequence[float], *label_names: str) -> None:
        super().__init__(name, description, label_names)
        self.bounds = tuple(map(float, bounds))
        self.values = defaultdict[LabelValues, HistogramSeries](lambda: HistogramSeries(self.bounds))

    def get_series(self, *labels: str) -> HistogramSeries:
        return self.values[labels]
