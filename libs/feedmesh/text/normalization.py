"""The normal form in which words and hashtags are compared.

Stored keys derive from it: a change needs data migrations for tags and filters, and a new search `INDEX_VERSION`.
"""

import unicodedata

import regex

_PICTOGRAPH = r"\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]*+"
# A subdivision flag, or pictographs with zero-width joiners between them.
EMOJI_SEQUENCE = rf"🏴[\U000e0020-\U000e007f]++|{_PICTOGRAPH}(?:\u200d{_PICTOGRAPH})*+"

_IGNORABLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_IGNORABLE_OUTSIDE_EMOJI = regex.compile(rf"(?:{EMOJI_SEQUENCE})(*SKIP)(*FAIL)|{_IGNORABLE.pattern}")
_OPTIONAL_MARKS = regex.compile(
    # Hebrew points and accents, Arabic harakat and Quranic marks, and Syriac vowels.
    r"[[\p{Mn}&&[\u0591-\u074a\u0898-\u08ff]]"
    # Tatweel, the emoji variation selector, and overlines, underlines, strike-throughs and enclosures except keycaps.
    r"\u0640\ufe0f\u0305\u0332-\u0338[\p{Me}--\u20e3]"
    # Case folding turns İ into i with a combining dot.
    r"\u0307](?<![^i]\u0307)",
    regex.V1,
)
_LETTER_VARIANTS = str.maketrans(
    # I is the upper case of both i and ı, and upper-case Greek omits the tonos, so case folding must merge these.
    "ıάέήίόύώΐΰ"
    # Alef is often typed without its hamza, and Persian and Arabic keyboards have different kaf and yeh.
    "أإآٱکی"
    "٪♯",
    "iαεηιουωϊϋ" + "ااااكي" + "%#",
)
_VARIANT = regex.compile(rf"[{''.join(map(chr, _LETTER_VARIANTS))}[\p{{Nd}}--[0-9]]]", regex.V1)


def fold_text(text: str) -> str:
    """Return `text` case-folded and in NFKC, without invisible characters and optional marks. Spelling is preserved."""
    if text.isascii():
        return text.lower()
    if _IGNORABLE.search(text):
        text = _IGNORABLE_OUTSIDE_EMOJI.sub("", text)
    folded = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKC", text).casefold())
    # Case folding can leave a letter decomposed.
    return unicodedata.normalize("NFKC", folded)


def normalize_text(text: str) -> str:
    """Return `fold_text(text)` with interchangeable letters merged, and with the digits of every script as ASCII."""
    return text.lower() if text.isascii() else _VARIANT.sub(_replace_variant, fold_text(text))


def _replace_variant(match: regex.Match[str]) -> str:
    return str(unicodedata.decimal(match[0], match[0].translate(_LETTER_VARIANTS)))
