"""Escapes user text for output to a terminal."""

import re

# Control characters (including every escape sequence introducer), line and paragraph separators, bidi embeddings,
# overrides and isolates, and surrogates, which cannot be encoded. Joiners are preserved for emoji and Persian.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BIDI_MARKS = re.compile(r"[\u061c\u200e\u200f]")


def escape_for_terminal(text: str) -> str:
    """Escape control and bidirectional characters, as `\\x1b` or `\\u202e`. Line feeds are kept."""
    text = _BIDI_MARKS.sub("", text.replace("\r\n", "\n").replace("\t", " "))
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
