"""Parses the rows of a JSON Lines file."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from feedmesh.importer import values
from feedmesh.importer.columns import Column, ColumnPlan, NumberedRows, Row, format_excerpt, parse_row
from feedmesh.importer.errors import FileError, RejectedRow
from feedmesh.importer.headings import HeadingMatcher, format_labels
from feedmesh.importer.layout import is_comment
from feedmesh.importer.lines import LineReader

# Numbers are decoded as strings, so that no id is rounded by a conversion to float.
DECODER = json.JSONDecoder(parse_int=str, parse_float=values.JsonFloat, parse_constant=str)
_LITERALS = {None: "", True: "true", False: "false"}
_PLAN_CACHE_SIZE = 64
# The maximum size of `_reported_keys`. Further ignored keys may be reported more than once.
_MAX_REPORTED_KEYS = 10_000


def decode_object(text: str) -> dict[str, object] | None:
    try:
        decoded = DECODER.decode(text)
    except ValueError, RecursionError:
        return None
    return decoded if isinstance(decoded, dict) else None


class JsonLinesReader:
    def __init__(
        self, matcher: HeadingMatcher, first_records: Sequence[dict[str, object]], show_note: Callable[[str], None]
    ) -> None:
        """Raises FileError if `first_records` lack a required key or have ambiguous keys."""
        self._matcher = matcher
        self._show_note = show_note
        self._reported_keys: set[str] = set()
        self._paths = [heading for heading in matcher.mapped_headings if "." in heading]
        self._get_plan = lru_cache(_PLAN_CACHE_SIZE)(self._build_plan)
        key_tuples = dict.fromkeys(tuple(self._resolve_paths(record)) for record in first_records)
        keys = list(dict.fromkeys(key for key_tuple in key_tuples for key in key_tuple))
        plans = {key_tuple: matcher.match_headings(key_tuple, by_position=False) for key_tuple in key_tuples}
        plan = [
            (keys.index(key_tuple[index]), column) for key_tuple in key_tuples for index, column in plans[key_tuple]
        ]
        matcher.validate_plan(plan, keys)
        self._report_ignored_keys(keys, plan)
        # If a row lacks one of these columns, its value is blank. Any other absent key stays unset, because a blank
        # `private` would make a private account public.
        self._expected_columns: list[Column] = [
            column
            for column in matcher.columns
            if (column.required or column.name == "visibility") and any(column is matched for _, matched in plan)
        ]

    def read_rows(self, lines: LineReader) -> NumberedRows:
        for line_number, text in lines:
            if text.strip() and not is_comment(text):
                yield line_number, self._read_line(line_number, text)

    def _read_line(self, line_number: int, text: str) -> Row | RejectedRow:
        record = decode_object(text)
        if record is None:
            return RejectedRow(line_number, "the line is not a JSON object", format_excerpt(text))
        try:
            plan = self._get_plan(tuple(self._resolve_paths(record)))
        except FileError as error:
            return RejectedRow(line_number, "two keys match one column", str(error))
        cells = [*record.values(), None]
        for index, column in plan:
            value = cells[index]
            if value is None or isinstance(value, bool):
                cells[index] = _LITERALS[value]
            elif not (isinstance(value, str) or column.nested):
                cause = f"{column.name} is a list or an object, not a single value"
                return RejectedRow(line_number, f"{cause}; --column KEY.SUBKEY={column.name} selects a nested value")
        return parse_row(plan, line_number, cells)

    def _resolve_paths(self, record: dict[str, object]) -> dict[str, object]:
        """Adds to `record` the nested values that --column selects with dotted paths, such as `user.id`."""
        for path in self._paths:
            value: object = record
            for key in path.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                record.setdefault(path, value)
        return record

    def _build_plan(self, keys: tuple[str, ...]) -> ColumnPlan:
        plan = self._matcher.match_headings(keys, by_position=False)
        self._report_ignored_keys(keys, plan)
        present_columns = [column for _, column in plan]
        plan += [(len(keys), column) for column in self._expected_columns if column not in present_columns]
        return [
            (index, replace(column, parse=values.JSON_PARSERS.get(column.parse, column.parse)))
            for index, column in plan
        ]

    def _report_ignored_keys(self, keys: Sequence[str], plan: ColumnPlan) -> None:
        used_indexes = {index for index, _ in plan}
        ignored_keys = [key for index, key in enumerate(keys) if index not in used_indexes]
        if new_keys := [key for key in ignored_keys if key not in self._reported_keys]:
            self._show_note(f"Not imported: {format_labels(new_keys)}")
            if len(self._reported_keys) < _MAX_REPORTED_KEYS:
                self._reported_keys.update(new_keys)
