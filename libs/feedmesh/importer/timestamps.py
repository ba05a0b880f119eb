"""Parses and formats timestamps. An ambiguous date or time zone raises InvalidValueError."""

import re
from datetime import UTC, datetime, timedelta

from feedmesh.importer.errors import InvalidValueError
from feedmesh.importer.values import is_null, reject_scientific_notation

_UNIX_TIME = re.compile(r"(\d{9,19})(?:\.(\d+))?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:([T ] *)(\d\d?):|$)", re.ASCII)
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d", re.ASCII)
_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, None)}
# Matches the date formats of RFC 2822, asctime, Twitter's API, JavaScript's Date and spreadsheets. The year precedes
# or follows the time.
_NAMED_MONTH = re.compile(
    r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +)?"
    r"(?:(?P<day>\d\d?)[ -](?P<month>[A-Z]+)|(?P<leading_month>[A-Z]+)\.? +(?P<trailing_day>\d\d?))"
    r"(?:(?:,? +|-)(?P<year>\d{4}))?"
    r"(?:,? +(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?(?P<meridiem>[AP]M))?"
    r"(?: *(?:GMT|UTC)?(?P<offset>[+-]\d\d:?\d\d)| *(?P<zone>[A-Z]+))?)?"
    r"(?(year)| +(?P<trailing_year>\d{4}))(?P<comment> \([^()]*\))?",
    re.ASCII,
)
_UTC_ZONES = (None, "GMT", "UTC", "UT", "Z")
_RFC_2822_OFFSET_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_AMBIGUOUS_ZONE = "has an ambiguous or unknown time zone; write it as an offset, such as +0100"
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZERO_TIMESTAMPS = frozenset({"0", "0000-00-00", "0000-00-00 00:00:00", "0000-00-00 00:00:00.000000"})
_MICROSECOND = timedelta(microseconds=1)


def parse_optional_timestamp(cell: str) -> int:
    return 0 if is_null(cell) or cell.strip() in _ZERO_TIMESTAMPS else parse_timestamp(cell)


def format_timestamp(unix_us: int) -> str:
    return (_UNIX_EPOCH + unix_us * _MICROSECOND).isoformat().replace("+00:00", "Z")


def parse_timestamp(cell: str) -> int:
    """Returns Unix microseconds for a Unix time, an ISO 8601 time or a date with a month name (default zone: UTC)."""
    text = cell.strip().upper()
    reject_scientific_notation(text)
    if unix_time := _UNIX_TIME.fullmatch(text):
        return _parse_unix_time(unix_time[1], unix_time[2] or "")
    if date := _YEAR_FIRST.match(text):
        hour = f"T{date[5]:0>2}:" if date[5] else ""
        text = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{hour}{text[date.end() :]}"
    elif _YEAR_LAST.match(text):
        raise InvalidValueError("could be day-first or month-first; write it as YYYY-MM-DD")
    elif date := _NAMED_MONTH.fullmatch(text):
        text = _convert_to_iso(date)
    try:
        parsed = datetime.fromisoformat(text.removesuffix("UTC").rstrip().replace(" +", "+").replace(" -", "-"))
        return ((parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)) - _UNIX_EPOCH) // _MICROSECOND
    except ValueError, OverflowError:
        raise InvalidValueError("is not an ISO 8601, RFC 2822 or Unix time" if text else "is blank") from None


def _convert_to_iso(date: re.Match[str]) -> str:
    """Converts `date`, a match of _NAMED_MONTH, to ISO 8601. An invalid month or hour makes the result unparsable."""
    offset = date["offset"] or ""
    if date["comment"] and not (offset or date["zone"]):
        # The `comment` group may contain the time zone, as in "10:00 (PST)".
        raise InvalidValueError(_AMBIGUOUS_ZONE)
    if date["zone"] not in _UTC_ZONES:
        # Only RFC 2822 defines the North American abbreviations. Elsewhere, CST may be China Standard Time.
        is_rfc_2822 = date["day"] and date["year"] and not date["meridiem"]
        if not is_rfc_2822 or date["zone"] not in _RFC_2822_OFFSET_HOURS:
            raise InvalidValueError(_AMBIGUOUS_ZONE)
        offset = f"{_RFC_2822_OFFSET_HOURS[date['zone']]:+03}:00"
    hour = int(date["hour"] or 0)
    if date["meridiem"]:
        hour = hour % 12 + 12 * (date["meridiem"] == "PM") if 1 <= hour <= 12 else -1
    month = _MONTH_NUMBERS.get(date["month"] or date["leading_month"], 0)
    year, day = date["year"] or date["trailing_year"], date["day"] or date["trailing_day"]
    return f"{year}-{month:02}-{day:0>2}T{hour:02}{date['minutes'] or ':00'}{offset}"


def _parse_unix_time(digits: str, fraction: str) -> int:
    # Times since the year 2000 have 9 or 10 digits of seconds, so the digit count determines the unit.
    subsecond_digit_count = (len(digits) - 9) // 3 * 3
    seconds = int(digits[: len(digits) - subsecond_digit_count])
    if seconds >= 10**10:
        raise InvalidValueError("is not a Unix time in seconds, milliseconds, microseconds or nanoseconds")
    microseconds = int((digits[len(digits) - subsecond_digit_count :] + fraction).ljust(6, "0")[:6])
    return seconds * 10**6 + microseconds
