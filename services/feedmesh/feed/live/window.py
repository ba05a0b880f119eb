"""The entries that a home feed stream has sent to its client. The resume token is this state, serialized."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from feedmesh.core.errors import ServiceError
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.events.stream_registry import Topic
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.live.subscriptions import HomeStreamRegistry, HomeSubscription
from feedmesh.feed.surfaces.home import decode_refresh_token
from feedmesh.v1.cursors_pb2 import HomeStreamCursor
from feedmesh.visibility.ancestors import iterate_ancestors

# Limits on the sent ids above the watermark, in memory and in a token. An entry whose id is dropped is sent again.
_MAX_SENT_IDS = 1000
_MAX_SENT_IDS_IN_TOKEN = 100


class WindowEntry(NamedTuple):
    """The version of an entry that the client has."""

    post_id: int
    digest: int
    # The ids of the posts and accounts that the entry's content or visibility depends on.
    topics: tuple[Topic, ...]


def build_window_entry(entry: CachedPost, context: FeedContext) -> WindowEntry:
    """Returns the WindowEntry for `entry`, which must have passed the visibility rules."""
    post = (entry.repost_of_id and context.posts[entry.repost_of_id]) or entry
    parts = [post] if post is entry else [entry, post]
    topics = [topic for part in parts for topic in (part.id, part.author_id)]
    topics += _get_ancestor_topics(post, context)
    if post.quote_of_id and (quoted_post := context.posts[post.quote_of_id]):
        topics += quoted_post.id, quoted_post.author_id
        topics += _get_ancestor_topics(quoted_post, context)
        if context.get_quoted_post(post):
            parts.append(quoted_post)
    versions = [
        (part.id, part.version, context.accounts[part.author_id].version, context.can_repost(part)) for part in parts
    ]
    return WindowEntry(post.id, hash(tuple(versions)) & (2**62 - 1), tuple(topics))


def _get_ancestor_topics(post: CachedPost, context: FeedContext) -> set[Topic]:
    """Returns the ids of the posts and accounts that determine the audience of a reply."""
    if not post.parent_id:
        return set()
    return {topic for ancestor in iterate_ancestors(post, context.posts) for topic in (ancestor.id, ancestor.author_id)}


class StreamWindow:
    def __init__(self, registry: HomeStreamRegistry, subscription: HomeSubscription, size: int) -> None:
        self._registry = registry
        self._subscription = subscription
        self._token_scope = f"watch {subscription.viewer_id}"
        self.size = size
        # Every entry up to `watermark` has been sent. `sent_ids` has the sent entries above it.
        self.watermark = 0
        self.sent_ids: set[int] = set()
        # By entry id, the entries above `lower_bound_id`, at most one for each post.
        self.entries: dict[int, WindowEntry] = {}
        self.entry_id_by_post: dict[int, int] = {}
        self.lower_bound_id = 0
        # The XOR of the digests in `entries`.
        self.digest = 0

    def restore_from_token(self, token: str) -> int | None:
        """Returns the digest of the client's entries, or None for a refresh token, which does not list them."""
        try:
            cursor = decode_token(self._token_scope, token, HomeStreamCursor, "resume_token")
        except ServiceError:
            refresh_cursor = decode_refresh_token(self._subscription.viewer_id, token, "resume_token")
            self.watermark = refresh_cursor.watermark
            self.sent_ids.update(refresh_cursor.shown_entry_ids)
            return None
        self.watermark, self.lower_bound_id = cursor.watermark, cursor.window_lower_bound
        self.entries = dict.fromkeys(cursor.window_entry_ids, WindowEntry(post_id=0, digest=0, topics=()))
        self.record_sent_ids([*cursor.window_entry_ids, *cursor.sent_entry_ids])
        return cursor.window_digest

    def build_resume_token(self) -> str:
        cursor = HomeStreamCursor(
            watermark=self.watermark,
            window_lower_bound=self.lower_bound_id,
            window_digest=self.digest,
            window_entry_ids=list(self.entries),
            sent_entry_ids=heapq.nlargest(_MAX_SENT_IDS_IN_TOKEN, self.sent_ids.difference(self.entries)),
        )
        return encode_token(self._token_scope, cursor)

    def is_unsent(self, entry_id: int) -> bool:
        return entry_id > self.watermark and entry_id not in self.sent_ids

    def record_sent_ids(self, entry_ids: Sequence[int]) -> None:
        self.sent_ids.update(entry_id for entry_id in entry_ids if entry_id > self.watermark)
        if len(self.sent_ids) > 2 * _MAX_SENT_IDS:
            self.sent_ids = set(heapq.nlargest(_MAX_SENT_IDS, self.sent_ids))

    def advance_watermark(self, watermark: int) -> None:
        self.watermark = max(self.watermark, watermark)
        self.sent_ids = {entry_id for entry_id in self.sent_ids if entry_id > self.watermark}

    def add_entry(self, entry_id: int, entry: WindowEntry, read_sequence: int) -> None:
        """Adds `entry`. `read_sequence` is the registry's `change_sequence` from before `entry` was read."""
        self.remove_entry(entry_id)
        self.entries[entry_id], self.entry_id_by_post[entry.post_id] = entry, entry_id
        self.digest ^= entry.digest
        self._registry.add_subscription(self._subscription, entry.topics, read_sequence)

    def remove_entry(self, entry_id: int) -> None:
        if entry := self.entries.pop(entry_id, None):
            self.entry_id_by_post.pop(entry.post_id, None)
            self.digest ^= entry.digest
            self._registry.remove_subscription(self._subscription, entry.topics)

    def trim_entries(self, max_count: int) -> None:
        while len(self.entries) > max_count:
            oldest_id = min(self.entries)
            self.lower_bound_id = max(self.lower_bound_id, oldest_id)
            self.remove_entry(oldest_id)
