"""The general visibility rules. Each `get_*_exclusion` method returns the first reason that applies, or None."""

from collections.abc import Container, Mapping
from typing import Protocol

from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC
from feedmesh.visibility.ancestors import MAX_THREAD_DEPTH, iterate_ancestors
from feedmesh.visibility.audience import EMPTY_ANCESTRY, INCOMPLETE_ANCESTRY, Ancestry, matches_visibility
from feedmesh.visibility.entities import AccountState, PostState
from feedmesh.visibility.relationships import RelationshipState

type ExclusionReason = pb.Exclusion.ValueType | None


class Controls[P: PostState](Protocol):
    """A viewer's followed tags and keyword filters."""

    def has_followed_tag(self, post: P) -> bool: ...

    def matches_keyword_filter(self, post: P, now: float) -> bool: ...


class VisibilityContext[P: PostState, A: AccountState]:
    """The loaded entities for one viewer at time `now`. A rule raises KeyError if it reads an unloaded entity."""

    __slots__ = ("_ancestries", "accounts", "controls", "now", "posts", "relationships", "viewer_id")

    def __init__(
        self,
        viewer_id: int,
        posts: Mapping[int, P | None],
        accounts: Mapping[int, A],
        relationships: Mapping[int, RelationshipState],
        now: float,
        controls: Controls[P] | None = None,
    ) -> None:
        self.viewer_id = viewer_id
        # A post that does not exist maps to None.
        self.posts = posts
        self.accounts = accounts
        self.relationships = relationships
        self.now = now
        self.controls = controls
        # Maps a post id to the ancestry of that post's replies.
        self._ancestries: dict[int, Ancestry] = {}

    def get_post_exclusion(self, post: PostState) -> ExclusionReason:
        """Returns the reason to deny the viewer access to `post`, or None. Every surface's rule includes this check."""
        if post.deleted or post.expires_at <= self.now:
            return pb.EXCLUSION_DELETED
        viewer_id, author, relationship = (
            self.viewer_id,
            self.accounts[post.author_id],
            self.relationships[post.author_id],
        )
        if author.deleted:
            return pb.EXCLUSION_DELETED
        if post.author_id == viewer_id:
            return None
        if relationship.blocking or relationship.blocked_by:
            return pb.EXCLUSION_BLOCKED
        if post.taken_down:
            return pb.EXCLUSION_TAKEN_DOWN
        if author.suspended:
            return pb.EXCLUSION_SUSPENDED
        if post.parent_id and not self.get_ancestry(post).admits_viewer(post, viewer_id):
            return pb.EXCLUSION_AUDIENCE
        if viewer_id and (viewer_id in post.recipient_ids or viewer_id == post.parent_author_id):
            return None
        if author.private and not relationship.following:
            return pb.EXCLUSION_PRIVATE_ACCOUNT
        if post.visibility == VISIBILITY_PUBLIC or matches_visibility(post, relationship):
            return None
        return pb.EXCLUSION_AUDIENCE

    def get_lookup_exclusion(self, post: PostState) -> ExclusionReason:
        """Returns the exclusion reason for `post` when it is requested by id, and EXCLUSION_MISSING for a repost."""
        return pb.EXCLUSION_MISSING if post.repost_of_id else self.get_post_exclusion(post)

    def get_visible_post(self, post_id: int) -> P | None:
        post = self.posts[post_id]
        return None if post is None or self.get_lookup_exclusion(post) else post

    def get_entry_exclusion(self, entry: PostState) -> ExclusionReason:
        """Returns the exclusion reason for `entry`. The target of a repost must also be visible and pass
        `can_repost`.
        """
        reason = self.get_post_exclusion(entry)
        if reason or not entry.repost_of_id:
            return reason
        post = self.posts[entry.repost_of_id]
        if post is None or post.repost_of_id:
            return pb.EXCLUSION_MISSING
        return self.get_post_exclusion(post) or (None if self.can_repost(post) else pb.EXCLUSION_NOT_SHAREABLE)

    def get_home_exclusion(self, entry: P) -> ExclusionReason:
        # This runs for every entry of a home page, so it skips the calls that apply only to reposts and replies.
        if reason := self.get_entry_exclusion(entry) if entry.repost_of_id else self.get_post_exclusion(entry):
            return reason
        if (
            self.relationships[entry.author_id].following
            or entry.author_id == self.viewer_id
            or self.has_followed_tag(entry)
        ):
            if entry.repost_of_id or entry.parent_author_id:
                return self.get_timeline_exclusion(entry)
            return self.get_mute_exclusion(entry)
        return pb.EXCLUSION_NOT_FOLLOWED

    def has_followed_tag(self, post: P) -> bool:
        return self.controls is not None and self.controls.has_followed_tag(post) and self.can_repost(post)

    def get_timeline_exclusion(self, entry: P, member_ids: Container[int] | None = None) -> ExclusionReason:
        """Excludes muted entries, hidden reposts and replies to accounts that the viewer has muted or does not
        follow.

        If `member_ids` is not None, it replaces the set of followed accounts.
        """
        if reason := self.get_mute_exclusion(entry):
            return reason
        if entry.repost_of_id:
            if self.relationships[entry.author_id].hiding_reposts:
                return pb.EXCLUSION_REPOSTS_HIDDEN
            post = self.posts[entry.repost_of_id]
            return self.get_mute_exclusion(post) if post else None
        parent_author_id = entry.parent_author_id
        if parent_author_id == entry.author_id:
            parent_author_id = self.get_ancestry(entry).other_author_id
        if not parent_author_id or self.viewer_id in (entry.author_id, parent_author_id):
            return None
        is_followed = (
            self.relationships[parent_author_id].following if member_ids is None else parent_author_id in member_ids
        )
        return None if is_followed and not self.is_muted(parent_author_id) else pb.EXCLUSION_REPLY_TO_STRANGER

    def get_mute_exclusion(self, post: P) -> ExclusionReason:
        """Excludes a post whose author is muted or that matches one of the viewer's keyword filters."""
        if self.relationships[post.author_id].muted_until > self.now:
            return pb.EXCLUSION_MUTED
        if self.controls and post.author_id != self.viewer_id and self.controls.matches_keyword_filter(post, self.now):
            return pb.EXCLUSION_KEYWORD
        return None

    def get_quoted_post(self, post: PostState) -> P | None:
        """Returns the post that `post` quotes, or None if that is hidden, muted or filtered."""
        quoted = self.get_visible_post(post.quote_of_id)
        return None if quoted is None or self.get_mute_exclusion(quoted) else quoted

    def get_account_exclusion(self, user_id: int) -> ExclusionReason:
        """Returns the reason to exclude `user_id` from a list of accounts, or None."""
        account, relationship = self.accounts[user_id], self.relationships[user_id]
        if account.deleted:
            return pb.EXCLUSION_DELETED
        if user_id == self.viewer_id:
            return None
        if relationship.blocking or relationship.blocked_by:
            return pb.EXCLUSION_BLOCKED
        return pb.EXCLUSION_SUSPENDED if account.suspended else None

    def get_activity_exclusion(self, user_id: int) -> ExclusionReason:
        """Returns the reason to hide the follows, likes and reposts of `user_id` from the viewer, or None."""
        is_private = (
            self.accounts[user_id].private and not self.relationships[user_id].following and user_id != self.viewer_id
        )
        return self.get_account_exclusion(user_id) or (pb.EXCLUSION_PRIVATE_ACCOUNT if is_private else None)

    def has_block(self, user_id: int) -> bool:
        """Whether there is a block between the viewer and `user_id`, in either direction."""
        relationship = self.relationships[user_id]
        return relationship.blocking or relationship.blocked_by

    def is_muted(self, user_id: int) -> bool:
        return self.relationships[user_id].muted_until > self.now

    # The following permission checks assume that `post` is visible to the viewer.

    def can_repost(self, post: PostState) -> bool:
        """Whether `post` and all its ancestors are PUBLIC posts of accounts that are not private."""
        if post.visibility != VISIBILITY_PUBLIC or self.accounts[post.author_id].private:
            return False
        return not post.parent_id or self.get_ancestry(post).is_open

    def can_quote(self, post: PostState) -> bool:
        return self.matches_quote_policy(post) and self.can_repost(post)

    def matches_quote_policy(self, post: PostState) -> bool:
        return post.quote_policy != resources.QUOTE_POLICY_DENY or post.author_id == self.viewer_id

    def can_reply(self, post: PostState) -> bool:
        if post.parent_id and (self.is_blocked_in_thread(post) or self.is_at_depth_limit(post)):
            return False
        return post.reply_policy == resources.REPLY_POLICY_EVERYONE or self.matches_reply_policy(post)

    def matches_reply_policy(self, post: PostState) -> bool:
        policy = post.reply_policy
        if policy == resources.REPLY_POLICY_EVERYONE or post.author_id == self.viewer_id:
            return True
        if policy == resources.REPLY_POLICY_FOLLOWERS:
            return self.relationships[post.author_id].following
        return policy == resources.REPLY_POLICY_MENTIONED and self.viewer_id in post.mentioned_ids

    def is_blocked_in_thread(self, post: PostState) -> bool:
        """Whether a block with the author of an ancestor prevents a reply to `post`. The root's author is exempt."""
        ancestry = self.get_ancestry(post)
        return ancestry.has_block and ancestry.root_author_id != self.viewer_id

    def is_at_depth_limit(self, post: PostState) -> bool:
        return self.get_ancestry(post).depth >= MAX_THREAD_DEPTH

    def get_ancestry(self, post: PostState) -> Ancestry:
        """Returns the Ancestry of `post`. Results are memoized, so a shared ancestor is evaluated once per context."""
        if not post.parent_id:
            return EMPTY_ANCESTRY
        if memoized := self._ancestries.get(post.parent_id):
            return memoized
        ancestry = INCOMPLETE_ANCESTRY
        ancestors: list[P] = []
        for ancestor in iterate_ancestors(post, self.posts):
            memoized = self._ancestries.get(ancestor.id)
            if memoized and memoized.depth + len(ancestors) <= MAX_THREAD_DEPTH:
                ancestry = memoized
                break
            ancestors.append(ancestor)
        is_truncated = len(ancestors) > MAX_THREAD_DEPTH
        if ancestors and not ancestors[-1].parent_id and not is_truncated:
            ancestry = EMPTY_ANCESTRY
        for ancestor in reversed(ancestors):
            author_id = ancestor.author_id
            ancestry = ancestry.append_post(
                ancestor, self.accounts[author_id], self.viewer_id, self.relationships[author_id]
            )
            if not is_truncated or ancestor.id == post.parent_id:
                self._ancestries[ancestor.id] = ancestry
        return ancestry
