"""A process group that is terminated when the process that created it exits."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal


@contextmanager
def open_process_group(signal_name: Literal["TERM", "KILL"], *, pass_fds: Sequence[int] = ()) -> Iterator[int]:
    """Yields the id of a new process group, which receives `signal_name` when the context or this process exits.

    The group leader is a shell that waits for its stdin to close, which the kernel does even after a SIGKILL.
    It keeps the file descriptors in `pass_fds` open until then. The terminal's SIGINT does not reach the group, so
    its members can be stopped in order.
    """
    with subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' HUP; read -r _; kill -s {signal_name} 0"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
        pass_fds=pass_fds,
    ) as leader:
        yield leader.pid
