"""Builds the PostChange of an event from a stored post."""

from feedmesh.v1.events_pb2 import PostChange, PostChangeKind
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.post_state_pb2 import DerivedPostState
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC


def build_post_change(stored: StoredPost, kind: PostChangeKind.ValueType) -> PostChange:
    post, state = stored.post, get_derived_state(stored)
    return PostChange(
        id=post.id,
        author_id=post.author_id,
        version=stored.version,
        kind=kind,
        public=state.public,
        counted=state.counted,
        reply_to_id=post.reply_to_id,
        quote_of_id=post.quote_of_id,
        repost_of_id=stored.repost_of_id,
        untagged=not post.hashtags,
    )


def get_derived_state(stored: StoredPost) -> DerivedPostState:
    """Returns `stored.derived` or, if it is unset, the state that the post's existing counters and events reflect."""
    if stored.HasField("derived"):
        return stored.derived
    public = not stored.deleted and stored.post.visibility == VISIBILITY_PUBLIC
    return DerivedPostState(
        public=public,
        counted=public and bool(stored.repost_of_id or stored.post.reply_to_id),
        counted_in_profile=public and not stored.repost_of_id,
    )


def is_post_public(stored: StoredPost) -> bool:
    """Whether `stored` is PUBLIC, not deleted and has no restricted ancestor. It ignores takedown and author state."""
    return not (stored.deleted or stored.derived.ancestor_restricted) and stored.post.visibility == VISIBILITY_PUBLIC
