"""Runs one program as a child process, and restarts it when it exits."""

import asyncio
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from feedmesh.dev.errors import StackError
from feedmesh.dev.manifest import ProcessState
from feedmesh.dev.program import Program

START_TIMEOUT_SECONDS = 120
_STOP_TIMEOUT_SECONDS = 10
_MAX_LOG_BYTES = 32 * 1024 * 1024
_PROBE_INTERVAL_SECONDS = 0.05
_RESTART_DELAY_SECONDS = 0.5
_LOG_CHECK_INTERVAL_SECONDS = 5


class SupervisedProcess:
    """Runs a program in a process group, records its state in `state` and calls `on_state_change` on each change."""

    def __init__(
        self, program: Program, *, group: int, log_path: Path, state: ProcessState, on_state_change: Callable[[], None]
    ) -> None:
        self._program = program
        self._process_group_id = group
        self._log_path = log_path
        self._state = state
        self._on_state_change = on_state_change
        self._process: asyncio.subprocess.Process | None = None

    async def start_process(self) -> None:
        """Spawns the program and waits until it is ready. Raises StackError if it exits or times out first."""
        name = self._program.name
        process = await self._spawn_process()
        try:
            async with asyncio.timeout(START_TIMEOUT_SECONDS):
                ready = await self._wait_until_ready(process)
        except TimeoutError:
            raise StackError(f"{name} was not ready after {START_TIMEOUT_SECONDS} s; see {self._log_path}") from None
        if not ready:
            raise StackError(
                f"{name} {_format_exit_status(process)} while starting ({self._read_log_tail()}); see {self._log_path}"
            )

    async def restart_on_exit(self, log_message: Callable[[str], None]) -> None:
        """Restarts the program whenever it exits, until the task is cancelled."""
        assert self._process is not None
        while True:
            await self._wait_for_exit(self._process)
            log_message(
                f"{self._program.name} {_format_exit_status(self._process)}; restarting it (see {self._log_path})"
            )
            while not await self._restart_process(log_message):
                self._update_state([], ready=False)
                await asyncio.sleep(_RESTART_DELAY_SECONDS)

    async def stop_process(self) -> None:
        process = self._process
        if process is None or process.returncode is not None:
            return
        with suppress(ProcessLookupError):
            process.terminate()
            # A stopped process does not handle SIGTERM until it receives SIGCONT.
            process.send_signal(signal.SIGCONT)
            try:
                await asyncio.wait_for(process.wait(), _STOP_TIMEOUT_SECONDS)
            except TimeoutError:
                process.kill()
        await process.wait()

    async def _restart_process(self, log_message: Callable[[str], None]) -> bool:
        try:
            process = await self._spawn_process()
        except (OSError, StackError) as error:
            log_message(f"{self._program.name} cannot be started: {error}")
            return False
        return await self._wait_until_ready(process)

    async def _spawn_process(self) -> asyncio.subprocess.Process:
        command = await asyncio.to_thread(self._program.prepare_command)
        self._rotate_log()
        with command.stdin.open("rb") as stdin, self._log_path.open("ab") as output:
            self._process = await asyncio.create_subprocess_exec(
                *command.arguments,
                cwd=command.cwd,
                env=command.env,
                stdin=stdin,
                stdout=output,
                stderr=output,
                process_group=self._process_group_id,
            )
        self._update_state([self._process.pid], ready=False)
        return self._process

    async def _wait_until_ready(self, process: asyncio.subprocess.Process) -> bool:
        while process.returncode is None:
            if await asyncio.to_thread(self._program.is_ready):
                self._update_state([process.pid], ready=True)
                return True
            await asyncio.sleep(_PROBE_INTERVAL_SECONDS)
        return False

    async def _wait_for_exit(self, process: asyncio.subprocess.Process) -> None:
        while process.returncode is None:
            try:
                await asyncio.wait_for(process.wait(), _LOG_CHECK_INTERVAL_SECONDS)
            except TimeoutError:
                await asyncio.to_thread(self._rotate_log)

    def _update_state(self, pids: list[int], *, ready: bool) -> None:
        self._state.pids = pids
        self._state.ready = ready
        self._on_state_change()

    def _rotate_log(self) -> None:
        # The log is copied and truncated rather than renamed, because the program keeps the file open.
        with suppress(OSError):
            if self._log_path.stat().st_size > _MAX_LOG_BYTES:
                shutil.copyfile(self._log_path, self._log_path.with_suffix(".log.1"))
                self._log_path.write_bytes(b"")

    def _read_log_tail(self) -> str:
        lines = self._log_path.read_text(errors="replace").strip().splitlines()
        return lines[-1][:200] if lines else "its log is empty"


def _format_exit_status(process: asyncio.subprocess.Process) -> str:
    status = process.returncode or 0
    return f"was terminated by signal {-status}" if status < 0 else f"exited with status {status}"
