"""Detects a table's delimiter, columns and first row from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from feedmesh.importer.columns import ColumnPlan, format_excerpt, parse_row
from feedmesh.importer.errors import FileError, RejectedRow
from feedmesh.importer.headings import HeadingMatcher, build_column_labels, format_mapping
from feedmesh.importer.lines import Line

SPACES = " "
_DELIMITERS = ("\t", ",", ";", "|", SPACES)
# A spreadsheet's #N/A or #REF! is an invalid value, not a comment.
_COMMENT = re.compile(r"\s*(%|#(?!N/A|[A-Z/0]+[!?]))")
_NUMBER = re.compile(r"\s*[+-]?\d[\d.,eE+]*\s*")
# Matches identifier syntax, which distinguishes a column name from natural-language text.
_IDENTIFIER = re.compile(r"_|[A-Za-z]\d|[a-z][A-Z]|\bid\b")
# Matches the metadata comments of KONECT, SNAP and Matrix Market files, and comments without letters.
_GRAPH_PREAMBLE = re.compile(
    r"(sym|asym|bip)\s+(\w*(weighted|positive|signed)|dynamic)|Nodes: \d+\s+Edges: \d+|MatrixMarket .*|[\W\d_]*"
)
# The minimum row count at which a column 1, 2, 3, ... is treated as row numbers instead of account ids.
_MIN_ONE_BASED_ROW_COUNT = 5

type _SplitLine = tuple[int, list[str]]


@dataclass(frozen=True)
class TableLayout:
    delimiter: str
    plan: ColumnPlan
    headings: list[str]
    # The line number at which the rows start, after any titles and header.
    first_row_line: int
    has_header: bool = False
    # Whether a space follows each delimiter.
    is_padded: bool = False
    has_quoted_header: bool = False

    @cached_property
    def has_comments(self) -> bool:
        """Whether comment lines are skipped: only if column 0 is an account id, since free text may start with `#`."""
        return any(index == 0 and column.is_account for index, column in self.plan)

    @cached_property
    def _min_cell_count(self) -> int:
        named_indexes = (index for index, heading in enumerate(self.headings) if heading.strip())
        return max([0, *named_indexes, *(index for index, _ in self.plan)]) + 1

    def accepts_cells(self, cells: Sequence[str]) -> bool:
        """Returns whether `cells` includes every named column, and has only blank cells after the last column."""
        return len(cells) >= self._min_cell_count and not "".join(cells[len(self.headings) :]).strip()


def is_comment(text: str) -> bool:
    return _COMMENT.match(text) is not None


def split_line(text: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return text.split()
    try:
        return next(csv.reader([text], delimiter=delimiter), [])
    except csv.Error:
        return [text]


def detect_layout(matcher: HeadingMatcher, first_lines: Sequence[Line], *, no_header: bool) -> TableLayout:
    """Returns the table's layout. `first_lines` must contain a line that is neither blank nor a comment."""
    content_lines = [(line_number, text) for line_number, text in first_lines if text.strip() and not is_comment(text)]
    if not no_header and (layout := _find_header(matcher, content_lines)):
        return layout
    delimiter = max(_DELIMITERS, key=lambda delimiter: _score_delimiter(matcher, content_lines, delimiter))
    rows = [(line_number, split_line(text, delimiter)) for line_number, text in content_lines]
    column_count_frequencies = Counter(
        len(cells) for _, cells in rows if no_header or (cells and _NUMBER.fullmatch(cells[0]))
    )
    if not column_count_frequencies:
        raise _build_header_error(matcher, content_lines[0])
    column_count = column_count_frequencies.most_common(1)[0][0]
    first_row_line = 1
    if not no_header:
        first_row_line = next(line_number for line_number, cells in rows if any(map(_NUMBER.fullmatch, cells)))
        _validate_titles(matcher, content_lines, first_row_line, delimiter, column_count)
        comments = [
            (line_number, text)
            for line_number, text in first_lines
            if line_number < first_row_line and is_comment(text)
        ]
        if layout := _find_comment_header(matcher, comments, first_row_line, delimiter, column_count):
            return layout
        _validate_first_column(matcher, [row for row in rows if row[0] >= first_row_line], column_count)
    matcher.validate_constant_positions(column_count)
    return TableLayout(
        delimiter, matcher.match_positions(column_count), build_column_labels([""] * column_count), first_row_line
    )


