"""Translates search requests into ranked tiers of clauses, and executes them.

A post's relevance depends only on the post and the query, never on index statistics. A cursor therefore stays valid
while the index changes, all replicas and engines return the same order, and the order reveals nothing of hidden posts.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from feedmesh.core.ids import MAX_INT64
from feedmesh.search.documents import encode_trait
from feedmesh.search.geo import build_bounding_box, is_within_circle
from feedmesh.search.store.engine import (
    AndClause,
    Clause,
    OrClause,
    PhraseClause,
    RangeClause,
    SearchEngine,
    TermSetClause,
)
from feedmesh.text.normalization import normalize_text
from feedmesh.text.query import parse_phrases
from feedmesh.v1 import search_pb2 as pb

# The revision of a hit that is inside the bounding box but outside the circle. It equals no post's revision, so the
# caller discards the hit but can still use it as a cursor.
_OUT_OF_RADIUS_REVISION = -1

_TEXT_WEIGHT = 6
# The weight that is added to _TEXT_WEIGHT if the query's words are adjacent in the text.
_ADJACENCY_WEIGHT = 1
_TAG_WEIGHT = 4
_AUTHOR_WEIGHT = 2


class _Tier(NamedTuple):
    """The documents that match `clause` have this `rank`."""

    rank: int
    clause: Clause


class IndexSearcher:
    def __init__(self, engine: SearchEngine) -> None:
        self._engine = engine

    async def find_posts(self, request: pb.FindPostsRequest) -> list[pb.Hit]:
        phrases = parse_phrases(request.query)
        if request.query.strip() and not phrases:
            return []
        tiers = _apply_cursor(_build_post_tiers(request, phrases), "post_id", request.after)
        by_popularity = request.order == pb.SEARCH_ORDER_POPULAR
        circle = request.filter.near if request.filter.HasField("near") else None
        matches = await self._engine.find_documents(
            [tier.clause for tier in tiers],
            sort_fields=["popularity", "post_id"] if by_popularity else ["post_id"],
            limit=request.limit,
            extra_fields=["revision", "latitude", "longitude"] if circle else ["revision"],
        )
        hits = []
        for tier_index, values in matches:
            rank = values["popularity"] if by_popularity else tiers[tier_index].rank
            is_in_radius = not circle or is_within_circle(circle, values["latitude"], values["longitude"])
            revision = values["revision"] if is_in_radius else _OUT_OF_RADIUS_REVISION
            hits.append(pb.Hit(id=values["post_id"], rank=rank, revision=revision))
        return hits

    async def find_people(self, request: pb.FindPeopleRequest) -> list[pb.Hit]:
        tiers = _apply_cursor(_build_profile_tiers(request.query), "user_id", request.after)
        clauses = [tier.clause for tier in tiers]
        matches = await self._engine.find_documents(clauses, ["user_id"], request.limit, ["revision"])
        return [
            pb.Hit(id=values["user_id"], rank=tiers[tier_index].rank, revision=values["revision"])
            for tier_index, values in matches
        ]


def _build_post_tiers(request: pb.FindPostsRequest, phrases: list[list[str]]) -> list[_Tier]:
    filters, cursor = _build_filter_clauses(request.filter), request.after
    in_any_field: list[Clause] = [
        OrClause([PhraseClause("text", phrase), PhraseClause("author", phrase)]) for phrase in phrases
    ]
    if phrases and request.order not in (pb.SEARCH_ORDER_POPULAR, pb.SEARCH_ORDER_LATEST):
        return _build_relevance_tiers(phrases, in_any_field, filters)
    query = AndClause([*(in_any_field or [PhraseClause("traits", ["public"])]), *filters])
    if request.order != pb.SEARCH_ORDER_POPULAR or not cursor.id:
        return [_Tier(0, query)]
    # The cursor's rank is a popularity: the posts with exactly that popularity precede all less popular ones.
    tiers = [_Tier(cursor.rank, AndClause([query, TermSetClause("popularity", [cursor.rank])]))]
    if cursor.rank:
        tiers.append(_Tier(0, AndClause([query, RangeClause("popularity", 0, cursor.rank - 1)])))
    return tiers


def _build_relevance_tiers(
    phrases: list[list[str]], in_any_field: Sequence[Clause], filters: Sequence[Clause]
) -> list[_Tier]:
    """Returns one disjoint tier for each combination of a match in the text, in the tags and in the author's name."""
    in_text = AndClause([PhraseClause("text", phrase) for phrase in phrases])
    in_tags, in_author = (OrClause([PhraseClause(field, phrase) for phrase in phrases]) for field in ("tags", "author"))
    text_cases = [(_TEXT_WEIGHT, AndClause([in_text]))]
    if len(phrases) > 1:
        adjacent = PhraseClause("text", [word for phrase in phrases for word in phrase])
        text_cases = [
            (_TEXT_WEIGHT + _ADJACENCY_WEIGHT, AndClause([adjacent])),
            (_TEXT_WEIGHT, AndClause([in_text], [adjacent])),
        ]
    text_cases.append((0, AndClause(in_any_field, [in_text])))
    tiers = []
    for (text_weight, text_clause), matches_tag, matches_author in product(text_cases, (True, False), (True, False)):
        # A post whose text lacks a phrase can only match through its author's name.
        if text_weight or matches_author:
            required, excluded = [*text_clause.clauses, *filters], [*text_clause.excluded]
            (required if matches_tag else excluded).append(in_tags)
            (required if matches_author else excluded).append(in_author)
            weight = text_weight + _TAG_WEIGHT * matches_tag + _AUTHOR_WEIGHT * matches_author
            # The lowest bit of the rank breaks a tie of weights in favour of a match in the text.
            tiers.append(_Tier(2 * weight + bool(text_weight), AndClause(required, excluded)))
    return sorted(tiers, key=lambda tier: -tier.rank)


