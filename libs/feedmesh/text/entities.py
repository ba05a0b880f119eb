"""Extracts mentions, hashtags and links in one left-to-right pass, so that they never overlap."""

import re
from collections.abc import Collection
from typing import NamedTuple

import regex

from feedmesh.core.ids import hash_name
from feedmesh.core.urls import MAX_URL_LENGTH, to_absolute_url
from feedmesh.text.links import LATIN, LATIN_LABEL, find_link_end
from feedmesh.text.normalization import fold_text, normalize_text


class Span(NamedTuple):
    """`start` and `end` are code point offsets that include the @ or # sigils; `value` is the text without the
    sigils.
    """

    start: int
    end: int
    value: str


class Entities(NamedTuple):
    """The spans of each entity type, in text order."""

    mentions: tuple[Span, ...] = ()
    hashtags: tuple[Span, ...] = ()
    links: tuple[Span, ...] = ()


_NO_ENTITIES = Entities()

_INNER_DOT = re.compile(r"\.\w")
# A host without a scheme is matched only at the first label of a sequence; matching at every label is quadratic.
_CANDIDATE = re.compile(
    r"(?P<at>[@＠])|(?P<hash>[#＃])|(?<![A-Za-z0-9])(?P<scheme>[Hh][Tt][Tt][Pp][Ss]?://)"
    rf"|(?<![{LATIN}_/\\-])(?={LATIN_LABEL}\.\w)(?<![{LATIN}_-]\.)(?P<host>)"
)

_USERNAME = re.compile(rf"[A-Za-z0-9_]{{1,30}}+(?![{LATIN}_@＠]|://)")
_AFTER_AT = re.compile(r"[@＠]([A-Za-z0-9_]{1,30})")
# Matches where an @ is part of an e-mail address or a censored word. By convention, "RT@name" is a mention.
_AT_INSIDE_WORD = re.compile(rf"(?<=[{LATIN}_!#$%&*@＠])(?<!\b[Rr][Tt])")
_INSIDE_USERNAME = re.compile(r"(?<=[A-Za-z0-9_])[A-Za-z0-9_]")

# Non-letters that occur within words: joiners, middle dots, Hebrew and Tibetan marks, kana signs and tildes.
_WORD_PUNCTUATION = r"_\u200c\u200d\u00b7\u30fb\u05be\u05f3\u05f4\u0f0b\u0f0c\u3003\u309b\u309c\u30a0\u301c\uff5e\ua67e"
_TAG = regex.compile(rf"(?!\p{{M}})[\p{{L}}\p{{M}}\p{{Nd}}{_WORD_PUNCTUATION}\u00ad\u2060]++")
# Characters that are valid inside a tag but not at its end: middle dots, the double hyphen, maqaf, the soft hyphen and
# the word joiner.
_CONNECTORS = "\u00b7\u30fb\u30a0\u05be\u00ad\u2060"
# Characters that are excluded from both of two adjacent tags: connectors, tildes, joiners, the Tibetan tsheg,
# underscore and ampersand.
_TAG_SEPARATORS = _CONNECTORS + "\u301c\uff5e\u200c\u200d\u0f0b\u0f0c_&"
_TAG_SEPARATOR_RUN = re.compile(f"[{_TAG_SEPARATORS}]++[#＃]")
_TAG_START = regex.compile(r"[#＃][\p{Nd}_]*+\p{L}")
# Tatweel and the Hangul fillers are letters that normalisation removes.
_LETTER = regex.compile(r"[\p{L}--\p{Default_Ignorable_Code_Point}--\u0640]", regex.V1)
# A variation selector or a keycap is a Unicode mark but ends an emoji, so a # after it is not inside a word.
_HASH_INSIDE_WORD = regex.compile(r"(?<=[\p{L}\p{M}\p{Nd}_&])(?<![\ufe0e\ufe0f\u20e3])")
_HASH_INSIDE_LATIN_WORD = re.compile(rf"(?<=[{LATIN}_&])(?<![0-9])")
_TRAILING_SCHEME = re.compile(r"https?\Z", re.IGNORECASE | re.ASCII)


