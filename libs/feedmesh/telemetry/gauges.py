"""Refreshes the gauges that require store queries only when an exporter reads them."""

import asyncio
import concurrent.futures
import time
from collections.abc import Callable, Coroutine
from typing import Any

_GAUGE_TTL_SECONDS = 2
# After _REFRESH_TIMEOUT_SECONDS, an exporter uses the previous values, because the event loop may be overloaded.
_REFRESH_TIMEOUT_SECONDS = 4


def create_gauge_refresher(update_gauges: Callable[[], Coroutine[Any, Any, None]]) -> Callable[[], None]:
    """Returns a function for exporter threads that runs `update_gauges` on this loop if the gauges are stale."""
    loop, stale_at = asyncio.get_running_loop(), 0.0

    def refresh_gauges() -> None:
        nonlocal stale_at
        if time.monotonic() > stale_at:
            concurrent.futures.wait([asyncio.run_coroutine_threadsafe(update_gauges(), loop)], _REFRESH_TIMEOUT_SECONDS)
            stale_at = time.monotonic() + _GAUGE_TTL_SECONDS

    return refresh_gauges
