"""Errors in an imported file, row or value."""

from typing import NamedTuple


class FileError(Exception):
    """An error that stops the import. The message is one line, shown to the user."""


class UnreadableLineError(FileError):
    """The file cannot be read beyond the current line."""


class LineTooLongError(UnreadableLineError):
    """A line exceeds MAX_ROW_CHARACTERS. `text` is the line's prefix, which is used to detect the file format."""

    def __init__(self, line_number: int, text: str) -> None:
        super().__init__(f"line {line_number} is longer than {len(text) - 1:,} characters")
        self.line_number = line_number
        self.text = text


class InvalidValueError(Exception):
    """A cell cannot be parsed. The message omits the value, so that rejected rows can be counted by cause."""


class RejectedRow(NamedTuple):
    """A row that was not imported, with the reason."""

    line_number: int
    cause: str
    detail: str = ""
