"""Parsers for the scalar value of one cell. An invalid or ambiguous value raises InvalidValueError."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from feedmesh.core.ids import MAX_INT64, hash_name
from feedmesh.importer.errors import InvalidValueError
from feedmesh.v1 import resources_pb2

VISIBILITIES = {
    "public": resources_pb2.VISIBILITY_PUBLIC,
    "followers": resources_pb2.VISIBILITY_FOLLOWERS,
    "mutuals": resources_pb2.VISIBILITY_MUTUALS,
    "listed": resources_pb2.VISIBILITY_LISTED,
    "direct": resources_pb2.VISIBILITY_DIRECT,
}

# Tools that store ids as floats write 12.0, which is exact up to 15 digits.
_INTEGER = re.compile(r"([+-]?\d{1,20})|(\d{1,15})\.00?", re.ASCII)
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+", re.ASCII)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_NUMERIC_LIST_ID = re.compile(r"[1-9][0-9]{0,18}")
_TRUE_VALUES = frozenset({"true", "t", "yes", "y", "1", "1.0"})
_FALSE_VALUES = frozenset({"false", "f", "no", "n", "0", "0.0", "", "null", r"\n"})
_NULL_VALUES = frozenset({"", "null", r"\n"})


class JsonFloat(str):
    """The source text of a JSON number that has a decimal point or an exponent."""


def is_null(cell: str) -> bool:
    """Returns whether `cell` is blank or a database dump's NULL marker."""
    return not cell or cell.strip().lower() in _NULL_VALUES


def parse_account_id(offset: int, cell: str) -> int:
    if len(cell) < 20 and cell.isascii() and cell.isdigit():
        number = int(cell) + offset
    elif match := _INTEGER.fullmatch(cell.strip()):
        number = int(match[1] or match[2]) + offset
    else:
        reject_scientific_notation(cell)
        raise InvalidValueError("is not a whole number; --external-ids takes other ids" if cell.strip() else "is blank")
    if number < 1:
        raise InvalidValueError("is below 1; --id-offset shifts every id")
    if number > MAX_INT64:
        raise InvalidValueError("is above 2^63 - 1")
    return number


def parse_text(cell: str) -> str:
    try:
        cell.encode()
    except UnicodeEncodeError:
        raise InvalidValueError("contains undecodable bytes; specify the file's encoding with --encoding") from None
    return cell


def parse_label(cell: str) -> str:
    return parse_text(cell).strip()


def parse_count(max_value: int, cell: str) -> int:
    if is_null(cell):
        return 0
    reject_scientific_notation(cell)
    match = _INTEGER.fullmatch(cell.strip())
    if not match or not 0 <= int(match[1] or match[2]) <= max_value:
        raise InvalidValueError(f"is not a whole number from 0 to {max_value:,}")
    return int(match[1] or match[2])


def parse_external_id(cell: str) -> str:
    # If a NULL marker were parsed as an id, every row with it would be a duplicate of the first.
    if is_null(cell):
        return ""
    name = parse_label(cell)
    if name[0] == "#" and _SPREADSHEET_ERROR.fullmatch(name):
        raise InvalidValueError("is a spreadsheet's error")
    if "." in name or "+" in name or "," in name:
        reject_scientific_notation(name)
        if match := _INTEGER.fullmatch(name):
            return match[2] or name
    return name


def parse_reference(cell: str, parse_id: Callable[[str], str] = parse_external_id) -> str:
    if name := parse_id(cell):
        return name
    raise InvalidValueError("is blank")


def parse_optional_reference(cell: str, parse_id: Callable[[str], str] = parse_external_id) -> str:
    """Returns an empty string for 0, which many schemas use as a null reference."""
    return "" if (name := parse_id(cell)) == "0" else name


def parse_list_id(cell: str) -> int:
    """Returns a numeric id unchanged, and hashes any other id, so that no lookup is needed."""
    name = parse_reference(cell)
    return int(name) if _NUMERIC_LIST_ID.fullmatch(name) and int(name) <= MAX_INT64 else hash_name(name)


def parse_optional_list_id(cell: str) -> int:
    return parse_list_id(cell) if parse_optional_reference(cell) else 0


def parse_bool(cell: str) -> bool:
    value = cell.strip().lower()
    if value not in _TRUE_VALUES and value not in _FALSE_VALUES:
        raise InvalidValueError("is neither true nor false")
    return value in _TRUE_VALUES


def parse_enum(enum: Any, prefix: str, cell: str) -> int:
    if is_null(cell):
        return 0
    name = prefix + cell.strip().upper().removeprefix(prefix)
    if name not in (names := enum.keys()[1:]):
        raise InvalidValueError(f"is not one of {', '.join(member.removeprefix(prefix).lower() for member in names)}")
    return int(enum.Value(name))


def parse_visibility(cell: str) -> int:
    value = cell.strip().lower().removeprefix("visibility_")
    if value not in VISIBILITIES:
        raise InvalidValueError(f"is not one of {', '.join(VISIBILITIES)}" if value else "is blank")
    return VISIBILITIES[value]


def reject_scientific_notation(cell: str) -> None:
    if _SCIENTIFIC.fullmatch(cell.strip()):
        raise InvalidValueError("is in scientific notation and may have lost digits; export the column as text")


def _parse_json_id(cell: str) -> str:
    return parse_external_id(cell) if isinstance(cell, JsonFloat) or is_null(cell) else parse_text(cell)


# Maps table parsers to their JSON Lines equivalents, which do not strip or normalize string values.
JSON_PARSERS: dict[Callable[[str], object], Callable[[str], object]] = {
    parse_label: parse_text,
    parse_external_id: _parse_json_id,
    parse_reference: partial(parse_reference, parse_id=_parse_json_id),
    parse_optional_reference: partial(parse_optional_reference, parse_id=_parse_json_id),
}
