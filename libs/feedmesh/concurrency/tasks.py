"""Background tasks and polling."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress

import structlog

from feedmesh.core.errors import ServiceError
from feedmesh.telemetry import metrics
from feedmesh.telemetry.redaction import summarize_error

Job = Callable[[], Awaitable[object]]

_MAX_OPTIONAL_TASKS = 64
_log = structlog.get_logger()


def report_task_error(task_name: str, error: BaseException) -> None:
    """Counts and logs `error`: one warning line for an outage, and a traceback for any other error."""
    metrics.JOB_FAILURES.increment_value(task_name)
    if isinstance(error, ServiceError | OSError) or type(error).__module__.startswith("nats"):
        _log.warning("job failed", job=task_name, cause=summarize_error(error))
    else:
        _log.error("job failed", job=task_name, exc_info=error)


class TaskManager:
    """Owns a service's background tasks, logs their errors and cancels them at shutdown."""

    def __init__(self) -> None:
        self._periodic_tasks: list[asyncio.Task[None]] = []
        self._keyed_tasks: dict[tuple[Hashable, ...], asyncio.Task[object]] = {}

    def start_periodic_task(self, name: str, job: Job, interval: float = 0) -> None:
        """Runs `job` until shutdown, sleeping `interval` seconds after each run and 0.5 s more after an error."""

        async def repeat_job() -> None:
            while True:
                try:
                    await job()
                except Exception as error:
                    report_task_error(name, error)
                    await asyncio.sleep(0.5)
                await asyncio.sleep(interval)

        self._periodic_tasks.append(asyncio.create_task(repeat_job()))

    async def run_shared_task(self, key: tuple[Hashable, ...], job: Job) -> None:
        """Awaits the task with `key`, starting `job` if there is none. Cancelling a caller does not cancel the task."""
        await asyncio.shield(
            self._keyed_tasks.get(key) or self._create_keyed_task(key, job, contextvars.copy_context())
        )

    def start_task(self, key: tuple[Hashable, ...], job: Job) -> None:
        """Starts `job`, unless a task with `key` is running or the keyed task count has reached _MAX_OPTIONAL_TASKS."""
        if key not in self._keyed_tasks and len(self._keyed_tasks) < _MAX_OPTIONAL_TASKS:
            self._create_keyed_task(key, job, contextvars.Context())

    async def cancel_tasks(self) -> None:
        tasks = [*self._periodic_tasks, *self._keyed_tasks.values()]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=1)

    def _create_keyed_task(
        self, key: tuple[Hashable, ...], job: Job, context: contextvars.Context
    ) -> asyncio.Task[object]:
        async def run_job() -> object:
            try:
                return await job()
            finally:
                del self._keyed_tasks[key]

        def report_result(task: asyncio.Task[object]) -> None:
            if not task.cancelled() and (error := task.exception()):
                report_task_error(str(key[0]), error)

        task = self._keyed_tasks[key] = asyncio.create_task(run_job(), context=context)
        task.add_done_callback(report_result)
        return task


async def wait_until(condition: Callable[[], Awaitable[object]]) -> None:
    """Polls `condition` with exponential backoff until its result is true. A ServiceError counts as false."""
    interval = 0.001
    while True:
        with suppress(ServiceError):
            if await condition():
                return
        await asyncio.sleep(interval)
        interval = min(interval * 1.5, 0.1)


async def retry_until_success(job: Job) -> None:
    """Runs `job` with exponential backoff until it returns without raising ServiceError."""

    async def run_job() -> bool:
        await job()
        return True

    await wait_until(run_job)
