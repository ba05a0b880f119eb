"""SQL fragments for collections of integers, which the driver would escape one by one. Strings are always bound."""

from collections.abc import Iterable

import orjson

FORCE_PRIMARY_INDEX = "FORCE INDEX (PRIMARY)"
_BRACKETS_TO_PARENTHESES = bytes.maketrans(b"[]", b"()")


def format_int_list(values: Iterable[int]) -> str:
    """Formats `values` for IN (...). An empty collection matches no row."""
    return ",".join(map(int.__repr__, sorted(values))) or "NULL"


def format_int_rows(rows: Iterable[tuple[int, ...]]) -> str:
    """Formats `rows` for VALUES. It serialises them as JSON, which is faster and differs only in the brackets."""
    return orjson.dumps(list(rows))[1:-1].translate(_BRACKETS_TO_PARENTHESES).decode()


def build_pair_condition(key_column: str, value_column: str, values_by_key: Iterable[tuple[int, Iterable[int]]]) -> str:
    """Returns a condition that matches each key with any of its values, as ranges of an index on the two columns.

    If another index also starts with `key_column`, add FORCE_PRIMARY_INDEX to the table reference: otherwise MariaDB's
    optimiser can take minutes to evaluate that index.
    """
    terms = " OR ".join(
        f"({key_column}={key:d} AND {value_column} IN ({format_int_list(values)}))" for key, values in values_by_key
    )
    return f"({terms or 'FALSE'})"


def parse_int_list(concatenated: str | bytes | None) -> list[int]:
    """Parses a GROUP_CONCAT of integers, which is ten times cheaper than fetching them as rows."""
    if not concatenated:
        return []
    values: list[int] = orjson.loads(b"[%b]" % concatenated if isinstance(concatenated, bytes) else f"[{concatenated}]")
    return values


def build_group_concat(*columns: str) -> str:
    """Returns SQL that aggregates `columns` into one value for `parse_int_list`, to avoid per-row driver overhead."""
    return f"GROUP_CONCAT(CONCAT_WS(',', {', '.join(columns)}))"
