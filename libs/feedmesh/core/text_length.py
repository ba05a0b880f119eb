"""Text length in user-perceived characters, and detection of blank text."""

import regex

_GRAPHEME = regex.compile(r"\X")
# \X scans back to the start of a sequence of flag emoji, which takes quadratic time. A letter has the same grapheme
# boundaries as a complete flag, so each flag is replaced by a letter before counting.
_FLAG = regex.compile(r"\p{Regional_Indicator}{2}")
_FLAG_PLACEHOLDER = "a"
# U+2800 is the blank Braille pattern, which Unicode classifies as a symbol.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u2800\x00-\x08\x0e-\x1f\x7f-\x9f]+")


def count_graphemes(text: str) -> int:
    """Count the grapheme clusters of `text`. An emoji sequence, an accented letter and CRLF each count as 1."""
    if text.isascii():
        return len(text) - text.count("\r\n")
    return len(_GRAPHEME.findall(_FLAG.sub(_FLAG_PLACEHOLDER, text)))


def get_visible_text(text: str) -> str:
    """Return `text` without invisible characters, with each run of whitespace reduced to one space."""
    return " ".join(_INVISIBLE.sub("", text).split())


def is_blank(text: str) -> bool:
    """Return whether `text` has only whitespace and invisible characters."""
    return not ((text.isascii() and text[:1].isalnum()) or get_visible_text(text))
