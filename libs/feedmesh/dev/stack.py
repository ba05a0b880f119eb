"""A temporary stack for tests and benchmarks."""

import os
import subprocess
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.errors import StackError
from feedmesh.dev.manifest import Manifest
from feedmesh.dev.process import START_TIMEOUT_SECONDS
from feedmesh.dev.process_group import open_process_group
from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.rpc.settings import Settings

_STOP_TIMEOUT_SECONDS = 40
_POLL_INTERVAL_SECONDS = 0.02


class Stack:
    """Runs `feedmesh dev --free-ports` in `data` for the duration of a `with` block.

    `env` is added to this process's environment, as in `{"FEEDMESH_INBOX_SIZE": "50"}`. The stack also stops if
    this process is killed. Entering the context again restarts it on the same data, with new ports.
    """

    command: tuple[str, ...] = (*FEEDMESH_COMMAND, "dev", "--free-ports")
    start_seconds = START_TIMEOUT_SECONDS
    settings: Settings
    process: subprocess.Popen[bytes]

    def __init__(self, data: Path, env: Mapping[str, str] = {}) -> None:
        self.data = data.absolute()
        self._env = dict(env)
        self._directory = DataDirectory(self.data)

    def __enter__(self) -> Self:
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._directory.is_locked():
            raise StackError(f"a stack is already running in {self.data}")
        self._directory.manifest.unlink(missing_ok=True)
        with ExitStack() as cleanup, self._directory.get_log_path("dev").open("wb") as output:
            self.process = subprocess.Popen(
                [*self.command, "--data", str(self.data)],
                env=os.environ | self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=cleanup.enter_context(open_process_group("TERM")),
            )
            cleanup.callback(self._stop_process)
            self._wait_until(self._directory.manifest.exists, "the stack")
            self.settings = Manifest.read_file(self._directory).build_settings()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def pids(self, name: str) -> list[int]:
        """Returns the process ids of a service, or of `mysql`, `redis` or `nats`."""
        return Manifest.read_file(self._directory).get_process_state(name).pids

    def wait_restarted(self, name: str, old_pids: Collection[int]) -> None:
        """Waits until `name` is ready and none of its processes is in `old_pids`."""

        def has_restarted() -> bool:
            process_state = Manifest.read_file(self._directory).get_process_state(name)
            return process_state.ready and set(process_state.pids).isdisjoint(old_pids)

        self._wait_until(has_restarted, f"a new {name}")

    def _wait_until(self, condition: Callable[[], bool], description: str) -> None:
        deadline = time.monotonic() + self.start_seconds
        while not condition():
            if self.process.poll() is not None:
                raise StackError(f"feedmesh dev exited: {self._directory.get_log_path('dev').read_text().strip()}")
            if time.monotonic() > deadline:
                raise StackError(f"{description} was not ready after {self.start_seconds} s; see {self.data / 'logs'}")
            time.sleep(_POLL_INTERVAL_SECONDS)

    def _stop_process(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
