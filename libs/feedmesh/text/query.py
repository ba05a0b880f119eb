"""Parses a search query into phrases. Quotation marks are its only syntax."""

import regex

from feedmesh.core.errors import InvalidFieldError
from feedmesh.text.words import RUN_SEPARATOR, SPACED_ALPHANUMERIC, tokenize_keyword

_MAX_TOKENS = 64
# The opening quotation mark varies by language, so any two marks of one group form a pair.
_QUOTE_GROUPS = ('"“”„‟＂⹂〝〞〟', "«»", "‹›", "「」｢｣﹁﹂", "『』﹃﹄", "《》", "〈〉")
_SINGLE_QUOTE = "['‘’‚‛＇]"
_QUOTATION = regex.compile(
    "(?|"
    + "".join(f"[{marks}]([^{marks}]*+)[{marks}]|" for marks in _QUOTE_GROUPS)
    # Inside a word, a single quotation mark is an apostrophe.
    + rf"(?<!{SPACED_ALPHANUMERIC}){_SINGLE_QUOTE}(\S.*?)(?<=\S){_SINGLE_QUOTE}(?!{SPACED_ALPHANUMERIC}))",
    regex.V1,
)
# Hebrew acronyms are typed with a quotation mark in place of gershayim, before their last letter.
_GERSHAYIM = regex.compile(r'(?<=\p{Hebrew})["”](?=\p{Hebrew}\b)')


def parse_phrases(query: str) -> list[list[str]]:
    """Return the token sequences of `query` that must all match: one per quotation and per unquoted term."""
    parts = _QUOTATION.split(_GERSHAYIM.sub("״", query))
    phrases = _tokenize_parts(parts, allow_decorations=False) or _tokenize_parts(parts, allow_decorations=True)
    if sum(map(len, phrases)) > _MAX_TOKENS:
        raise InvalidFieldError("query", f"has over {_MAX_TOKENS} words; in Chinese and Japanese each character is one")
    return phrases


def _tokenize_parts(parts: list[str], *, allow_decorations: bool) -> list[list[str]]:
    """Return the phrases of `parts`, whose elements at odd indexes are quotations."""
    phrases: list[list[str]] = []
    for index, part in enumerate(parts):
        if index % 2:
            phrases.append(tokenize_keyword(part, allow_decorations=allow_decorations))
            continue
        for term in part.split():
            tokens = tokenize_keyword(term, allow_decorations=allow_decorations)
            phrases += [run.split() for run in " ".join(tokens).split(f" {RUN_SEPARATOR} ")]
    return [phrase for phrase in phrases if phrase]
