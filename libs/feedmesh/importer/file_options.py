"""The command-line options that describe a file's columns and syntax."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Quoting(StrEnum):
    """How a table's cells represent delimiters, line breaks and quotation marks."""

    CSV = "csv"
    NONE = "none"
    BACKSLASH = "backslash"


@dataclass(frozen=True)
class FileOptions:
    # The (heading, field) pairs of --column. An empty field ignores the column.
    mappings: Sequence[tuple[str, str]] = ()
    # The (field, value) pairs of --set.
    constants: Sequence[tuple[str, str]] = ()
    # The value of --quoting. If None, the quoting is detected from the file's content.
    quoting: Quoting | None = None
    # The cell value that represents NULL. If None, a common NULL marker in a text column raises FileError.
    null_marker: str | None = None
    no_header: bool = False
