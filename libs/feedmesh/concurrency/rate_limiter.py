"""Per-process rate limiting."""

import time

from cachetools import LRUCache

from feedmesh.core.errors import ServiceError

_MAX_KEYS = 40_000


class RateLimiter:
    """A token bucket per key, with a capacity of `calls_per_second`. A bucket is stored as the time when it is full."""

    def __init__(self, calls_per_second: float, description: str) -> None:
        """`description` identifies the rate-limited caller or user in the error message."""
        self._interval = 1 / calls_per_second
        self._burst_seconds = max(0, 1 - self._interval)
        self._error_message = f"{description} is limited to {calls_per_second:g} calls per second"
        self._full_at = LRUCache[int, float](_MAX_KEYS)

    def acquire_token(self, key: int) -> None:
        """Raises RATE_LIMITED if the bucket of `key` is empty."""
        now = time.monotonic()
        full_at = max(now, self._full_at.get(key, 0))
        if (retry_after := full_at - now - self._burst_seconds) > 0:
            raise ServiceError("RATE_LIMITED", self._error_message, retry_after=retry_after)
        self._full_at[key] = full_at + self._interval
