"""Batches concurrent requests, because an RPC or a commit costs far more than one additional item in it."""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import grpc

from feedmesh.concurrency.tasks import report_task_error
from feedmesh.core.deadline import DEADLINE
from feedmesh.core.errors import OverloadedError, ServiceError, UnavailableError
from feedmesh.telemetry import metrics, tracing

MAX_BATCH_SIZE = 256
MAX_QUEUE_LENGTH = 16_384
_MAX_CONCURRENT_BATCHES = 8
# Running one batch at a time maximises batch size. After _SLOW_BATCH_SECONDS, the next batch starts concurrently.
_SLOW_BATCH_SECONDS = 0.05
# Under load, a batch waits up to _MAX_FILL_SECONDS to reach the size estimated from the previous batch, provided that
# batch ended within _ESTIMATE_TTL_SECONDS.
_ESTIMATE_TTL_SECONDS = 0.1
_MAX_FILL_SECONDS = 0.02
_OUTAGE_CODES = {
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.UNAVAILABLE,
}


@dataclass(slots=True)
class _BatchAttempt:
    """One call of a batch handler."""

    has_committed: bool = False


_CURRENT_ATTEMPT = contextvars.ContextVar[_BatchAttempt | None]("batch attempt", default=None)


def mark_batch_committed() -> None:
    """Records that the current batch handler, if any, has committed a write, so that its batch is never retried."""
    if attempt := _CURRENT_ATTEMPT.get():
        attempt.has_committed = True


class _PendingRequest[T, R](NamedTuple):
    item: T
    future: asyncio.Future[R]
    deadline: float
    traceparent: str


class BatchSizeEstimate(NamedTuple):
    """The expected size of the next batch, and the maximum time to wait for that many requests."""

    size: int
    expires_at: float
    max_wait_seconds: float


