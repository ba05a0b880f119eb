"""Cached entities. Each has the fields that the visibility rules read, and its part of a FeedItem in wire format.

Concatenating serialized protobuf messages merges them, so a FeedItem is assembled from these parts without parsing.
"""

from feedmesh.text.entities import normalize_tag
from feedmesh.text.words import join_post_words
from feedmesh.v1.feed_pb2 import FeedItem
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Counters, Post, Profile
from feedmesh.visibility.entities import AccountState, PostState
from feedmesh.visibility.rules import VisibilityContext


class CachedPost(PostState):
    __slots__ = ("_tags", "_words", "entry_wire", "poll_option_count", "revision", "wire")

    def __init__(self, stored: StoredPost) -> None:
        super().__init__(stored)
        self.revision = stored.revision
        self.poll_option_count = len(stored.post.poll.options)
        self.entry_wire = FeedItem(entry_id=self.id).SerializeToString()
        self.wire = b"" if self.deleted or self.repost_of_id else FeedItem(post=stored.post).SerializeToString()
        self._tags: tuple[str, ...] | None = None
        self._words: str | None = None

    def parse_post(self) -> Post:
        return FeedItem.FromString(self.wire).post

    def get_tags(self) -> tuple[str, ...]:
        """Returns the normalized hashtags."""
        if self._tags is None:
            self._tags = tuple(normalize_tag(hashtag.tag) for hashtag in self.parse_post().hashtags)
        return self._tags

    def get_words(self) -> str:
        """Returns the text that keyword filters match, with a space before and after every word."""
        if self._words is None:
            self._words = join_post_words(self.parse_post())
        return self._words


class CachedAccount(AccountState):
    __slots__ = ("reposter_wire", "wire")

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.wire = FeedItem(author=profile).SerializeToString()
        self.reposter_wire = FeedItem(reposted_by=profile).SerializeToString()

    def parse_profile(self) -> Profile:
        return FeedItem.FromString(self.wire).author


class CachedCounters:
    __slots__ = ("version", "wire")

    def __init__(self, version: int, counters: Counters) -> None:
        self.version = version
        self.wire = FeedItem(counters=counters).SerializeToString()

    def parse_counters(self) -> Counters:
        return FeedItem.FromString(self.wire).counters


FeedContext = VisibilityContext[CachedPost, CachedAccount]
