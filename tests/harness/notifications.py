"""Helpers that list and count an account's notifications, and mark them as read."""

from feedmesh.v1 import notification_pb2 as pb


def get_kind_name(group):
    return pb.NotificationKind.Name(group.kind).removeprefix("NOTIFICATION_KIND_")


def summarize_group(group):
    return get_kind_name(group), group.post_id, [actor.user_id for actor in group.actors]


async def list_groups(deployment, viewer, **fields):
    return await deployment.fetch_all(pb.ListNotificationsRequest(viewer_id=viewer.id, **fields), "groups")


async def list_group_summaries(deployment, viewer, **fields):
    """Returns (kind name, post id, actor ids) for every notification group of `viewer`, across all pages."""
    return [summarize_group(group) for group in await list_groups(deployment, viewer, **fields)]


async def get_unread_count(deployment, viewer):
    response = await deployment.call(pb.GetUnreadNotificationCountRequest(viewer_id=viewer.id))
    assert not response.capped
    return response.count


async def mark_read(deployment, viewer, notification_id=2**63 - 1):
    await deployment.call(pb.MarkNotificationsReadRequest(viewer_id=viewer.id, notification_id=notification_id))