class RequestBatcher[T, R]:
    """Passes queued requests to a batch handler, and returns each caller's own result or error.

    A batch starts after all of its requests were submitted. A request is not delayed unless others are
    concurrent.
    """

    def __init__(
        self,
        name: str,
        handle_batch: Callable[[Sequence[T]], Awaitable[Sequence[R | Exception]]],
        idle_timeout_seconds: float = _MAX_FILL_SECONDS,
    ) -> None:
        """A batch stops waiting for more requests once none has arrived for `idle_timeout_seconds`.

        If `handle_batch` raises an error that one item may have caused, and has committed no transaction, it is called
        again with each half of the items. It must therefore leave its items reusable when it raises.
        """
        self._idle_timeout_seconds = idle_timeout_seconds
        self._name = name
        self._handle_batch = handle_batch
        self._size_histogram = metrics.BATCH_SIZE.get_series(name)
        self._queue: deque[_PendingRequest[T, R]] = deque()
        self._batch_tasks: set[asyncio.Task[None]] = set()
        self._size_estimate = BatchSizeEstimate(0, 0, 0)
        self._batch_filled = asyncio.Event()
        self._dispatcher: asyncio.Task[None] | None = None

    def submit_request(self, item: T) -> asyncio.Future[R]:
        """Enqueues `item`, and returns a future for the result or exception that the batch handler returns for it."""
        if len(self._queue) >= MAX_QUEUE_LENGTH:
            raise OverloadedError()
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        self._queue.append(
            _PendingRequest(item, future, DEADLINE.get() or time.monotonic() + 30, tracing.get_traceparent())
        )
        if len(self._queue) >= self._size_estimate.size:
            self._batch_filled.set()
        if self._dispatcher is None:
            self._dispatcher = loop.create_task(self._dispatch_batches(), context=contextvars.Context())
        return future

    async def _dispatch_batches(self) -> None:
        queue = self._queue
        while queue:
            await self._wait_for_batch()
            dequeued = (queue.popleft() for _ in range(min(len(queue), MAX_BATCH_SIZE)))
            if batch := [request for request in dequeued if not request.future.done()]:
                start = time.monotonic()
                batch_task = asyncio.create_task(self._execute_batch(batch))
                self._batch_tasks.add(batch_task)
                batch_task.add_done_callback(self._batch_tasks.discard)
                await asyncio.wait([batch_task], timeout=_SLOW_BATCH_SECONDS)
                self._update_size_estimate(batch, start)
                if len(self._batch_tasks) >= _MAX_CONCURRENT_BATCHES:
                    await asyncio.wait(self._batch_tasks, return_when=asyncio.FIRST_COMPLETED)
        self._dispatcher = None

    def _update_size_estimate(self, batch: list[_PendingRequest[T, R]], start: float) -> None:
        """Estimates the next batch's size as the number of concurrent RPCs in `batch` and in the queue."""
        now = time.monotonic()
        # The items of one RPC share its deadline, so the number of distinct deadlines is the RPC count.
        call_count = len({request.deadline for request in (*batch, *islice(self._queue, MAX_BATCH_SIZE))})
        if call_count > 1 and now < self._size_estimate.expires_at:
            call_count = max(call_count, self._size_estimate.size * 3 // 4)
        self._size_estimate = BatchSizeEstimate(
            size=min(call_count, MAX_BATCH_SIZE // 2),
            expires_at=now + _ESTIMATE_TTL_SECONDS,
            max_wait_seconds=min(2 * (now - start), _MAX_FILL_SECONDS),
        )

    async def _wait_for_batch(self) -> None:
        """Waits until the queue reaches the estimated size, stops growing, or the maximum wait has elapsed."""
        estimate, now = self._size_estimate, time.monotonic()
        deadline = now + estimate.max_wait_seconds if now < estimate.expires_at else 0
        previous_length = 0
        while previous_length < len(self._queue) < estimate.size and (timeout := deadline - time.monotonic()) > 0:
            previous_length = len(self._queue)
            self._batch_filled.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(timeout, self._idle_timeout_seconds)):
                    await self._batch_filled.wait()

    async def _execute_batch(self, batch: list[_PendingRequest[T, R]]) -> None:
        self._size_histogram.record_value(len(batch))
        deadline = max(request.deadline for request in batch)
        DEADLINE.set(deadline)
        try:
            with tracing.start_batch_span(self._name, [request.traceparent for request in batch]):
                async with asyncio.timeout(deadline - time.monotonic()):
                    await self._run_isolating_errors(batch)
        except Exception as error:
            _resolve_requests(batch, [error] * len(batch))

    async def _run_isolating_errors(self, batch: list[_PendingRequest[T, R]]) -> None:
        """Bisects `batch` until an error is attributed to single items. The halves run in order of arrival."""
        attempt = _BatchAttempt()
        _CURRENT_ATTEMPT.set(attempt)
        try:
            _resolve_requests(batch, await self._handle_batch([request.item for request in batch]))
            return
        except Exception as error:
            if _is_dependency_outage(error):
                raise
            if attempt.has_committed:
                report_task_error(self._name, error)
                raise UnavailableError("this service after a commit; the write may have been applied") from error
            if len(batch) == 1:
                _resolve_requests(batch, [error])
                return
        middle = len(batch) // 2
        for half in (batch[:middle], batch[middle:]):
            if pending := [request for request in half if not request.future.done()]:
                await self._run_isolating_errors(pending)


def _is_dependency_outage(error: Exception) -> bool:
    """Whether `error` is independent of the items. A commit may then have succeeded, so the batch is not retried."""
    return isinstance(error, ServiceError) and (error.code in _OUTAGE_CODES or error.reason == "OVERLOADED")


def _resolve_requests[T, R](batch: Sequence[_PendingRequest[T, R]], outcomes: Sequence[R | Exception]) -> None:
    for request, outcome in zip(batch, outcomes, strict=True):
        if request.future.done():
            continue
        if isinstance(outcome, Exception):
            request.future.set_exception(outcome)
        else:
            request.future.set_result(outcome)