def _find_header(matcher: HeadingMatcher, content_lines: Sequence[Line]) -> TableLayout | None:
    min_match_count = max(1, min(2, sum(column.required for column in matcher.columns)))
    best_layout, best_match_count = None, 0
    first_line_number, _ = content_lines[0]
    for line_number, text in content_lines:
        splits = {delimiter: split_line(text, delimiter) for delimiter in _DELIMITERS}
        # A number can be a heading only in the first line, and only if --column names it.
        mapped_headings = set(matcher.mapped_headings if line_number == first_line_number else ())
        numeric_indexes = {
            delimiter: [index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
            for delimiter, cells in splits.items()
            if not (mapped_headings and mapped_headings <= {cell.strip() for cell in cells})
        }
        if len(numeric_indexes) == len(splits) and any(
            0 in numeric_indexes[delimiter] for delimiter in _DELIMITERS[:-1]
        ):
            break
        candidates = [(delimiter, cells) for delimiter, cells in splits.items() if not numeric_indexes.get(delimiter)]
        if 1 < len(aligned_cells := _split_aligned(text)) < len(splits[SPACES]) and not any(
            map(_NUMBER.fullmatch, aligned_cells)
        ):
            candidates.append((SPACES, aligned_cells))
        for delimiter, cells in candidates:
            is_word_split = delimiter == SPACES and cells is not aligned_cells
            plan = _match_words(matcher, cells) if is_word_split else matcher.match_headings(cells, by_position=False)
            # The line with the most matching headings is the header, because a title may contain a column's name.
            if len(plan) >= min_match_count and len(plan) > best_match_count:
                best_match_count = len(plan)
                best_layout = TableLayout(
                    delimiter,
                    matcher.match_headings(cells),
                    cells,
                    first_row_line=line_number + 1,
                    has_header=True,
                    is_padded=len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:]),
                    has_quoted_header=text.startswith('"') and text.rstrip().endswith('"'),
                )
        if best_match_count > 1:
            break
    return best_layout


def _validate_titles(
    matcher: HeadingMatcher, content_lines: Sequence[Line], first_row_line: int, delimiter: str, column_count: int
) -> None:
    """Raises FileError if a line before the rows could be a header, whose columns may be in any order."""
    for line in content_lines:
        line_number, text = line
        if line_number >= first_row_line:
            break
        if not any(character.isalnum() for character in text):
            continue
        cells, word_count = split_line(text, delimiter), len(text.split())
        has_identifier = _IDENTIFIER.search(text) is not None
        if delimiter == SPACES:
            # R writes no heading for its row names, so a header may have fewer than `column_count` words.
            is_header = 1 < word_count <= column_count or (has_identifier and word_count <= column_count + 1)
        else:
            is_header = any(cell.strip() for cell in cells[1:])
            is_header |= word_count == column_count > 1 and (delimiter == "\t" or has_identifier)
        other_splits = (split_line(text, other) for other in _DELIMITERS[:-1] if other != delimiter)
        is_header |= any(len(other_cells) == column_count > 1 for other_cells in other_splits)
        is_header |= len(_split_aligned(text)) == column_count > 1
        if is_header:
            raise _build_header_error(matcher, line)


def _find_comment_header(
    matcher: HeadingMatcher, comments: Sequence[Line], first_row_line: int, delimiter: str, column_count: int
) -> TableLayout | None:
    """Returns the layout for a header in `comments`, or None.

    Raises FileError if no comment is a recognized header, but one could be a header of `column_count` columns.
    """
    for _, text in comments:
        words = re.findall(r"\w+", text)
        if len(words) == column_count and (plan := _match_words(matcher, words)):
            return TableLayout(delimiter, plan, words, first_row_line)
    error = None
    for line_number, text in reversed(comments):
        body = text.strip().lstrip("#% ")
        if column_count == 1 or _GRAPH_PREAMBLE.fullmatch(body):
            continue
        for headings in _list_splits(body):
            if len(headings) != column_count:
                continue
            plan = matcher.match_headings(headings)
            # Free-text comments may contain column names, so without --column only the last comment can be a header.
            if not matcher.list_missing_columns(plan) and (matcher.mapped_headings or line_number == comments[-1][0]):
                return TableLayout(delimiter, plan, headings, first_row_line)
            error = error or FileError(
                f"line {line_number} is a comment that could be a header: {format_excerpt(text)};"
                f" {matcher.suggest_options(plan, headings)}; pass --no-header if it is only a comment"
            )
    if error:
        raise error
    return None


