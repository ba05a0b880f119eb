"""The base class of Client, which runs AsyncClientBase's calls on an event loop in a background thread."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Generator, Iterator
from os import PathLike
from typing import Any, Self

from google.protobuf.message import Message

from feedmesh.client.async_base import AsyncClientBase
from feedmesh.rpc.settings import Settings

# Maps each process id to its event loop, because a forked child does not inherit the event loop's thread.
_event_loops_by_pid: dict[int, asyncio.AbstractEventLoop] = {}
_event_loop_lock = threading.Lock()


class BlockingClientBase:
    def __init__(
        self,
        settings: Settings | None = None,
        *,
        data: str | PathLike[str] | None = None,
        timeout: float = 10,
        attempts: int = 4,
    ) -> None:
        self._async_client = AsyncClientBase(settings, data=data, timeout=timeout, attempts=attempts)
        self._pid: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._run_blocking(self._async_client.close())

    def call(self, request: Message, *, timeout: float | None = None, service: str = "") -> Any:
        return self._run_blocking(self._async_client.call(request, timeout=timeout, service=service))

    def pages(self, request: Message, *, timeout: float | None = None) -> Iterator[Any]:
        return self._iterate_blocking(self._async_client.pages(request, timeout=timeout))

    def stream(self, request: Message, *, timeout: float | None = None) -> Generator[Any]:
        # The event loop closes an asynchronous generator that is garbage-collected, which cancels the stream.
        yield from self._iterate_blocking(self._async_client.stream(request, timeout=timeout))

    def settle(self, timeout: float = 120) -> None:
        self._run_blocking(self._async_client.settle(timeout))

    def _iterate_blocking[T](self, iterator: AsyncIterator[T]) -> Iterator[T]:
        while (element := self._run_blocking(anext(iterator, None))) is not None:
            yield element

    def _run_blocking[T](self, awaitable: Awaitable[T]) -> T:
        async def await_result() -> T:
            return await awaitable

        self._pid = self._pid or os.getpid()
        if self._pid != os.getpid():
            raise RuntimeError("this client was used before a fork; create a client in each process")
        future = asyncio.run_coroutine_threadsafe(await_result(), _get_event_loop())
        try:
            return future.result()
        finally:
            # Cancelling `future` stops the call from retrying in the background after a KeyboardInterrupt.
            future.cancel()


def _get_event_loop() -> asyncio.AbstractEventLoop:
    with _event_loop_lock:
        if os.getpid() not in _event_loops_by_pid:
            loop = _event_loops_by_pid[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="feedmesh-client", daemon=True).start()
        return _event_loops_by_pid[os.getpid()]
