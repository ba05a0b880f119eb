"""Splits a table's record, which may span several lines, into cells."""

import csv
import re
from collections.abc import Iterator
from functools import cache

from feedmesh.importer.layout import TableLayout
from feedmesh.importer.lines import MAX_ROW_CHARACTERS, Line, LineReader

DUMP_NULL = r"\N"
# Maps MySQL's and PostgreSQL's escape characters to their values. Any other escaped character represents itself.
ESCAPES = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "Z": "\x1a"}
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def split_csv_record(first_line: Line, lines: LineReader, layout: TableLayout) -> tuple[list[str] | None, list[Line]]:
    """Returns the cells and the continuation lines of the CSV record that starts at `first_line`.

    For a malformed record, returns (None, []) and pushes the continuation lines back onto `lines`.
    """
    continuation_lines: list[Line] = []

    def iterate_lines() -> Iterator[str]:
        _, text = first_line
        yield text
        character_count = len(text)
        for line in lines:
            continuation_lines.append(line)
            _, text = line
            character_count += len(text)
            if character_count > MAX_ROW_CHARACTERS:
                return
            yield text

    try:
        reader = csv.reader(iterate_lines(), delimiter=layout.delimiter, skipinitialspace=layout.is_padded, strict=True)
        return next(reader), continuation_lines
    except csv.Error:
        lines.unread_lines(continuation_lines)
        return None, []


def split_escaped_record(text: str, lines: LineReader, delimiter: str) -> list[str] | None:
    """Returns the cells of the dump record that starts with `text`, or None if it is malformed. NULL becomes ''."""
    line, is_too_long = text, False
    while line.endswith("\\\n") and (len(line) - 1 - len(line[:-1].rstrip("\\"))) % 2:
        _, line = next(lines, (0, ""))
        is_too_long = is_too_long or len(text) + len(line) > MAX_ROW_CHARACTERS
        text += "" if is_too_long else line
    if is_too_long:
        return None
    text = text.removesuffix("\n").removesuffix("\r") + delimiter
    pattern, cells, offset = _compile_cell_pattern(delimiter), [], 0
    while offset < len(text):
        if not (match := pattern.match(text, offset)):
            return None
        cell, offset = match[match.lastindex or 0], match.end()
        cells.append("" if cell == DUMP_NULL else _ESCAPE.sub(lambda escape: ESCAPES.get(escape[1], escape[1]), cell))
    return cells


@cache
def _compile_cell_pattern(delimiter: str) -> re.Pattern[str]:
    """Compiles the pattern for one cell of a database dump. Cells may be quoted unless `delimiter` is a tab."""
    separator = re.escape(delimiter)
    enclosed = "" if delimiter == "\t" else r'"((?:[^"\\]|\\.)*+)"|(?!")'
    return re.compile(rf"(?:{enclosed}((?:[^{separator}\\]|\\.)*+)){separator}", re.DOTALL)
