"""The rows that the notification store returns, and the parameters of its queries."""

from typing import NamedTuple


class GroupKey(NamedTuple):
    """Identifies one of a viewer's groups: the notifications of one kind about one post."""

    kind: int
    post_id: int


class GroupHead(NamedTuple):
    """A group before its visibility is checked. Heads sort by `max_id`."""

    # An upper bound on the id of the group's newest visible notification.
    max_id: int
    kind: int
    post_id: int
    # An upper bound on the number of notifications in the group.
    size: int

    @property
    def key(self) -> GroupKey:
        return GroupKey(self.kind, self.post_id)


class NotificationRow(NamedTuple):
    """One notification of a group."""

    id: int
    actor_id: int


class GroupQuery(NamedTuple):
    """Selects the newest `limit` notifications of a group whose ids are at most `max_id`."""

    head: GroupHead
    max_id: int
    limit: int


class ViewerMarkers(NamedTuple):
    """The ids of a viewer's newest notification and newest read notification."""

    newest_id: int = 0
    read_id: int = 0
