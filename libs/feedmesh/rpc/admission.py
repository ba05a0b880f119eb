"""Load shedding: rejects a call that would time out in the queue, which is cheaper than a late response."""

from collections import OrderedDict

from feedmesh.core.errors import OverloadedError

# Calls are rejected for latency only if at least _MIN_CONCURRENT_CALLS are running.
_MIN_CONCURRENT_CALLS = 128
# A call is rejected if the oldest running call is older than this fraction of its timeout. The fraction is well below 1
# because the queue may have grown since the oldest call arrived.
_MAX_WAIT_FRACTION = 0.25


class AdmissionController:
    """Tracks the running calls of one RPC method, oldest first, so that a slow method does not affect others."""

    def __init__(self, max_calls: int) -> None:
        self._max_calls = max_calls
        self._min_calls = min(max_calls, _MIN_CONCURRENT_CALLS)
        self._start_times = OrderedDict[object, float]()

    def admit_call(self, call: object, now: float, timeout: float) -> None:
        start_times = self._start_times
        if len(start_times) >= self._min_calls:
            oldest_age = now - next(iter(start_times.values()))
            if len(start_times) >= self._max_calls or oldest_age > timeout * _MAX_WAIT_FRACTION:
                raise OverloadedError(min(max(oldest_age, 0.1), 1))
        start_times[call] = now

    def release_call(self, call: object) -> None:
        self._start_times.pop(call, None)
