"""Detects a table's quoting from the whole file before any row is stored, and rejects an ambiguous file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto

from feedmesh.importer import values
from feedmesh.importer.cells import DUMP_NULL, ESCAPES, split_csv_record
from feedmesh.importer.columns import format_excerpt, parse_row
from feedmesh.importer.errors import FileError, RejectedRow, UnreadableLineError
from feedmesh.importer.file_options import FileOptions, Quoting
from feedmesh.importer.layout import SPACES, TableLayout, is_comment
from feedmesh.importer.lines import Line, LineReader

_BACKSLASH = re.compile(r"\\(.|$)", re.DOTALL)
_DUMP_OPTION = "--quoting backslash if the file is a database dump"


class _SyntaxEvidence(Enum):
    """A syntax feature of one record that indicates the file's quoting or escaping."""

    QUOTED_CELL = auto()
    LITERAL_QUOTE = auto()
    AMBIGUOUS_QUOTE = auto()
    # Quotation marks that affect no imported column.
    UNUSED_QUOTE = auto()
    # A quoted cell contains lines that are rows when read without quoting.
    MERGED_ROWS = auto()
    NULL_CELL = auto()
    ESCAPE = auto()
    # A backslash before a line break, a delimiter or a quotation mark.
    ESCAPED_SEPARATOR = auto()
    # A backslash that is not a valid escape in a database dump.
    LITERAL_BACKSLASH = auto()


def determine_quoting(lines: LineReader, layout: TableLayout, options: FileOptions) -> Quoting:
    """Returns the table's quoting, or raises FileError if it is ambiguous. May scan and rewind `lines`."""
    if layout.delimiter == SPACES:
        return Quoting.NONE
    detector = _QuotingDetector(layout, options)
    if detector.markers:
        lines.make_seekable()
        if lines.contains_any(detector.markers):
            # The import stores the rows before an unreadable line, and then reports that line.
            with suppress(UnreadableLineError):
                detector.scan_lines(lines)
            lines.rewind()
    return options.quoting or detector.select_quoting()


