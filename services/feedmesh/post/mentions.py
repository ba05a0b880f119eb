"""Binds the names in a text to accounts. A mention grants access, so an ambiguous name stays unbound."""

import re
from collections.abc import Collection, Mapping, Sequence

from feedmesh.core.errors import InvalidFieldError
from feedmesh.text.entities import Span, extract_entities
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC, VISIBILITY_UNSPECIFIED, Post
from feedmesh.visibility.mentions import get_longest_name, is_mention_ambiguous

_UNRESTRICTED_VISIBILITIES = (VISIBILITY_UNSPECIFIED, VISIBILITY_PUBLIC)


def find_retained_names(text: str, previous: Post) -> set[str]:
    """Returns the names bound in `previous` that `text` has not embedded in a longer name or an address."""

    def find_adjacent_characters(name: str, source: str) -> set[tuple[str, str]]:
        return set(re.findall(rf"(\w?)[@＠]{re.escape(name)}(?=(\w?))", source))

    return {
        name
        for name in {mention.username for mention in previous.mentions}
        if find_adjacent_characters(name, text) <= {("", ""), *find_adjacent_characters(name, previous.text)}
    }


def bind_mentions(
    post: Post,
    spans: Sequence[Span],
    explicit_ids: Mapping[str, int],
    ids_by_username: Mapping[str, int],
    previous: Post | None,
    *,
    is_private: bool,
) -> dict[str, int]:
    """Returns the account id of each name in `spans` that is a mention.

    `explicit_ids` always apply. An edit keeps the bindings of `previous`, and looks up only the names that it adds.
    In a restricted post, a name that may be the prefix of a longer one is bound only through `explicit_ids`.
    """
    if not (spans or explicit_ids):
        return {}
    explicit_ids_by_name = {name.lower(): user_id for name, user_id in explicit_ids.items()}
    # The value is 0 for a name that was plain text in the previous revision.
    previous_ids: dict[str, int] = {}
    confirmed_names: set[str] = set()
    if previous is not None:
        previous_ids = {span.value.lower(): 0 for span in extract_entities(previous.text).mentions}
        previous_ids |= {mention.username.lower(): mention.user_id for mention in previous.mentions}
        if previous.visibility != VISIBILITY_PUBLIC or post.visibility == VISIBILITY_PUBLIC:
            confirmed_names = {get_longest_name(previous.text, mention) for mention in previous.mentions}
    is_restricted = is_private or post.visibility not in _UNRESTRICTED_VISIBILITIES

    user_ids = {}
    for span in spans:
        name = span.value.lower()
        user_id = explicit_ids_by_name.get(name, 0)
        if not user_id and (not is_restricted or get_longest_name(post.text, span) in (name, *confirmed_names)):
            user_id = previous_ids.get(name, ids_by_username.get(name, 0))
        if user_id:
            user_ids[span.value] = user_id
    if absent_names := explicit_ids_by_name.keys() - {name.lower() for name in user_ids}:
        raise InvalidFieldError("mentions", f"names @{min(absent_names)}, which is not in the text")
    return user_ids


def update_confirmed_mentions(
    stored: StoredPost, explicit_ids: Collection[int], previous: StoredPost | None = None
) -> None:
    """Confirms each ambiguous mention that is in `explicit_ids`, or that `previous` confirms with the same name."""
    if not (explicit_ids or (previous and previous.confirmed_mention_ids)):
        return
    confirmed_names = set()
    if previous is not None:
        confirmed_names = {
            (mention.user_id, get_longest_name(previous.post.text, mention))
            for mention in previous.post.mentions
            if mention.user_id in previous.confirmed_mention_ids
        }
    text = stored.post.text
    stored.confirmed_mention_ids[:] = sorted(
        {
            mention.user_id
            for mention in stored.post.mentions
            if is_mention_ambiguous(text, mention)
            and (
                mention.user_id in explicit_ids or (mention.user_id, get_longest_name(text, mention)) in confirmed_names
            )
        }
    )
