"""Matches a file's headings to a kind's columns, and applies --column and --set."""

import re
import shlex
from collections import deque
from collections.abc import Iterable, Sequence
from functools import lru_cache

from feedmesh.importer.columns import Column, ColumnPlan, parse_row
from feedmesh.importer.errors import FileError, RejectedRow
from feedmesh.importer.file_options import FileOptions


class HeadingMatcher:
    """Matches headings to columns. Precedence: --column and --set, exact name, normalized name, aliases."""

    def __init__(self, columns: Sequence[Column], options: FileOptions) -> None:
        self._all_columns = columns
        self._mappings = [
            (heading.strip(), self._get_column("--column", field) if field else None)
            for heading, field in options.mappings
        ]
        constant_columns = [self._get_column("--set", field) for field, _ in options.constants]
        assigned_columns = constant_columns + [column for _, column in self._mappings if column]
        for column in assigned_columns:
            if assigned_columns.count(column) > 1:
                raise FileError(f"--column and --set give {column.name} more than once")
        self.constant_plan: ColumnPlan = list(enumerate(constant_columns))
        self.constant_cells = [value for _, value in options.constants]
        if isinstance(result := parse_row(self.constant_plan, 0, self.constant_cells), RejectedRow):
            raise FileError(f"--set {result.cause}: {result.detail or repr('')}")
        # The columns that --set does not supply, whose values are read from the file.
        self.columns = [column for column in columns if column not in constant_columns]
        self._unassigned_columns = [column for column in columns if column not in assigned_columns]
        self.mapped_headings = [heading for heading, _ in self._mappings]
        self._mapped_indexes = set(map(_parse_position, self.mapped_headings))

    def match_headings(self, headings: Sequence[str], *, by_position: bool = True) -> ColumnPlan:
        """Returns the column plan for `headings`. With `by_position`, `--column column2=FIELD` selects index 1."""
        plan: ColumnPlan = []
        candidates = {index: heading.strip() for index, heading in enumerate(headings)}
        for heading, column in self._mappings:
            if (index := _find_mapped_index(heading, headings, by_position)) is not None:
                candidates.pop(index, None)
                plan += [(index, column)] if column else []
        for _, column in self.constant_plan:
            if (index := _find_index(column.name, [column.name], candidates)) is not None:
                option = format_mapping(candidates[index], "")
                raise FileError(f"--set gives {column.name}, and so does the file; {option} ignores the file's column")
        matches: dict[int, Column] = {}
        for column in self._unassigned_columns:
            for names in ([column.name], column.aliases):
                if (index := _find_index(column.name, names, candidates)) is not None:
                    matches[index] = column
                    break
        account_columns = [
            column for column in self._unassigned_columns if column.is_account and column not in matches.values()
        ]
        user_indexes = [
            index
            for index, heading in candidates.items()
            if index not in matches and normalize_heading(heading) in ("userid", "user")
        ]
        if len(account_columns) == len(user_indexes) == 1:
            matches[user_indexes[0]] = account_columns[0]
        return sorted([*plan, *matches.items()], key=lambda match: match[0])

    def match_positions(self, column_count: int) -> ColumnPlan:
        """Returns the column plan of a headerless table, from the --column mappings if any, else the default order."""
        if any(column for _, column in self._mappings):
            return self.match_headings([""] * column_count)
        indexes = (index for index in range(column_count) if index not in self._mapped_indexes)
        return list(zip(indexes, (column for column in self.columns if column.positional), strict=False))

    def validate_constant_positions(self, column_count: int) -> None:
        """Raises FileError if a table without a header could contain a --set column at its documented position."""
        if any(column for _, column in self._mappings):
            return
        remaining_columns = deque(column for column in self._all_columns if column.positional)
        conflicts: ColumnPlan = []
        for index in range(column_count):
            if not remaining_columns:
                break
            is_constant = remaining_columns[0] not in self.columns
            if index not in self._mapped_indexes:
                column = remaining_columns.popleft()
                conflicts += [(index, column)] if is_constant else []
            elif is_constant:
                remaining_columns.popleft()
        # A table that would then lack a required column cannot contain the --set column.
        if conflicts and not any(column.required and column in self.columns for column in remaining_columns):
            index, column = conflicts[0]
            raise FileError(
                f"--set gives {column.name}, and so could column {index + 1} of this file without a header; pass"
                f" {format_mapping(f'column{index + 1}', '')} to ignore that column, or map each column with"
                " --column columnN=FIELD"
            )

    def validate_plan(self, plan: ColumnPlan, headings: Sequence[str]) -> None:
        """Raises FileError if a --column heading or a required column is missing."""
        labels = build_column_labels(headings)
        for heading in self.mapped_headings:
            if _find_mapped_index(heading, headings, by_position=True) is None:
                raise FileError(f"--column names {heading!r}, but the file's columns are {format_labels(labels)}")
        if missing_columns := self.list_missing_columns(plan):
            names = " and no ".join(column.name for column in missing_columns)
            hints = "".join(f", or {column.missing_hint}" for column in missing_columns if column.missing_hint)
            raise FileError(
                f"the file has no {names} column among {format_labels(labels)}; {self.suggest_options(plan, headings)}"
                + hints
            )

    def list_missing_columns(self, plan: ColumnPlan) -> list[Column]:
        """Returns the required columns that neither `plan` nor --set supplies."""
        present_names = {column.name for _, column in plan}
        return [column for column in self.columns if column.required and column.name not in present_names]

    def suggest_options(self, plan: ColumnPlan, headings: Sequence[str]) -> str:
        """Returns example --column and --set options for the required columns that `plan` lacks."""
        matched_columns = dict(plan)
        missing_columns = self.list_missing_columns(plan)
        unused_headings = [
            heading.strip()
            for index, heading in enumerate(headings)
            if index not in matched_columns and heading.strip()
        ]
        if not missing_columns:
            return "map each column with --column HEADING=FIELD"
        constant = f"give every row one value with --set {missing_columns[-1].name}=VALUE"
        # The example uses `unused_headings` only if there is exactly one for each of `missing_columns`.
        examples = (
            unused_headings if len(unused_headings) == len(missing_columns) else ["HEADING"] * len(missing_columns)
        )
        mappings = " ".join(map(format_mapping, examples, (column.name for column in missing_columns), strict=True))
        return f"map columns with options such as {mappings}, or {constant}"

    def _get_column(self, option: str, field: str) -> Column:
        for column in self._all_columns:
            if normalize_heading(column.name) == normalize_heading(field):
                return column
        names = ", ".join(column.name for column in self._all_columns)
        raise FileError(f"{option} names the unknown field {field!r}; the fields of this kind are {names}")


