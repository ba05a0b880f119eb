"""Column definitions, and the parsing of a record's cells into a row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from feedmesh.importer.errors import InvalidValueError, RejectedRow

_MAX_EXCERPT_CHARACTERS = 40

# Maps each `Column.field` to its parsed value.
type Row = dict[str, Any]
# An iterator of (first line number, row) pairs.
type NumberedRows = Iterator[tuple[int, Row | RejectedRow]]


@dataclass(frozen=True)
class Column:
    name: str
    parse: Callable[[Any], object]
    # The key of the value in a Row, such as `user_id` or `post.text`.
    field: str
    aliases: tuple[str, ...] = ()
    required: bool = False
    # Whether the value is an account id. If exactly one account column is unmatched, the heading `user_id` matches it.
    is_account: bool = False
    # Whether a table without a header may contain this column.
    positional: bool = True
    # Whether `parse` accepts a list or an object as well as a string.
    nested: bool = False
    # The alternative that the error message suggests if this required column is missing.
    missing_hint: str = ""


# The (cell index, column) pairs of the columns that a file contains.
type ColumnPlan = list[tuple[int, Column]]


def parse_row(plan: ColumnPlan, line_number: int, cells: Sequence[Any]) -> Row | RejectedRow:
    row = {}
    try:
        for index, column in plan:
            row[column.field] = column.parse(cells[index])
    except InvalidValueError as error:
        return RejectedRow(line_number, f"{column.name} {error}", format_excerpt(str(cells[index])))
    return row


def format_excerpt(value: str) -> str:
    """Returns the repr of `value`, truncated to _MAX_EXCERPT_CHARACTERS, or '' if `value` is blank."""
    if not (value := value.strip()):
        return ""
    return repr(value[:_MAX_EXCERPT_CHARACTERS]) + ("…" if len(value) > _MAX_EXCERPT_CHARACTERS else "")
