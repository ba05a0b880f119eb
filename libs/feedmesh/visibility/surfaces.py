"""The visibility rules of individual feeds and lists, composed from the general rules of VisibilityContext.

Each `get_*_exclusion` function returns the first reason that excludes an entry, or None if the feed may show it.
"""

from collections.abc import Container

from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT
from feedmesh.visibility.entities import AccountState, PostState
from feedmesh.visibility.rules import ExclusionReason, VisibilityContext


def get_non_reply_exclusion[P: PostState, A: AccountState](
    context: VisibilityContext[P, A], entry: P
) -> ExclusionReason:
    """Returns the exclusion reason for `entry` in a user feed with `exclude_replies`."""
    return pb.EXCLUSION_MISSING if entry.parent_author_id else context.get_entry_exclusion(entry)


def get_list_feed_exclusion[P: PostState, A: AccountState](
    context: VisibilityContext[P, A], entry: P, member_ids: Container[int]
) -> ExclusionReason:
    if entry.author_id not in member_ids:
        return pb.EXCLUSION_MISSING
    return context.get_entry_exclusion(entry) or context.get_timeline_exclusion(entry, member_ids)


def get_mentions_exclusion[P: PostState, A: AccountState](
    context: VisibilityContext[P, A], post: P, *, direct_only: bool
) -> ExclusionReason:
    """Rechecks that `post` is addressed to the viewer, because the index may have been read before an edit."""
    is_direct, viewer_id = post.visibility == VISIBILITY_DIRECT, context.viewer_id
    is_addressed = (
        is_direct if post.author_id == viewer_id else viewer_id in (*post.mentioned_ids, post.parent_author_id)
    )
    if not is_addressed or (direct_only and not is_direct):
        return pb.EXCLUSION_MISSING
    return context.get_post_exclusion(post) or context.get_mute_exclusion(post)


def get_public_exclusion[P: PostState, A: AccountState](context: VisibilityContext[P, A], post: P) -> ExclusionReason:
    """Returns the exclusion reason for `post` if it is hidden or not public, even if the viewer is its author."""
    if reason := context.get_lookup_exclusion(post):
        return reason
    if post.taken_down:
        return pb.EXCLUSION_TAKEN_DOWN
    if context.accounts[post.author_id].suspended:
        return pb.EXCLUSION_SUSPENDED
    return None if context.can_repost(post) else pb.EXCLUSION_NOT_SHAREABLE


def get_discovery_exclusion[P: PostState, A: AccountState](
    context: VisibilityContext[P, A], post: P
) -> ExclusionReason:
    """Returns the exclusion reason for `post` in trends and recommendations, which require a public, unmuted post."""
    return get_public_exclusion(context, post) or context.get_mute_exclusion(post)


def get_tag_feed_exclusion[P: PostState, A: AccountState](
    context: VisibilityContext[P, A], post: P, tag: str, edited_tags: Container[str] | None
) -> ExclusionReason:
    """Returns the exclusion reason for `post` in the feed of the normalised `tag`.

    `edited_tags` contains the post's current tags, or is None if the post is unedited.
    """
    is_tag_removed = edited_tags is not None and tag not in edited_tags
    return get_discovery_exclusion(context, post) or (pb.EXCLUSION_MISSING if is_tag_removed else None)


def get_search_exclusion[P: PostState, A: AccountState](
    context: VisibilityContext[P, A], post: P, *, is_hit_current: bool, has_author_filter: bool
) -> ExclusionReason:
    """Returns the exclusion reason for the search hit `post`. With `has_author_filter`, mutes do not apply.

    The index is updated asynchronously, so `is_hit_current` specifies whether the hit matched the current
    revision.
    """
    if not is_hit_current:
        return pb.EXCLUSION_MISSING
    return get_public_exclusion(context, post) if has_author_filter else get_discovery_exclusion(context, post)


def get_recommendation_exclusion[P: PostState, A: AccountState](
    context: VisibilityContext[P, A], post: P
) -> ExclusionReason:
    """Returns the exclusion reason for `post` as a recommendation. Home timeline posts are excluded as duplicates."""
    if reason := get_discovery_exclusion(context, post):
        return reason
    return None if context.get_home_exclusion(post) else pb.EXCLUSION_MISSING


def may_have_visible_descendants[P: PostState, A: AccountState](context: VisibilityContext[P, A], post_id: int) -> bool:
    """Returns False if the viewer is anonymous and outside the audience of `post_id`.

    A viewer outside that audience can see only their own replies, and an anonymous viewer has none.
    """
    if context.viewer_id or (post := context.posts[post_id]) is None:
        return True
    author, relationship = context.accounts[post.author_id], context.relationships[post.author_id]
    return context.get_ancestry(post).append_post(post, author, context.viewer_id, relationship).includes_viewer


def is_account_listable[P: PostState, A: AccountState](context: VisibilityContext[P, A], user_id: int) -> bool:
    """Whether the account exists and may appear in search results and follow lists."""
    return user_id in context.accounts and not context.get_account_exclusion(user_id)


def is_activity_listable[P: PostState, A: AccountState](context: VisibilityContext[P, A], user_id: int) -> bool:
    """Whether the account exists and may appear among a post's likers and reposters."""
    return user_id in context.accounts and not context.get_activity_exclusion(user_id)


def is_account_suggestible[P: PostState, A: AccountState](context: VisibilityContext[P, A], user_id: int) -> bool:
    relationship = context.relationships[user_id]
    if relationship.following or relationship.requested:
        return False
    return is_account_listable(context, user_id) and not context.is_muted(user_id)


def is_suggestion_path_visible[P: PostState, A: AccountState](context: VisibilityContext[P, A], via_id: int) -> bool:
    """Whether the account `via_id`, which follows a suggested account, may count as a reason for the suggestion."""
    return (
        is_account_listable(context, via_id)
        and not context.is_muted(via_id)
        and context.relationships[via_id].following
    )


def is_profile_redacted[P: PostState, A: AccountState](context: VisibilityContext[P, A], user_id: int) -> bool:
    """Whether the profile of `user_id` is reduced to its id and username: it is suspended and is not the viewer's."""
    return context.accounts[user_id].suspended and user_id != context.viewer_id
