"""The rule that decides whether a viewer may see a notification."""

from collections.abc import Container
from typing import NamedTuple

from feedmesh.v1 import notification_pb2 as pb
from feedmesh.visibility.entities import AccountState, PostState
from feedmesh.visibility.rules import VisibilityContext


class NotificationAction(NamedTuple):
    """An action that notifies `viewer_id`. The fields are in the order of the notification table's primary key."""

    viewer_id: int
    kind: int
    # The id of the subject post; 0 for a follow or a follow request.
    post_id: int
    actor_id: int


def is_notification_visible(
    context: VisibilityContext[PostState, AccountState],
    action: NotificationAction,
    active_reactions: Container[NotificationAction],
) -> bool:
    """Whether `action` is still in effect, and the viewer may see its actor and its post.

    `active_reactions` contains the likes and reposts that have not been undone.
    """
    actor_id = action.actor_id
    if context.get_account_exclusion(actor_id) or context.is_muted(actor_id):
        return False
    if not action.post_id:
        relationship = context.relationships[actor_id]
        return relationship.followed_by if action.kind == pb.NOTIFICATION_KIND_FOLLOW else relationship.requested_by
    if not is_subject_visible(context, action.kind, action.post_id):
        return False
    match action.kind:
        case pb.NOTIFICATION_KIND_LIKE | pb.NOTIFICATION_KIND_REPOST:
            return action in active_reactions and not context.get_activity_exclusion(actor_id)
        case pb.NOTIFICATION_KIND_MENTION:
            post = context.posts[action.post_id]
            return post is not None and action.viewer_id in post.mentioned_ids
    return True


def is_subject_visible(context: VisibilityContext[PostState, AccountState], kind: int, post_id: int) -> bool:
    """Whether the viewer may see notifications of `kind` about `post_id`, independently of their actor."""
    if not post_id:
        return True
    post = context.get_visible_post(post_id)
    return post is not None and (kind != pb.NOTIFICATION_KIND_REPOST or context.can_repost(post))
