"""The audience of a post, and the restrictions that ancestors impose on a reply."""

from typing import NamedTuple

from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC
from feedmesh.visibility.entities import AccountState, PostState
from feedmesh.visibility.relationships import RelationshipState


class Ancestry(NamedTuple):
    """The combined restrictions of a chain of ancestors, for one viewer. The default is the empty chain."""

    depth: int = 0
    is_open: bool = True
    includes_viewer: bool = True
    # Whether an ancestor is missing or has an unknown audience or a deleted author, which prevents audience
    # inheritance.
    is_incomplete: bool = False
    # Whether there is a block between the viewer and an ancestor's author.
    has_block: bool = False
    root_author_id: int = 0
    # The id of the nearest ancestor author who is not the author of the chain's last post; 0 if there is none.
    other_author_id: int = 0
    # Whether an ancestor's unknown audience may exclude the viewer, who must then be a participant of a visible reply.
    requires_participation: bool = False

    def append_post(
        self, post: PostState, author: AccountState, viewer_id: int, relationship: RelationshipState
    ) -> Ancestry:
        """Returns the ancestry of a reply to `post`. `relationship` is the viewer's relationship to `author`."""
        is_included = _is_in_ancestor_audience(post, author, viewer_id, relationship)
        return Ancestry(
            self.depth + 1,
            self.is_open and _is_unrestricted(post, author),
            (is_included or post.has_unknown_audience) and self.admits_viewer(post, viewer_id),
            self.is_incomplete or author.deleted or post.has_unknown_audience,
            self.has_block or ((relationship.blocking or relationship.blocked_by) and not author.deleted),
            self.root_author_id if post.parent_id else post.author_id,
            self.other_author_id if post.parent_author_id == post.author_id else post.parent_author_id,
            self.requires_participation or (post.has_unknown_audience and not is_included),
        )

    def admits_viewer(self, reply: PostState, viewer_id: int) -> bool:
        """Whether this ancestry of `reply` allows the viewer to see it."""
        if self.requires_participation or (self.is_incomplete and reply.inherits_audience):
            return self.includes_viewer and _is_participant(reply, viewer_id)
        return self.includes_viewer


EMPTY_ANCESTRY = Ancestry()
INCOMPLETE_ANCESTRY = Ancestry(is_incomplete=True)


def matches_visibility(post: PostState, relationship: RelationshipState) -> bool:
    """Whether the visibility of `post` includes a viewer whose relationship to its author is `relationship`."""
    if post.inherits_audience:
        return True
    match post.visibility:
        case resources.VISIBILITY_FOLLOWERS:
            return relationship.following
        case resources.VISIBILITY_MUTUALS:
            return relationship.following and relationship.followed_by
        case resources.VISIBILITY_LISTED:
            return post.list_id in relationship.list_ids
    return post.visibility == VISIBILITY_PUBLIC


def _is_unrestricted(post: PostState, author: AccountState) -> bool:
    return post.visibility == VISIBILITY_PUBLIC and not (post.author_was_private if author.deleted else author.private)


def _is_participant(post: PostState, viewer_id: int) -> bool:
    return bool(viewer_id) and (viewer_id in (post.author_id, post.parent_author_id) or viewer_id in post.recipient_ids)


def _is_in_ancestor_audience(
    post: PostState, author: AccountState, viewer_id: int, relationship: RelationshipState
) -> bool:
    """Whether the ancestor `post` includes `viewer_id` in its audience, ignoring deletion, expiry, takedown and
    suspension.
    """
    if post.author_id == viewer_id or _is_unrestricted(post, author):
        return True
    if author.deleted:
        return _is_participant(post, viewer_id)
    if post.inherits_audience and not author.private:
        return True
    if relationship.blocking or relationship.blocked_by:
        return False
    if _is_participant(post, viewer_id):
        return True
    return (relationship.following or not author.private) and matches_visibility(post, relationship)
