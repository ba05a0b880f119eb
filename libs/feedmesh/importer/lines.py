"""Reads numbered lines from a plain or gzipped file."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from feedmesh.importer.errors import FileError, LineTooLongError, UnreadableLineError

MAX_ROW_CHARACTERS = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_CHARACTERS = 1024 * 1024
_READ_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError)

# A (line number, text) pair. It is a plain tuple, because one is allocated for every line of the file.
type Line = tuple[int, str]


class LineReader:
    """An iterator of lines with pushback. All loops over one reader share its position."""

    def __init__(self, file: io.BufferedReader, encoding: str) -> None:
        self._file = file
        self._is_seekable = file.seekable() and file.tell() == 0
        self._temporary_file: io.TextIOWrapper | None = None
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        # Undecodable bytes become surrogates, so that only the row that contains them is rejected.
        self._text: io.TextIOWrapper[Any] = io.TextIOWrapper(source, encoding=encoding, errors="surrogateescape")
        self._unread_lines: deque[Line] = deque()
        self._line_number = 0
        self.character_count = 0

    def __iter__(self) -> Iterator[Line]:
        return self

    def __next__(self) -> Line:
        if self._unread_lines:
            line = self._unread_lines.popleft()
        else:
            self._line_number += 1
            line = self._line_number, self._read_line()
        self.character_count += len(line[1])
        return line

    def unread_lines(self, lines: Iterable[Line]) -> None:
        self._unread_lines.extendleft(reversed(list(lines)))

    def peek_lines(self, count: int) -> list[Line]:
        lines = list(islice(self, count))
        self.unread_lines(lines)
        return lines

    def preserve_carriage_returns(self) -> None:
        """Makes the line feed the only line terminator. Must be called before the first read."""
        self._text.reconfigure(newline="\n")

    def make_seekable(self) -> None:
        """Copies a pipe to an unnamed temporary file. Lines may have been peeked, but none consumed."""
        if self._is_seekable:
            return
        copy = tempfile.TemporaryFile("w+", encoding="utf-8", errors="surrogateescape", newline="\n")  # noqa: SIM115
        self._temporary_file = copy
        copy.writelines(text for _, text in self._unread_lines)
        try:
            shutil.copyfileobj(self._text, copy)
        except _READ_ERRORS as error:
            raise FileError(f"the input is corrupt or truncated: {error}") from None
        # The original wrapper stays referenced, because its finalizer would close the caller's file.
        self._original_text, self._text, self._is_seekable = self._text, copy, True
        self.rewind()

    def rewind(self) -> None:
        self._text.seek(0)
        self._unread_lines.clear()
        self._line_number = 0

    def contains_any(self, substrings: Sequence[str]) -> bool:
        """Returns whether the file contains any of `substrings`, and rewinds it. Reads in chunks for speed."""
        self.rewind()
        overlap_length, overlap = max(map(len, substrings)), ""
        try:
            while chunk := self._text.read(_CHUNK_CHARACTERS):
                chunk = overlap + chunk
                if any(substring in chunk for substring in substrings):
                    return True
                overlap = chunk[-overlap_length:]
        except _READ_ERRORS:
            # The last chunk was not searched, so it may contain one of `substrings`.
            return True
        finally:
            self.rewind()
        return False

    def close(self) -> None:
        """Deletes the temporary file, if any. The caller owns the original file."""
        if self._temporary_file:
            self._temporary_file.close()

    def get_byte_offset(self) -> int:
        return self._file.tell() if self._file.seekable() else 0

    def _read_line(self) -> str:
        try:
            text = self._text.readline(MAX_ROW_CHARACTERS + 1)
        except _READ_ERRORS as error:
            raise UnreadableLineError(
                f"the file is corrupt or truncated near line {self._line_number}: {error}"
            ) from None
        if not text:
            raise StopIteration
        if len(text) > MAX_ROW_CHARACTERS:
            raise LineTooLongError(self._line_number, text)
        return text