def _build_profile_tiers(query: str) -> list[_Tier]:
    """Ranks an exact username first, then names with all the words, then names with the last word as a prefix."""
    phrases = parse_phrases(query)
    exact_username = PhraseClause("traits", [encode_trait("username", normalize_text(query).strip().removeprefix("@"))])
    tiers = [_Tier(2, exact_username)]
    if phrases:
        word_clauses = [PhraseClause("name", phrase) for phrase in phrases]
        tiers.append(_Tier(1, AndClause(word_clauses, [exact_username])))
        *leading_words, last_word = phrases[-1]
        # In a script without spaces each character is a token, so the last one of a phrase is not a prefix.
        if len(last_word) > 1 or last_word.isascii() or not leading_words:
            prefix_clauses = [*word_clauses[:-1], PhraseClause("beginnings", [last_word])]
            if leading_words:
                prefix_clauses.append(PhraseClause("name", leading_words))
            tiers.append(_Tier(0, AndClause(prefix_clauses, [exact_username, AndClause(word_clauses)])))
    return tiers


def _apply_cursor(tiers: Iterable[_Tier], key_field: str, cursor: pb.Hit) -> list[_Tier]:
    """Restricts `tiers` to the hits that follow `cursor` in descending order of (rank, id)."""
    if not cursor.id:
        return list(tiers)
    lower_ids = RangeClause(key_field, 0, cursor.id - 1)
    return [
        _Tier(tier.rank, AndClause([tier.clause, lower_ids])) if tier.rank == cursor.rank else tier
        for tier in tiers
        if tier.rank <= cursor.rank
    ]


def _build_filter_clauses(search_filter: pb.SearchFilter) -> list[Clause]:
    traits = {
        "media": search_filter.has_media,
        "links": search_filter.has_links,
        encode_trait("mention", search_filter.mentioned_id): search_filter.mentioned_id,
        encode_trait("channel", search_filter.channel): search_filter.channel,
    }
    clauses: list[Clause] = [PhraseClause("traits", [trait]) for trait, is_requested in traits.items() if is_requested]
    if search_filter.author_id:
        clauses.append(TermSetClause("author_id", [search_filter.author_id]))
    if search_filter.HasField("since"):
        clauses.append(RangeClause("created_us", search_filter.since.ToMicroseconds(), MAX_INT64))
    if search_filter.HasField("until"):
        clauses.append(RangeClause("created_us", -1, search_filter.until.ToMicroseconds() - 1))
    if search_filter.HasField("near"):
        clauses.append(build_bounding_box(search_filter.near))
    return clauses
