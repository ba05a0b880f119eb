"""Determines which mentions grant access to a restricted post."""

import re

import regex

from feedmesh.text.entities import Span
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Mention

# Characters after a username that may be the rest of a longer name, as in @Sun-小明, @Sun小明 or @ann.lee.
_NAME_SUFFIX = regex.compile(
    r"(?:[\p{Pd}\p{Pc}\p{Cf}.·・]?[[\p{L}\p{N}\p{Mn}]--\p{Variation_Selector}]){0,30}", regex.V1
)
# Only an explicit mention can bind a name that does not match this pattern.
_USERNAME = re.compile(r"[A-Za-z0-9_]{1,30}")


def get_longest_name(text: str, mention: Span | Mention) -> str:
    """Returns, in lower case, the longest name in `text` that starts with the name of `mention`."""
    suffix = _NAME_SUFFIX.match(text, mention.end)
    return text[mention.start + 1 : suffix.end() if suffix else mention.end].lower()


def is_mention_ambiguous(text: str, mention: Mention) -> bool:
    """Whether the username of `mention` may be only a prefix of a longer name in `text`."""
    end = mention.end
    if text[end : end + 1] in ("", " "):
        return False
    suffix = _NAME_SUFFIX.match(text, end)
    return bool(suffix and suffix.end() > end and _USERNAME.fullmatch(mention.username))


def get_recipient_ids(stored: StoredPost) -> tuple[int, ...]:
    """Returns the account ids that `stored` mentions, except those with only ambiguous, unconfirmed mentions."""
    if not (mentions := stored.post.mentions):
        return ()
    text = stored.post.text
    return tuple(
        [
            mention.user_id
            for mention in mentions
            if not is_mention_ambiguous(text, mention) or mention.user_id in stored.confirmed_mention_ids
        ]
    )
