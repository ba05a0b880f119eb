"""The tokenizer of post search, people search and keyword filters.

A keyword matches where its tokens are consecutive in one of a text's token streams. A text has a stream of its words
alone and further streams that include its symbols, so `18` matches `18+` while `18+` does not match `18`.

The character classes are Unicode properties. UAX #29 word boundaries are unsuitable for matching: they keep `l'été`
and `example.org` whole, drop the symbols of `C++`, and segment Chinese and Thai differently in a query and in a text.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from urllib.parse import unquote

import regex

from feedmesh.text.entities import extract_entities
from feedmesh.text.normalization import EMOJI_SEQUENCE, normalize_text
from feedmesh.v1.resources_pb2 import Card, Post

# Separates two runs of an unspaced script, so that a word does not match across a comma.
RUN_SEPARATOR = "|"
_STREAM_SEPARATOR = " || "
_MAX_TOKEN_LENGTH = 60


class _TokenKind(Enum):
    WORD = auto()
    # Characters of an unspaced script, separated by spaces.
    RUN = auto()
    # A symbol that changes a word's meaning: 18+, +1, .NET, $AAPL, 100%, €5.
    AFFIX = auto()
    # The dot in example.org or ASP.NET.
    INNER_DOT = auto()
    EMOJI = auto()
    # One parameter of a URL's query, or its fragment. Only a keyword that is itself a URL has such a token.
    URL_PARAMETER = auto()
    # Any other symbol, such as ★ or ®. It is matched only by a keyword that has no other tokens.
    DECORATION = auto()


type _Token = tuple[_TokenKind, str]

# In these scripts words are not delimited, or include their particles. Each character is a token, and a run of them is
# matched as a phrase, which needs no dictionary.
_UNSPACED = r"[[\p{L}\p{N}]&&[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]]"
# Unicode classifies the apostrophes from U+02B9 to U+02BC as letters.
SPACED_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--[\u02b9-\u02bc]]"


def _build_token_pattern(alphanumeric: str, word: str, currency: str) -> str:
    """Return the alternatives that the ASCII and Unicode patterns share. `_scan_prose` dispatches on their groups."""
    letter = rf"(?![0-9]){alphanumeric}"
    return (
        # Matching consecutive plain words at once is several times faster than matching them individually.
        rf"(?P<words>(?:{alphanumeric}{{1,{_MAX_TOKEN_LENGTH}}}+ )++)|"
        # "C++" and "C#" are distinct tokens from "C", and "don't" is distinct from "don".
        rf"(?P<word>[a-z](?:\+\+|#(?!{letter}))|{word})(?P<negation>(?<=n)['’‘`ʼ]t(?!{alphanumeric}))?"
        rf"|(?P<suffix>(?<={alphanumeric})(?:\+\++|\+(?!{alphanumeric})|(?<=[0-9])\+(?![0-9])))"
        rf"|(?P<inner_dot>(?<={alphanumeric})\.(?={letter}))"
        rf"|(?P<prefix>(?<!\.)\.(?={letter})|\$(?={letter})|(?<!{alphanumeric})\+(?=[0-9]))"
        rf"|(?P<unit>%|{currency})"
    )


_ASCII_TOKEN = re.compile(rf"(?=[a-z0-9+.$%])(?:{_build_token_pattern('[a-z0-9]', '[a-z0-9]++', r'\$')})")
_UNICODE_TOKEN = regex.compile(
    rf"(?P<keycap>[0-9#*]\u20e3)|(?P<run>(?:{_UNSPACED}\p{{M}}*+)++)|"
    + _build_token_pattern(SPACED_ALPHANUMERIC, rf"(?:{SPACED_ALPHANUMERIC}(?!\u20e3)\p{{M}}*+)++", r"\p{Sc}")
    + rf"|(?P<emoji>\p{{Regional_Indicator}}{{1,2}}|\p{{Emoji_Modifier}}|(?![©®])(?:{EMOJI_SEQUENCE}))"
    + r"|(?P<decoration>[[\p{So}\p{Sm}]--\p{ASCII}])",
    regex.V1,
)
_GROUP_KINDS = {
    "suffix": _TokenKind.AFFIX,
    "unit": _TokenKind.AFFIX,
    "keycap": _TokenKind.EMOJI,
    "decoration": _TokenKind.DECORATION,
}
_CHARACTER = regex.compile(r".\p{M}*")
_EMOJI_MODIFIER = regex.compile(r"(?<=.)(?:\p{Emoji_Modifier}|\u200d[♀♂])")
# NFKC would merge these into the adjacent word: trademark signs, fractions, circled numbers and footnote numbers.
_SEPARATE_SYMBOL = regex.compile(r"[™℠№¼-¾⅐-⅞①-⒛]|[⁰¹²³⁴-⁹](?<=\p{L}{3}.)")

_ASCII_WORD = re.compile(rf"([a-z0-9]{{1,{_MAX_TOKEN_LENGTH}}})[a-z0-9]*")
# ASCII text that does not match this pattern has only WORD tokens.
_ASCII_SYMBOL = re.compile(r"[+$%.#'`:](?:(?<=[+$%])|(?<=\.)[a-z]|(?<=[a-z]#)|(?<=n['`])t|(?<=:)//)")

# A link that does not match this pattern consists of only a host, and is tokenised as plain text.
_URL_SYNTAX = re.compile(r"[:.-](?:(?<=:)//|(?<=[Ww]{3}\.)|(?<=\.)[\w-]++[:/?#]|(?<=xn--))")
# URLs that are not links: those with another scheme, credentials or a host without a dot.
_OTHER_URL = re.compile(r"((?<![A-Za-z])[A-Za-z]++://[!-~]++)")
_URL_PARTS = re.compile(
    r"(?:[a-z]++://)?(?:[^/?#@]*+@)?(?:www\.(?=[^/?#.]++\.))?(?P<host>[^/?#]*+)(?P<path>[^?#]*+)(?P<parameters>.*)",
    re.IGNORECASE | re.DOTALL,
)
_URL_PARAMETER = re.compile(r"[^?&#\s]+")


def join_words(*texts: str, urls: Iterable[str] = ()) -> str:
    """Return the token streams of `texts` and `urls` as one string. No phrase matches across two streams."""
    streams: list[str] = []
    for text in filter(None, texts):
        if text.isascii() and not _ASCII_SYMBOL.search(lowered := text.lower()):
            streams.append(" ".join(_ASCII_WORD.findall(lowered)))
        else:
            streams += _build_streams(list(_scan_text(text)))
    for url in filter(None, urls):
        streams += _build_streams(list(_scan_url(url)))
    return _STREAM_SEPARATOR.join(streams)


def get_card_urls(card: Card) -> tuple[str, str]:
    """Return the card's URL and displayed host, which differ for a shortened URL. A displayed path may be truncated."""
    displayed_host = _split_url(card.display_url)[0]
    return card.url, "" if displayed_host == _split_url(card.url)[0] else displayed_host


