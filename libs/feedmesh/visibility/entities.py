"""The fields of posts and accounts that the visibility rules read."""

import math
import time
from collections.abc import Collection, Mapping
from typing import Any

from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC, Profile
from feedmesh.visibility.mentions import get_recipient_ids


class PostState:
    """The fields of a post or repost, copied from its protobuf message because attribute access is faster."""

    __slots__ = (
        "ancestor_ids",
        "author_id",
        "author_was_private",
        "deleted",
        "expires_at",
        "has_unknown_audience",
        "id",
        "inherits_audience",
        "list_id",
        "mentioned_ids",
        "parent_author_id",
        "parent_id",
        "quote_of_id",
        "quote_policy",
        "recipient_ids",
        "reply_policy",
        "repost_of_id",
        "root_id",
        "taken_down",
        "version",
        "visibility",
    )

    def __init__(self, stored: StoredPost) -> None:
        post = stored.post
        self.id = post.id
        self.version = stored.version
        self.author_id = post.author_id
        # Used only if the author's account is deleted; otherwise `AccountState.private` applies.
        self.author_was_private = stored.derived.author_private
        self.deleted = stored.deleted
        # The Unix time from which the post is treated as deleted, even if the deletion task has not processed it yet.
        self.expires_at = post.expires_at.ToNanoseconds() / 1e9 if post.HasField("expires_at") else math.inf
        self.taken_down = post.taken_down
        # A deleted post has no visibility if its import specified none, or if storage format 1 purged its mentions or
        # list id.
        self.has_unknown_audience = stored.deleted and not post.visibility
        self.visibility = VISIBILITY_PUBLIC if self.has_unknown_audience else post.visibility
        self.list_id = post.list_id
        self.mentioned_ids = tuple([mention.user_id for mention in post.mentions])
        # The ids of the mentioned accounts that have access to the post regardless of `visibility`.
        self.recipient_ids = get_recipient_ids(stored) if self.mentioned_ids else ()
        self.parent_author_id = stored.parent_author_id
        self.parent_id = post.reply_to_id
        self.ancestor_ids: tuple[int, ...] = ()
        self.root_id, self.inherits_audience = 0, False
        if self.parent_id:
            self.ancestor_ids = tuple(stored.ancestor_ids)
            self.root_id, self.inherits_audience = post.root_id, post.inherits_audience
        self.quote_of_id = post.quote_of_id
        self.repost_of_id = stored.repost_of_id
        self.reply_policy = post.reply_policy
        self.quote_policy = post.quote_policy


def is_deleted_or_expired(stored: StoredPost) -> bool:
    post = stored.post
    return stored.deleted or (post.HasField("expires_at") and post.expires_at.ToNanoseconds() <= time.time_ns())


class AccountState:
    __slots__ = ("deleted", "private", "suspended", "version")

    def __init__(self, profile: Profile) -> None:
        self.deleted = False
        self.private = profile.private
        self.suspended = profile.suspended
        self.version = profile.version


_DELETED_ACCOUNT: Any = AccountState(Profile(private=True, suspended=True))
_DELETED_ACCOUNT.deleted = True


class LoadedAccounts[A: AccountState](dict[int, A]):
    """Accounts by id. A requested id that has no account maps to a deleted account, and any other raises KeyError."""

    def __init__(self, accounts: Mapping[int, A], requested_ids: Collection[int]) -> None:
        """`requested_ids` is held by reference, so the caller may add to it."""
        super().__init__(accounts)
        self._requested_ids = requested_ids

    def __missing__(self, user_id: int) -> Any:
        if user_id not in self._requested_ids:
            raise KeyError(user_id)
        return _DELETED_ACCOUNT