@lru_cache(4096)
def normalize_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def build_column_labels(headings: Sequence[str]) -> list[str]:
    """Returns the label of each column for messages and --column: its heading, or `columnN` if that is blank."""
    return [heading.strip() or f"column{index + 1}" for index, heading in enumerate(headings)]


def format_labels(labels: Iterable[str]) -> str:
    return ", ".join(map(repr, labels))


def format_mapping(heading: str, field: str) -> str:
    return f"--column {shlex.quote(f'{heading}={field}')}"


def _find_index(field: str, names: Sequence[str], headings: dict[int, str]) -> int | None:
    """Returns the index of the heading that matches one of `names`, or None. Raises FileError if it is ambiguous."""
    normalized_names = set(map(normalize_heading, names))
    indexes = [index for index, heading in headings.items() if normalize_heading(heading) in normalized_names]
    if len(indexes) > 1 and len({normalize_heading(headings[index]) for index in indexes}) == 1:
        indexes = (
            [index for index in indexes if headings[index] in names]
            or [index for index in indexes if headings[index].lower() in names]
            or indexes
        )
    if len(indexes) > 1:
        first, second = headings[indexes[0]], headings[indexes[1]]
        option = format_mapping(first if first != second else f"column{indexes[0] + 1}", field)
        raise FileError(f"both {first!r} and {second!r} could be {field}; select one, as in {option}")
    return indexes[0] if indexes else None


def _find_mapped_index(heading: str, headings: Sequence[str], by_position: bool) -> int | None:
    stripped_headings = {index: text.strip() for index, text in enumerate(headings) if text.strip()}
    index = _find_index(heading, [heading], stripped_headings)
    if index is None and by_position and (position := _parse_position(heading)) is not None:
        return position if position < len(headings) else None
    return index


def _parse_position(heading: str) -> int | None:
    match = re.fullmatch(r"column([1-9][0-9]{0,5})", normalize_heading(heading))
    return int(match[1]) - 1 if match else None