class _QuotingDetector:
    def __init__(self, layout: TableLayout, options: FileOptions) -> None:
        self._layout = layout
        self._options = options
        self._is_tsv = layout.delimiter == "\t"
        self._text_columns = {
            index: column
            for index, column in layout.plan
            if column.parse in (values.parse_text, values.parse_label) or column.nested
        }
        typed_indexes = {index for index, _ in layout.plan} - self._text_columns.keys()
        self._free_text_indexes = [index for index in range(len(layout.headings)) if index not in typed_indexes]
        self._escaped_characters = {*ESCAPES, "\\", *("" if self._is_tsv else '"')}
        self._first_lines: dict[_SyntaxEvidence, Line] = {}
        self._checks_nulls = options.null_marker is None and bool(self._text_columns)
        # Only a record that contains one of these substrings can be ambiguous.
        self.markers = [] if options.quoting else ["\\", '"']
        if self._checks_nulls and options.quoting != Quoting.BACKSLASH:
            self.markers += ["NULL", DUMP_NULL]

    def scan_lines(self, lines: LineReader) -> None:
        layout, find_marker = self._layout, re.compile("|".join(map(re.escape, [*self.markers, '"']))).search
        for line in lines:
            line_number, text = line
            if (
                not find_marker(text)
                or line_number < layout.first_row_line
                or (layout.has_comments and is_comment(text))
            ):
                continue
            cells, continuation_lines = self._split_line(text), list[Line]()
            if '"' in text and self._options.quoting != Quoting.NONE:
                quoted_cells, continuation_lines = split_csv_record(line, lines, layout)
                self._first_lines.setdefault(self._classify_quotes(text, quoted_cells, continuation_lines), line)
                cells = quoted_cells or cells
                if quoted_cells is None and not self._is_tsv and '\\"' in text:
                    self._first_lines.setdefault(_SyntaxEvidence.ESCAPED_SEPARATOR, line)
            self._inspect_cells(line, cells)
            # If the file is unquoted, each continuation line is a separate record.
            for continuation in continuation_lines if self._is_tsv else ():
                if self._layout.accepts_cells(cells := self._split_line(continuation[1])):
                    self._inspect_cells(continuation, cells)

    def select_quoting(self) -> Quoting:
        evidence = self._first_lines
        is_quoted = self._layout.has_quoted_header or _SyntaxEvidence.QUOTED_CELL in evidence
        literal_option = f"--quoting {'csv' if is_quoted or not self._is_tsv else 'none'}"
        escape_line = evidence.get(_SyntaxEvidence.ESCAPED_SEPARATOR)
        if _SyntaxEvidence.NULL_CELL in evidence or (self._is_tsv and not is_quoted):
            escape_line = escape_line or evidence.get(_SyntaxEvidence.ESCAPE)
        if escape_line and (_SyntaxEvidence.NULL_CELL in evidence or _SyntaxEvidence.LITERAL_BACKSLASH not in evidence):
            hint = f"{_DUMP_OPTION}, or {literal_option} if backslashes are text"
            raise _build_error(escape_line, "a backslash could be an escape", hint)
        if self._is_tsv and _SyntaxEvidence.LITERAL_QUOTE in evidence and not is_quoted:
            return Quoting.NONE
        hint = "--quoting none if quotation marks are text, or --quoting csv if they enclose cells"
        if line := evidence.get(_SyntaxEvidence.MERGED_ROWS):
            raise _build_error(line, "a quotation mark could open a cell that contains the following rows", hint)
        if self._layout.has_quoted_header:
            return Quoting.CSV
        if self._is_tsv and (
            line := evidence.get(_SyntaxEvidence.LITERAL_QUOTE if is_quoted else _SyntaxEvidence.AMBIGUOUS_QUOTE)
        ):
            raise _build_error(line, "quotation marks could be text or could enclose cells", hint)
        return Quoting.CSV

    def _classify_quotes(
        self, text: str, cells: list[str] | None, continuation_lines: Sequence[Line]
    ) -> _SyntaxEvidence:
        unquoted_cells = self._split_line(text)
        if cells is None or cells == unquoted_cells:
            return _SyntaxEvidence.LITERAL_QUOTE
        # If the text is the first column, the last line of a well-formed multi-line record also parses as a row.
        if continuation_lines:
            starts_with_row = self._layout.accepts_cells(unquoted_cells) or self._is_row(text)
            candidates = continuation_lines if starts_with_row else continuation_lines[:-1]
            if any(self._is_row(candidate) for _, candidate in candidates):
                return _SyntaxEvidence.MERGED_ROWS
        if not self._is_tsv:
            return _SyntaxEvidence.QUOTED_CELL
        if not self._layout.accepts_cells(cells):
            return (
                _SyntaxEvidence.LITERAL_QUOTE
                if self._layout.accepts_cells(unquoted_cells)
                else _SyntaxEvidence.AMBIGUOUS_QUOTE
            )
        if '""' in text or any('""' in continuation for _, continuation in continuation_lines):
            return _SyntaxEvidence.QUOTED_CELL
        if continuation_lines:
            may_contain_rows = any("\n" in cell and cell.count("\t") > 1 for cell in cells)
            return _SyntaxEvidence.AMBIGUOUS_QUOTE if may_contain_rows else _SyntaxEvidence.QUOTED_CELL
        if not self._layout.accepts_cells(unquoted_cells) or any(
            unquoted_cells[index].startswith('"') for index, _ in self._layout.plan if index not in self._text_columns
        ):
            return _SyntaxEvidence.QUOTED_CELL
        is_imported = any(cells[index] != unquoted_cells[index] for index, _ in self._layout.plan)
        return _SyntaxEvidence.AMBIGUOUS_QUOTE if is_imported else _SyntaxEvidence.UNUSED_QUOTE

    def _inspect_cells(self, line: Line, cells: Sequence[str]) -> None:
        _, text = line
        for index, cell in enumerate(cells):
            column = self._text_columns.get(index)
            # The text of a post, unlike an optional field, may be the literal string NULL.
            is_null = cell == DUMP_NULL or (cell == "NULL" and column and not column.required)
            if is_null and column and self._checks_nulls and not column.nested and f'"{cell}"' not in text:
                hint = f"--null '{cell}' if it is NULL, or --null '' if it is text"
                hint = f"{_DUMP_OPTION}, {hint}" if cell == DUMP_NULL else hint
                raise _build_error(line, f"{column.name} is {cell}", hint)
            if cell == DUMP_NULL:
                self._first_lines.setdefault(_SyntaxEvidence.NULL_CELL, line)
            elif "\\" in cell:
                for character in _BACKSLASH.findall(cell):
                    if character == "\n" or (not character and (self._is_tsv or not self._layout.accepts_cells(cells))):
                        self._first_lines.setdefault(_SyntaxEvidence.ESCAPED_SEPARATOR, line)
                    elif character not in self._escaped_characters:
                        self._first_lines.setdefault(_SyntaxEvidence.LITERAL_BACKSLASH, line)
                    elif column:
                        self._first_lines.setdefault(_SyntaxEvidence.ESCAPE, line)

    def _is_row(self, text: str) -> bool:
        """Returns whether `text` is a valid unquoted row, if text and ignored columns may contain delimiters."""
        layout, cells = self._layout, self._split_line(text)
        candidates = [cells] if layout.accepts_cells(cells) else []
        if (surplus_count := len(cells) - len(layout.headings)) > 0:
            for start in self._free_text_indexes:
                end = start + surplus_count + 1
                candidates.append([*cells[:start], layout.delimiter.join(cells[start:end]), *cells[end:]])
        return any(not isinstance(parse_row(layout.plan, 0, candidate), RejectedRow) for candidate in candidates)

    def _split_line(self, text: str) -> list[str]:
        return text.rstrip("\n").split(self._layout.delimiter)


def _build_error(line: Line, cause: str, hint: str) -> FileError:
    line_number, text = line
    return FileError(f"line {line_number}: {cause}: {format_excerpt(text)}; pass {hint}")
