"""Bounded polling for conditions that `settle` does not cover: timers, background workers and restarts."""

import asyncio
import inspect
import time
from datetime import UTC, datetime, timedelta

from grpc import StatusCode

from feedmesh.core.errors import ServiceError

TIMEOUT_SECONDS = 30
TRANSIENT_CODES = {StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED}
_PAUSE = 0.02


async def wait_until(probe, holds=bool):
    """Polls `probe`, which may be async, until its result satisfies the predicate `holds`, and returns that result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        result = probe()
        if inspect.isawaitable(result):
            result = await result
        if holds(result):
            return result
        assert time.monotonic() < deadline, f"still {result!r} after {TIMEOUT_SECONDS} s"
        await asyncio.sleep(_PAUSE)


async def retry_transient_errors(action):
    """Repeats `action` while it fails with a retryable status code, up to TIMEOUT_SECONDS."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            return await action()
        except ServiceError as failure:
            if failure.code not in TRANSIENT_CODES or time.monotonic() > deadline:
                raise
        await asyncio.sleep(5 * _PAUSE)


def get_future_time(**span):
    return datetime.now(UTC) + timedelta(**span)


def get_near_future_time():
    """Returns the time 1.5 s from now, which allows several RPCs to complete first on a loaded machine."""
    return get_future_time(seconds=1.5)


async def wait_until_after(moment):
    await wait_until(lambda: datetime.now(UTC) > moment)
