"""Records notifications from live events.

Each read checks whether an action is still in effect and visible, so events may arrive in any order.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import batched

from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import notification_pb2 as pb
from feedmesh.v1.events_pb2 import MARK_KIND_LIKE, POST_CHANGE_KIND_CREATED, Event, MarkChange, PostChange
from feedmesh.v1.post_pb2 import LoadPostsRequest
from feedmesh.visibility.notifications import NotificationAction

_POSTS_PER_CALL = 1000


def count_changes(event: Event) -> int:
    return len(event.posts) + len(event.marks) + len(event.edges)


class NotificationEventHandler:
    def __init__(self, store: NotificationStore, mesh: Mesh) -> None:
        self._store = store
        self._mesh = mesh

    async def handle_events(self, events: Sequence[Event]) -> None:
        author_ids = await self._load_author_ids(events)
        added_event_ids: dict[NotificationAction, list[int]] = {}
        removal_event_ids: dict[NotificationAction, int] = {}
        for event in sorted(events, key=lambda event: event.id):
            for action in _extract_actions(event, author_ids):
                if action.viewer_id not in (0, action.actor_id):
                    added_event_ids.setdefault(action, []).append(event.id)
            for edge in event.edges:
                if edge.removed_follower:
                    action = NotificationAction(edge.user_id, pb.NOTIFICATION_KIND_FOLLOW, 0, edge.target_id)
                    added_event_ids.pop(action, None)
                    removal_event_ids[action] = event.id
        if removal_event_ids:
            await self._store.delete_notifications(removal_event_ids)
        if added_event_ids:
            await self._store.add_notifications(added_event_ids)

    async def _load_author_ids(self, events: Sequence[Event]) -> dict[int, int]:
        """Returns the author id by post id, for the posts that `events` like, repost, reply to or quote."""
        changes = [change for event in events for change in event.posts]
        author_ids = {change.id: change.author_id for change in changes}
        post_ids = {like.post_id for event in events for like in _get_new_likes(event)}
        for change in filter(_is_notifying_change, changes):
            post_ids.update((change.repost_of_id, change.reply_to_id, change.quote_of_id))
        for batch_ids in batched(sorted(post_ids.difference(author_ids, [0])), _POSTS_PER_CALL, strict=False):
            for stored_post in (await self._mesh.call(LoadPostsRequest(ids=batch_ids))).posts:
                author_ids[stored_post.post.id] = stored_post.post.author_id
        return author_ids


def _get_new_likes(event: Event) -> list[MarkChange]:
    return [reaction for reaction in event.marks if reaction.kind == MARK_KIND_LIKE and reaction.set]


def _is_notifying_change(change: PostChange) -> bool:
    return change.kind == POST_CHANGE_KIND_CREATED or bool(change.newly_mentioned_ids)


def _extract_actions(event: Event, author_ids: Mapping[int, int]) -> Iterator[NotificationAction]:
    """Yields the notification actions in `event`. An action's `viewer_id` is 0 if there is no account to notify."""
    for like in _get_new_likes(event):
        yield NotificationAction(author_ids.get(like.post_id, 0), pb.NOTIFICATION_KIND_LIKE, like.post_id, like.user_id)
    for edge in event.edges:
        if edge.followed or edge.requested:
            kind = pb.NOTIFICATION_KIND_FOLLOW if edge.followed else pb.NOTIFICATION_KIND_FOLLOW_REQUEST
            yield NotificationAction(edge.target_id, kind, 0, edge.user_id)
    for change in filter(_is_notifying_change, event.posts):
        actor_id = change.author_id
        if reposted_id := change.repost_of_id:
            yield NotificationAction(author_ids.get(reposted_id, 0), pb.NOTIFICATION_KIND_REPOST, reposted_id, actor_id)
            continue
        # A post notifies an account once: REPLY takes precedence over QUOTE, and QUOTE over MENTION.
        kind_by_viewer = dict.fromkeys(change.newly_mentioned_ids, pb.NOTIFICATION_KIND_MENTION)
        kind_by_viewer[author_ids.get(change.quote_of_id, 0)] = pb.NOTIFICATION_KIND_QUOTE
        kind_by_viewer[author_ids.get(change.reply_to_id, 0)] = pb.NOTIFICATION_KIND_REPLY
        for viewer_id, kind in kind_by_viewer.items():
            if change.kind == POST_CHANGE_KIND_CREATED or kind == pb.NOTIFICATION_KIND_MENTION:
                yield NotificationAction(viewer_id, kind, change.id, actor_id)