def _split_aligned(text: str) -> list[str]:
    """Splits `text` at runs of two or more spaces, which separate aligned multi-word headings."""
    return re.split(r"\s{2,}", text.strip())


def _list_splits(text: str) -> list[list[str]]:
    """Returns `text` split by each delimiter, then by alignment, and last by whitespace."""
    return [*(split_line(text, delimiter) for delimiter in _DELIMITERS[:-1]), _split_aligned(text), text.split()]


def _validate_first_column(matcher: HeadingMatcher, rows: Sequence[_SplitLine], column_count: int) -> None:
    """Raises FileError if a table without a recognized header may start with a column of row numbers."""
    if matcher.mapped_headings:
        return
    (line_number, first_cells), plan = rows[0], matcher.match_positions(column_count - 1)
    # Without its first column, the table must still have every required column.
    if not plan or matcher.list_missing_columns(plan):
        return
    if not first_cells[0].strip():
        # pandas numbers unnamed columns, and leaves the heading of its index blank.
        raise _build_header_error(matcher, (line_number, ",".join(first_cells)))
    sequence = [cells[0].strip() for _, cells in rows]
    start = 0 if sequence[0] == "0" else 1
    if (
        len(sequence) >= (_MIN_ONE_BASED_ROW_COUNT if start else 2)
        and sequence == list(map(str, range(start, start + len(sequence))))
        and len(plan) == len(matcher.match_positions(column_count))
        and any(
            len(cells) == column_count and not isinstance(parse_row(plan, 0, cells[1:]), RejectedRow)
            for _, cells in rows
        )
    ):
        raise FileError(
            "the file has no header, and its first column could be row numbers; pass"
            f" {format_mapping('column1', '')} to ignore that column, or --no-header if it is {plan[0][1].name}"
        )


def _match_words(matcher: HeadingMatcher, words: Sequence[str]) -> ColumnPlan:
    """Returns the column plan for `words` if they start with the required columns or contain the --column headings.

    Otherwise returns [], because free text also contains aliases such as `from` and `to`.
    """
    try:
        plan = matcher.match_headings(words, by_position=False)
    except FileError:
        return []
    if matcher.mapped_headings and set(matcher.mapped_headings) <= set(words):
        return plan
    leading_columns = [column for rank, (index, column) in enumerate(plan) if rank == index]
    return plan if all(column in leading_columns for column in matcher.columns if column.required) else []


def _score_delimiter(matcher: HeadingMatcher, content_lines: Sequence[Line], delimiter: str) -> tuple[int, int, int]:
    """Returns the counts of lines that, split at `delimiter`, are valid with a numeric first cell, have a numeric
    first cell, and are valid.
    """
    valid_numeric_count = numeric_count = valid_count = 0
    for line_number, text in content_lines:
        if len(cells := split_line(text, delimiter)) > 1:
            is_valid = not isinstance(parse_row(matcher.match_positions(len(cells)), line_number, cells), RejectedRow)
            is_numeric = _NUMBER.fullmatch(cells[0]) is not None
            valid_numeric_count += is_valid and is_numeric
            numeric_count += is_numeric
            valid_count += is_valid and delimiter != SPACES
    return valid_numeric_count, numeric_count, valid_count


def _build_header_error(matcher: HeadingMatcher, line: Line) -> FileError:
    line_number, text = line
    *delimited_splits, aligned_cells, words = _list_splits(text)
    headings = next((cells for cells in (max(delimited_splits, key=len), aligned_cells) if len(cells) > 1), words)
    names = ", ".join(column.name for column in matcher.columns if column.required)
    return FileError(
        f"line {line_number} is neither a row of numeric ids nor a header that names {names}: {format_excerpt(text)};"
        f" {matcher.suggest_options(matcher.match_headings(headings), headings)}; pass --no-header if it is a row"
    )
