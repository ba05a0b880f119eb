"""Detects a file's format, and returns its parsed rows."""

import re
from collections.abc import Callable, Sequence
from typing import cast

from feedmesh.importer.columns import Column, NumberedRows, Row, format_excerpt, parse_row
from feedmesh.importer.errors import FileError, LineTooLongError, RejectedRow
from feedmesh.importer.file_options import FileOptions, Quoting
from feedmesh.importer.headings import HeadingMatcher
from feedmesh.importer.jsonl import JsonLinesReader, decode_object
from feedmesh.importer.layout import detect_layout, is_comment, split_line
from feedmesh.importer.lines import Line, LineReader
from feedmesh.importer.quoting import determine_quoting
from feedmesh.importer.table import IgnoredColumnReporter, read_table_rows

_SAMPLE_LINE_COUNT = 200
_DEFAULT_OPTIONS = FileOptions()
_NOT_JSON_LINES = "not JSON Lines, which has one object on each line"
# Each pattern matches the start of a file in an unsupported format.
_UNSUPPORTED_FORMATS = {
    r"PK\x03\x04": "the file is a ZIP archive or a workbook; extract it, or save the sheet as CSV",
    r".*\0": "the file is not UTF-8 text; save it as CSV, or specify its encoding, as in --encoding utf-16",
    r'\[\s*([\[\]{"\d]|$)': f"the file is a JSON array, {_NOT_JSON_LINES}; `jq -c '.[]'` converts it",
    r"\{": f"the file is a JSON document, {_NOT_JSON_LINES}; `jq -c '.KEY[]'` extracts the array under KEY",
    r"((var|let|const|export)\s+)*[\w$.]+\s*[=(]\s*([\[{]|$)|export default\b": (
        f"the file is a script, {_NOT_JSON_LINES}; remove the code around its JSON array, and convert that with"
        " `jq -c '.[]'`"
    ),
    r"(?i)<(\?xml|!doctype|html)": "the file is HTML or XML; export the data as CSV or JSON Lines",
    r"(?i)(-- (MySQL|MariaDB|PostgreSQL database) dump|/\*M?!\d|INSERT INTO |CREATE TABLE )": (
        "the file is an SQL script; load it into a database, and export each table as CSV or JSON Lines"
    ),
}


def read_rows(
    lines: LineReader,
    columns: Sequence[Column],
    show_note: Callable[[str], None],
    options: FileOptions = _DEFAULT_OPTIONS,
) -> NumberedRows:
    """Returns a lazy iterator of rows. `show_note` receives a message for ignored titles and columns.

    An unknown or ambiguous format, header or quoting raises FileError from this call, before any row is produced.
    """
    matcher = HeadingMatcher(columns, options)
    if options.quoting == Quoting.BACKSLASH:
        lines.preserve_carriage_returns()
    try:
        first_lines = lines.peek_lines(_SAMPLE_LINE_COUNT)
    except LineTooLongError as error:
        if error.line_number == 1:
            _validate_format(error.text)
        raise
    content_lines = [(line_number, text) for line_number, text in first_lines if text.strip() and not is_comment(text)]
    if not content_lines:
        raise FileError(
            "the file is empty"
            if len(first_lines) < _SAMPLE_LINE_COUNT
            else f"the first {_SAMPLE_LINE_COUNT} lines contain no row"
        )
    first_text = content_lines[0][1].lstrip()
    records = [record for _, text in content_lines if (record := decode_object(text))]
    if (
        len(records) * 2 >= len(content_lines)
        and not first_text.rstrip().endswith("[")
        and not first_text.startswith("[")
    ):
        rows = JsonLinesReader(matcher, records, show_note).read_rows(lines)
    else:
        _validate_format(first_text)
        rows = _read_table(lines, matcher, first_lines, show_note, options)
    return _add_constants(rows, matcher) if matcher.constant_plan else rows


def _validate_format(first_text: str) -> None:
    for pattern, message in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, first_text.lstrip()):
            raise FileError(message)


def _read_table(
    lines: LineReader,
    matcher: HeadingMatcher,
    first_lines: Sequence[Line],
    show_note: Callable[[str], None],
    options: FileOptions,
) -> NumberedRows:
    layout = detect_layout(matcher, first_lines, no_header=options.no_header)
    matcher.validate_plan(layout.plan, layout.headings)
    quoting = determine_quoting(lines, layout, options)
    for line_number, text in first_lines:
        is_title = line_number < layout.first_row_line - layout.has_header and not is_comment(text)
        if is_title and any(character.isalnum() for character in text):
            show_note(f"Line {line_number} is taken as a title: {format_excerpt(text)}")
    ignored_columns = IgnoredColumnReporter(layout, show_note)
    ignored_columns.report_populated(
        [
            split_line(text, layout.delimiter)
            for line_number, text in first_lines
            if line_number >= layout.first_row_line - layout.has_header
        ]
    )
    return read_table_rows(lines, layout, quoting, options.null_marker, ignored_columns)


def _add_constants(rows: NumberedRows, matcher: HeadingMatcher) -> NumberedRows:
    for line_number, row in rows:
        if not isinstance(row, RejectedRow):
            # The constants are parsed again for each row, because later steps mutate nested values.
            row.update(cast(Row, parse_row(matcher.constant_plan, line_number, matcher.constant_cells)))
        yield line_number, row
