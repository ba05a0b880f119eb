"""The transaction that inserts notifications and assigns their ids."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from feedmesh.core.ids import get_first_id_at, get_timestamp_ms
from feedmesh.notification.store.conditions import format_disjunction, format_group_condition
from feedmesh.storage.mysql import Transaction
from feedmesh.storage.sql import FORCE_PRIMARY_INDEX, format_int_list, format_int_rows
from feedmesh.v1.notification_pb2 import NOTIFICATION_KIND_FOLLOW_REQUEST
from feedmesh.visibility.notifications import NotificationAction

# The minimum interval between a stored notification and a new one for the same action, except a follow request.
_REPEAT_INTERVAL_MS = 86_400_000
_UPSERT_VIEWERS = (
    "INSERT INTO notification_viewers (viewer_id, newest_id) VALUES {} ON DUPLICATE KEY UPDATE newest_id = {}"
)


async def insert_notifications(event_ids: Mapping[NotificationAction, Sequence[int]], transaction: Transaction) -> None:
    newest_ids, stored_ids = await _lock_viewers(event_ids, transaction)
    selected_event_ids = {
        action: event_id
        for action, action_event_ids in event_ids.items()
        if (event_id := _select_event(action, action_event_ids, stored_ids.get(action, 0)))
    }
    if not selected_event_ids:
        return
    notification_rows = []
    newest_id_by_group: dict[tuple[int, int, int], int] = {}
    added_count_by_group = Counter[tuple[int, int, int]]()
    for action in sorted(selected_event_ids, key=selected_event_ids.__getitem__):
        # A late event also gets the highest id. A lower id could be below the read marker, and never appear as unread.
        notification_id = max(selected_event_ids[action], newest_ids[action.viewer_id] + 1)
        group = action.viewer_id, action.kind, action.post_id
        newest_ids[action.viewer_id] = newest_id_by_group[group] = notification_id
        added_count_by_group[group] += action not in stored_ids
        notification_rows.append((*action, notification_id))
    group_rows = [(*group, newest_id, added_count_by_group[group]) for group, newest_id in newest_id_by_group.items()]
    transaction.queue_statement(
        "INSERT INTO notification_notices (viewer_id, kind, post_id, actor_id, id)"
        f" VALUES {format_int_rows(sorted(notification_rows))} ON DUPLICATE KEY UPDATE id = VALUES(id)"
    )
    transaction.queue_statement(
        "INSERT INTO notification_groups (viewer_id, kind, post_id, newest_id, size)"
        f" VALUES {format_int_rows(sorted(group_rows))}"
        " ON DUPLICATE KEY UPDATE newest_id = VALUES(newest_id), size = size + VALUES(size)"
    )
    viewer_rows = format_int_rows(sorted(newest_ids.items()))
    transaction.queue_statement(_UPSERT_VIEWERS.format(viewer_rows, "VALUES(newest_id)"))


async def _lock_viewers(
    actions: Collection[NotificationAction], transaction: Transaction
) -> tuple[dict[int, int], dict[NotificationAction, int]]:
    """Locks the viewers' rows. Returns each viewer's newest notification id, and the ids of the stored `actions`."""
    actor_ids_by_group = defaultdict(list)
    for action in actions:
        actor_ids_by_group[action.viewer_id, action.kind, action.post_id].append(action.actor_id)
    viewer_ids = sorted({action.viewer_id for action in actions})
    viewer_values = format_int_rows((viewer_id, 0) for viewer_id in viewer_ids)
    transaction.queue_statement(_UPSERT_VIEWERS.format(viewer_values, "newest_id"))
    condition = format_disjunction(
        f"{format_group_condition(*group)} AND actor_id IN ({format_int_list(actor_ids)})"
        for group, actor_ids in actor_ids_by_group.items()
    )
    viewer_rows, notification_rows = await transaction.fetch_result_sets(
        f"SELECT viewer_id, newest_id FROM notification_viewers WHERE viewer_id IN ({format_int_list(viewer_ids)});"
        f"SELECT id, viewer_id, kind, post_id, actor_id FROM notification_notices {FORCE_PRIMARY_INDEX}"
        f" WHERE {condition}"
    )
    return dict(viewer_rows), {NotificationAction(*key): stored_id for stored_id, *key in notification_rows}


def _select_event(action: NotificationAction, event_ids: Sequence[int], stored_id: int) -> int:
    """Returns the id of the event that makes the notification of `action` unread, or 0 if it keeps `stored_id`.

    A notification's id is at least that of its event, so a redelivered event is never selected.
    """
    if action.kind == NOTIFICATION_KIND_FOLLOW_REQUEST:
        return event_ids[-1] if event_ids[-1] > stored_id else 0
    min_event_id = get_first_id_at(get_timestamp_ms(stored_id) + _REPEAT_INTERVAL_MS) if stored_id else 0
    return next((event_id for event_id in event_ids if event_id >= min_event_id), 0)