def join_post_words(post: Post) -> str:
    """Return the token streams that keyword filters match, with a space on each side of every token."""
    alt_texts = (media.alt_text for media in post.media)
    texts = post.text, post.title, post.card.title, post.card.description, *post.poll.options, *alt_texts
    return f" {join_words(*texts, urls=get_card_urls(post.card))} "


def tokenize_keyword(keyword: str, *, allow_decorations: bool = True) -> list[str]:
    """Return the tokens that a text must have consecutively to match `keyword`.

    With `allow_decorations`, a keyword that has only decorative symbols matches those symbols.
    """
    tokens = list(_scan_text(keyword))
    if any(kind in (_TokenKind.AFFIX, _TokenKind.EMOJI) for kind, _ in tokens) or extract_entities(keyword).links:
        return _join_tokens(tokens, _EXACT_KINDS).split()
    words = _join_tokens(tokens, _WORD_KINDS)
    return (words or (_join_tokens(tokens, _DECORATION_KINDS) if allow_decorations else "")).split()


def normalize_keyword(keyword: str) -> str:
    """Return the form in which keyword filters are compared. It is empty if `keyword` can match nothing."""
    return " ".join(tokenize_keyword(keyword))


_WORD_KINDS = (_TokenKind.WORD, _TokenKind.RUN)
_AFFIXED_KINDS = (*_WORD_KINDS, _TokenKind.AFFIX)
_EXACT_KINDS = (*_AFFIXED_KINDS, _TokenKind.INNER_DOT, _TokenKind.EMOJI, _TokenKind.URL_PARAMETER)
_DECORATION_KINDS = (_TokenKind.DECORATION,)


