"""Compares notifications with the model. Actions before the last `settle` must be listed; later ones may be."""

from feedmesh.v1 import notification_pb2 as pb


async def compare_list(deployment, model, viewer, page_size):
    """Compares the notification list of `viewer` with the model, and returns the set of listed kinds."""
    groups = await deployment.fetch_all(pb.ListNotificationsRequest(viewer_id=viewer, page_size=page_size), "groups")
    expected = {
        (kind, post.id if post else 0): (post, notifications)
        for (kind, post), notifications in model.get_notifications(viewer).items()
    }
    keys = [(pb.NotificationKind.Name(g.kind).removeprefix("NOTIFICATION_KIND_"), g.post_id) for g in groups]
    required_keys = {key for key, (_, notifications) in expected.items() if any(map(model.is_delivered, notifications))}
    context = f"{viewer} is notified of {keys}, and the model has {expected}"
    assert len(set(keys)) == len(keys), f"a notification is repeated: {context}"
    assert set(keys) <= expected.keys(), f"a notification should be hidden: {context}"
    assert required_keys <= set(keys), f"a notification is missing: {context}"
    periods = [_check_group(model, group, *expected[key]) for key, group in zip(keys, groups, strict=True)]
    for order in (periods, [group.notification_id for group in groups]):
        assert order == sorted(order, reverse=True), f"notifications are out of order: {context}"
    return {kind for kind, _ in keys}


async def compare_count(deployment, model, viewer):
    groups = model.get_notifications(viewer).values()
    count = (await deployment.call(pb.GetUnreadNotificationCountRequest(viewer_id=viewer))).count
    min_count, max_count = (
        sum(map(bool, counts))
        for counts in zip((0, 0), *(_get_unread_bounds(model, group) for group in groups), strict=True)
    )
    assert min(min_count, 100) <= count <= max_count, (
        f"{viewer} has {min_count} to {max_count} unread notifications, not {count}"
    )


def _check_group(model, group, post, notifications):
    """Checks `group` against `notifications`, and returns the settle period of its newest notification."""
    context = f"{group}differs from {notifications} about {post}"
    periods, listed_actor_ids = (
        {notification.actor: notification.period for notification in notifications},
        [actor.user_id for actor in group.actors],
    )
    required_actors = {notification.actor for notification in notifications if model.is_delivered(notification)}
    assert set(listed_actor_ids) <= periods.keys(), f"a notification should be hidden: {context}"
    assert len(required_actors.union(listed_actor_ids)) <= group.actor_count <= len(notifications), context
    assert (len(set(listed_actor_ids)), group.capped, group.post.text) == (
        min(group.actor_count, 3),
        False,
        post.text if post else "",
    ), context
    order = [periods[actor] for actor in listed_actor_ids] + sorted(
        (periods[actor] for actor in required_actors.difference(listed_actor_ids)), reverse=True
    )
    assert order == sorted(order, reverse=True), f"the actors are not the newest: {context}"
    min_count, max_count = _get_unread_bounds(model, notifications)
    assert min_count <= group.unread_count <= max_count, context
    return order[0]


def _get_unread_bounds(model, notifications):
    """Returns the minimum and maximum possible unread count."""
    return sum(
        model.is_delivered(notification) and not notification.may_be_read for notification in notifications
    ), sum(notification.may_be_unread for notification in notifications)
