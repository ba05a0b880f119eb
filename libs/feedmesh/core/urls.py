"""Validation, normalisation and display formatting of http(s) URLs."""

from urllib.parse import urlsplit

import regex

MAX_URL_LENGTH = 2048
MAX_DISPLAY_LENGTH = 40

_SCHEMES = ("http://", "https://")
# U+200C and U+200D are part of Persian and Indic spelling; other format characters only obfuscate a URL.
_INVISIBLE_CHARACTER = regex.compile(r"[[\p{Cc}\p{Cf}\p{Cs}\p{Z}]--[\u200c\u200d]]", regex.VERSION1)
# Browsers end the host at a backslash and urlsplit does not, so they would parse different hosts.
_FORBIDDEN_AUTHORITY_CHARACTERS = frozenset('\\<>"^`{|}')


def is_web_url(url: str) -> bool:
    """Return whether `url` is an absolute http(s) URL with a host, no whitespace or controls, and a valid length."""
    if len(url) > MAX_URL_LENGTH or not _has_scheme(url) or _INVISIBLE_CHARACTER.search(url):
        return False
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0 and _FORBIDDEN_AUTHORITY_CHARACTERS.isdisjoint(parts.netloc)
    except ValueError:
        return False


def to_absolute_url(link: str) -> str:
    """Return `link` as an absolute URL. The scheme defaults to https."""
    return link if _has_scheme(link) else f"https://{link}"


def format_display_url(url: str) -> str:
    """Shorten `url` for display. The host is never truncated. Credentials, which can imitate a host, are removed."""
    try:
        parts = urlsplit(to_absolute_url(url))
    except ValueError:
        return ""
    host = parts.netloc.rpartition("@")[2].lower().removeprefix("www.")
    suffix = parts._replace(scheme="", netloc="").geturl().removesuffix("/")
    max_suffix_length = max(MAX_DISPLAY_LENGTH - len(host), 2)
    return host + (suffix if len(suffix) <= max_suffix_length else f"{suffix[: max_suffix_length - 1]}…")


def _has_scheme(url: str) -> bool:
    return url[:8].lower().startswith(_SCHEMES)