def _build_streams(tokens: list[_Token]) -> Iterable[str]:
    if all(kind in _WORD_KINDS for kind, _ in tokens):
        return [_join_tokens(tokens, _WORD_KINDS)]
    stream_kinds = _WORD_KINDS, _AFFIXED_KINDS, _EXACT_KINDS, _DECORATION_KINDS
    return filter(None, dict.fromkeys(_join_tokens(tokens, kinds) for kinds in stream_kinds))


def _join_tokens(tokens: list[_Token], kinds: tuple[_TokenKind, ...]) -> str:
    values = []
    previous_kind, run_kind = None, _TokenKind.RUN
    for kind, value in tokens:
        if kind in kinds:
            values.append(f"{RUN_SEPARATOR} {value}" if kind is previous_kind is run_kind else value)
            previous_kind = kind
    return " ".join(values)


def _scan_text(text: str) -> Iterator[_Token]:
    if not (url_syntax := _URL_SYNTAX.search(text)):
        yield from _scan_prose(text)
        return
    # Entities contain no space, so extraction can skip the words before the first URL.
    offset = text.rfind(" ", 0, url_syntax.start()) + 1
    yield from _scan_prose(text[:offset])
    text, position = text[offset:], 0
    for start, end, url in extract_entities(text).links:
        yield from _scan_between_links(text[position:start])
        yield from _scan_url(url)
        position = end
    yield from _scan_between_links(text[position:])


def _scan_between_links(text: str) -> Iterator[_Token]:
    for index, part in enumerate(_OTHER_URL.split(text) if "://" in text else [text]):
        yield from _scan_url(part) if index % 2 else _scan_prose(part)


def _split_url(url: str) -> tuple[str, ...]:
    """Return the host without `www.`, the path, and the query with the fragment. Unlike `urlsplit`, it never raises."""
    match = _URL_PARTS.match(url)
    assert match, "every part of _URL_PARTS is optional"
    return match.groups()


def _scan_url(url: str) -> Iterator[_Token]:
    host, path, parameters = _split_url(url)
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna")
    yield from _scan_prose(host + unquote(path))
    for parameter in _URL_PARAMETER.findall(parameters):
        yield _TokenKind.URL_PARAMETER, f"?{parameter.lower()}"[:_MAX_TOKEN_LENGTH]


def _scan_prose(text: str) -> Iterator[_Token]:
    matches: Iterator[re.Match[str] | regex.Match[str]]
    if text.isascii():
        matches = _ASCII_TOKEN.finditer(text.lower())
    else:
        matches = _UNICODE_TOKEN.finditer(normalize_text(_SEPARATE_SYMBOL.sub(_separate_symbol, text)))
    for match in matches:
        match match.lastgroup:
            case "words":
                yield _TokenKind.WORD, match[0][:-1]
            case "word":
                yield _TokenKind.WORD, match[0][:_MAX_TOKEN_LENGTH]
            case "negation":
                yield _TokenKind.WORD, f"{match['word']}t"[:_MAX_TOKEN_LENGTH]
            case "run":
                yield (
                    _TokenKind.RUN,
                    " ".join(character[:_MAX_TOKEN_LENGTH] for character in _CHARACTER.findall(match[0])),
                )
            # The underscore distinguishes the prefix of "$AAPL" or "+1" from the suffix in "5$ AAPL" or "18+ 1".
            case "prefix":
                yield _TokenKind.AFFIX, f"{match[0]}_"
            case "inner_dot":
                yield _TokenKind.INNER_DOT, "._"
            case "emoji":
                # Skin tones and gender signs follow the base emoji, which therefore matches all of its variants.
                for value in (_EMOJI_MODIFIER.sub("", match[0]), *_EMOJI_MODIFIER.findall(match[0])):
                    yield _TokenKind.EMOJI, value[:_MAX_TOKEN_LENGTH]
            case group_name:
                yield _GROUP_KINDS[str(group_name)], match[0][:_MAX_TOKEN_LENGTH]


def _separate_symbol(match: regex.Match[str]) -> str:
    return "®" if match[0] in "™℠" else f" {match[0]} "
