"""The interface of a program that the dev stack supervises."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from feedmesh.dev.errors import StackError

# Packages install servers in these directories, which a non-root user's PATH often lacks.
_SERVER_DIRECTORIES = ("/usr/sbin", "/usr/local/sbin", "/usr/local/bin", "/usr/libexec", "/opt/homebrew/bin")


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    cwd: Path | None = None
    env: Mapping[str, str] | None = None
    stdin: Path = Path(os.devnull)


class Program(Protocol):
    name: str

    def prepare_command(self) -> Command:
        """Writes the program's files and returns its command line. Called in a thread before every start."""

    def is_ready(self) -> bool:
        """Returns whether the program is serving. Runs in a worker thread, and must use an I/O timeout."""


def find_executable(name: str, *, debian_package: str, homebrew_formula: str) -> str:
    path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *_SERVER_DIRECTORIES]))
    if path is None:
        raise StackError(
            f"{name} is not installed; run `apt-get install {debian_package}` or `brew install {homebrew_formula}`"
        )
    return os.path.abspath(path)
