"""Timeouts and circuit breaking for optional dependencies."""

import asyncio
from collections.abc import Awaitable, Callable

from feedmesh.concurrency.tasks import Job, TaskManager
from feedmesh.core.errors import ServiceError

PROBE_TIMEOUT_SECONDS = 2


async def call_with_timeout[T](timeout_seconds: float | None, call: Awaitable[T]) -> T | None:
    """Returns the result of `call`, or None if it raises ServiceError or times out."""
    try:
        async with asyncio.timeout(timeout_seconds):
            return await call
    except ServiceError, TimeoutError:
        return None


class CircuitBreaker:
    """Timeout and circuit breaker for one optional dependency."""

    def __init__(
        self, name: str, timeout_seconds: float | None, tasks: TaskManager, probe: Job, *, max_failures: int = 3
    ) -> None:
        """The circuit opens after `max_failures` consecutive failures, and closes when `probe` returns normally.

        With `timeout_seconds=None`, calls have no timeout of their own.
        """
        self._probe_task_key = (f"probe {name}", self)
        self._timeout_seconds = timeout_seconds
        self._tasks = tasks
        self._probe = probe
        self._max_failures = max_failures
        self._failure_count = 0

    def is_open(self) -> bool:
        """Returns whether calls are skipped. If so, starts a background probe unless one is running."""
        if self._failure_count < self._max_failures:
            return False
        self._tasks.start_task(self._probe_task_key, self._probe_dependency)
        return True

    async def call_dependency[T](self, start_call: Callable[[], Awaitable[T]]) -> T | None:
        """Returns None if the circuit is open or the call fails. A timeout or a result of None counts as a failure."""
        if self.is_open():
            return None
        result = await call_with_timeout(self._timeout_seconds, start_call())
        self._failure_count = self._failure_count + 1 if result is None else 0
        return result

    async def _probe_dependency(self) -> None:
        await self._probe()
        self._failure_count = 0