def extract_entities(text: str, names: Collection[str] = ()) -> Entities:
    """Return the entities of `text`. Each of `names` is a mention wherever it follows an @ outside a link."""
    if not ("@" in text or "#" in text or "＠" in text or "＃" in text or "://" in text or _INNER_DOT.search(text)):
        return _NO_ENTITIES
    names_by_length = sorted(filter(None, names), key=len, reverse=True)
    mentions: list[Span] = []
    hashtags: list[Span] = []
    links: list[Span] = []
    position = last_end = 0
    while candidate := _CANDIDATE.search(text, position):
        start, kind = candidate.start(), candidate.lastgroup
        # The end of the previous entity counts as a word boundary, as in #话题#@bob.
        at_boundary = start == last_end
        if kind == "at":
            span, spans = (
                _match_explicit_mention(text, start, names_by_length) or _match_mention(text, start, at_boundary),
                mentions,
            )
        elif kind == "hash":
            follows_tag = bool(hashtags and _TAG_SEPARATOR_RUN.fullmatch(text, hashtags[-1].end, start + 1))
            span, spans = _match_hashtag(text, start, at_boundary or follows_tag), hashtags
        else:
            span, spans = _match_link(text, start, candidate.end(), at_boundary), links
        if span is None:
            position = start + 1
            continue
        position = last_end = span.end
        # A link longer than MAX_URL_LENGTH is skipped entirely, so that its content yields no entity and is not
        # rescanned.
        if spans is not links or len(to_absolute_url(span.value)) <= MAX_URL_LENGTH:
            spans.append(span)
    return Entities(tuple(mentions), tuple(hashtags), tuple(links))


def find_username_candidates(text: str) -> list[str]:
    """Return a superset of the usernames that `extract_entities` finds in `text`, with one pattern search."""
    return _AFTER_AT.findall(text)


def get_tag_id(tag: str) -> int:
    """Return the hash that identifies `tag` in database keys."""
    return hash_name(normalize_tag(tag))


def normalize_tag(tag: str) -> str:
    """Return the normalised form of `tag` for comparison: `normalize_text` without trailing connectors."""
    return normalize_text(tag).rstrip(_CONNECTORS)


def format_tag(tag: str) -> str:
    """Return the display form of the trending tag `tag`. Unlike `normalize_tag`, it preserves letter variants."""
    return fold_text(tag).rstrip(_CONNECTORS)


def _match_explicit_mention(text: str, start: int, names_by_length: list[str]) -> Span | None:
    for name in names_by_length:
        end = start + 1 + len(name)
        # A mention grants access to the post, so the explicit name bob must not match inside @bobby.
        if text.startswith(name, start + 1) and not _INSIDE_USERNAME.match(text, end):
            return Span(start, end, name)
    return None


def _match_mention(text: str, start: int, at_boundary: bool) -> Span | None:
    if not at_boundary and _AT_INSIDE_WORD.match(text, start):
        return None
    username = _USERNAME.match(text, start + 1)
    return Span(start, username.end(), username[0]) if username else None


def _match_hashtag(text: str, start: int, at_boundary: bool) -> Span | None:
    match = _TAG.match(text, start + 1)
    if match is None:
        return None
    tag, end = match[0], match.end()
    if text.startswith("://", end):
        tag = _TRAILING_SCHEME.sub("", tag)
        end = start + 1 + len(tag)
    if _TAG_START.match(text, end):
        tag = tag.rstrip(_TAG_SEPARATORS)
        end = start + 1 + len(tag)
    # The closed form #tag# is used in unspaced scripts, so it may adjoin their words; C#和F# still has no tag.
    is_closed = text.startswith(("#", "＃"), end)
    tag = tag.rstrip(_CONNECTORS)
    inside_word = _HASH_INSIDE_LATIN_WORD if is_closed else _HASH_INSIDE_WORD
    if not _LETTER.search(tag) or (not at_boundary and inside_word.match(text, start)):
        return None
    return Span(start, end + 1 if is_closed else start + 1 + len(tag), tag)


def _match_link(text: str, start: int, host_start: int, at_boundary: bool) -> Span | None:
    if not at_boundary and text[start - 1] in "@＠#＃$":
        return None
    end = find_link_end(text, host_start, has_scheme=host_start > start)
    return None if end is None else Span(start, end, text[start:end])
