"""Parses the rows of a CSV file, a TSV file or an edge list."""

from collections.abc import Callable, Sequence

from feedmesh.importer.cells import split_csv_record, split_escaped_record
from feedmesh.importer.columns import NumberedRows, format_excerpt, parse_row
from feedmesh.importer.errors import RejectedRow
from feedmesh.importer.file_options import Quoting
from feedmesh.importer.headings import build_column_labels, format_labels
from feedmesh.importer.layout import SPACES, TableLayout, is_comment
from feedmesh.importer.lines import LineReader


class IgnoredColumnReporter:
    """Reports each ignored column once, at its heading or first non-blank cell. Empty columns are not reported."""

    def __init__(self, layout: TableLayout, show_note: Callable[[str], None]) -> None:
        self._show_note = show_note
        self._labels = build_column_labels(layout.headings)
        self.unreported_indexes = set(range(len(self._labels))) - {index for index, _ in layout.plan}

    def report_populated(self, records: Sequence[Sequence[str]]) -> None:
        indexes = {
            index
            for cells in records
            for index in self.unreported_indexes
            if index < len(cells) and cells[index].strip()
        }
        if indexes:
            self.unreported_indexes -= indexes
            self._show_note(f"Not imported: {format_labels(self._labels[index] for index in sorted(indexes))}")


def read_table_rows(
    lines: LineReader,
    layout: TableLayout,
    quoting: Quoting,
    null_marker: str | None,
    ignored_columns: IgnoredColumnReporter,
) -> NumberedRows:
    plan, column_count = layout.plan, len(layout.headings)
    first_row_line, has_comments = layout.first_row_line, layout.has_comments
    separator = None if layout.delimiter == SPACES else layout.delimiter
    is_quoted, is_escaped = quoting == Quoting.CSV, quoting == Quoting.BACKSLASH
    cells: list[str] | None
    for line_number, text in lines:
        if line_number < first_row_line or (has_comments and text[0] in "#%" and is_comment(text)):
            continue
        if is_quoted and (layout.is_padded or '"' in text):
            cells, _ = split_csv_record((line_number, text), lines, layout)
        elif is_escaped:
            # A line with only a backslash and a dot is PostgreSQL's end-of-data marker.
            cells = [] if text.rstrip() == "\\." else split_escaped_record(text, lines, layout.delimiter)
        else:
            cells = text.rstrip("\n").split(separator)
        if cells is None:
            cause = "an escape or a quotation mark" if is_escaped else "a quotation mark"
            yield line_number, RejectedRow(line_number, f"{cause} is misplaced or never closed", format_excerpt(text))
            continue
        if null_marker:
            cells = ["" if cell == null_marker else cell for cell in cells]
        if ignored_columns.unreported_indexes:
            ignored_columns.report_populated([cells])

        if len(cells) == column_count or layout.accepts_cells(cells):
            row = parse_row(plan, line_number, cells)
        else:
            row = RejectedRow(line_number, f"the row does not have {column_count} columns", format_excerpt(text))
        if isinstance(row, RejectedRow):
            if not _is_ignorable_line(text, cells, layout):
                yield line_number, row
        # With external ids, a repeated header is also a valid row.
        elif not (layout.has_header and cells[-1] == layout.headings[-1] and _is_ignorable_line(text, cells, layout)):
            yield line_number, row


def _is_ignorable_line(text: str, cells: list[str], layout: TableLayout) -> bool:
    """Returns whether `text` is blank, a comment, or a repeated header, as in concatenated files."""
    if len(cells) == 1 and is_comment(text):
        return True
    return not "".join(cells).strip() or [cell.lstrip("\ufeff") for cell in cells] == layout.headings
