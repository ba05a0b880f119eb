"""The data directory of a dev stack: its paths, lock file and passwords."""

import fcntl
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from feedmesh.dev.errors import StackError

DEFAULT_DATA_DIRECTORY = Path(".feedmesh")


@dataclass(frozen=True)
class DataDirectory:
    root: Path

    @property
    def manifest(self) -> Path:
        return self.root / "stack.json"

    def create_subdirectory(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    def get_log_path(self, name: str) -> Path:
        return self.create_subdirectory("logs") / f"{name}.log"

    def write_config(self, name: str, text: str) -> Path:
        path = self.create_subdirectory("config") / name
        write_private_file(path, text)
        return path

    def get_password(self, store: str) -> str:
        """Returns the password of `store`, and generates it on first use."""
        path = self.create_subdirectory("config") / f"{store}.password"
        if not path.exists():
            write_private_file(path, secrets.token_hex(16))
        return path.read_text().strip()

    @contextmanager
    def acquire_lock(self) -> Iterator[int]:
        """Creates the directory and locks it exclusively. Yields the file descriptor that holds the lock."""
        if not self.root.exists():
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.root / ".gitignore").write_text("*\n")
        with (self.root / "lock").open("a") as lock_file:
            # Retries once, because `is_locked` in another process holds a shared lock briefly.
            if not _try_lock(lock_file.fileno(), fcntl.LOCK_EX):
                time.sleep(0.2)
                if not _try_lock(lock_file.fileno(), fcntl.LOCK_EX):
                    raise StackError(
                        f"another `feedmesh dev` is already running in {self.root}; stop it, or choose another --data"
                    )
            self.manifest.unlink(missing_ok=True)
            yield lock_file.fileno()

    def is_locked(self) -> bool:
        try:
            with (self.root / "lock").open() as lock_file:
                return not _try_lock(lock_file.fileno(), fcntl.LOCK_SH)
        except FileNotFoundError, NotADirectoryError:
            return False


def write_private_file(path: Path, text: str) -> None:
    """Replaces `path` atomically with a file of mode 0600."""
    temporary_path = path.with_name(f"{path.name}.new")
    temporary_path.touch(mode=0o600)
    temporary_path.write_text(text, encoding="utf-8")
    temporary_path.replace(path)


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
