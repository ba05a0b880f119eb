"""The model of notifications."""

from collections import defaultdict
from dataclasses import dataclass

from tests.model.state.visibility import VisibilityModel


@dataclass
class Notification:
    actor: int
    # The number of `settle` calls before the notification. Events are unordered, so only this orders notifications.
    period: int
    # Both values are possible if the read marker moved while the event was being delivered.
    may_be_read: bool = False
    may_be_unread: bool = True


class NotificationModel(VisibilityModel):
    def get_notifications(self, viewer):
        """Returns the notifications visible to `viewer`, grouped by (kind, post)."""
        groups = defaultdict(list)
        for (kind, post, actor), notification in self.notifications[viewer].items():
            suppressed = (
                self.is_blocked(viewer, actor)
                or (viewer, actor) in self.mutes
                or actor in self.suspended | self.deleted_accounts
            )
            if (
                not suppressed
                and (not post or self.can_see(viewer, post))
                and self._is_action_in_effect(viewer, kind, post, actor)
            ):
                groups[kind, post].append(notification)
        return dict(groups)

    def is_delivered(self, notification):
        """Returns whether `notification` precedes the last `settle`, so that its event must have been handled."""
        return notification.period < self.settle_count

    def mark_notifications_read(self, user):
        for notification in self.notifications[user].values():
            notification.may_be_read, notification.may_be_unread = True, not self.is_delivered(notification)

    def get_discarded_notification(self, operation, user, target):
        """Returns the (recipient, key) of the notification that the relationship write `operation` discards, or
        None.
        """
        pair = user, target
        if operation == "follow" and target in self.private and pair not in self.follows | self.requests:
            recipient, key = target, ("FOLLOW_REQUEST", None, user)
        elif operation in ("remove_follower", "block") and (target, user) in self.follows:
            recipient, key = user, ("FOLLOW", None, target)
        else:
            return None
        return (recipient, key) if key in self.notifications[recipient] else None

    def _discard_notification(self, operation, user, target):
        if discarded := self.get_discarded_notification(operation, user, target):
            recipient, key = discarded
            del self.notifications[recipient][key]

    def _add_notification(self, viewer, kind, post, actor):
        if viewer != actor:
            self.notifications[viewer].setdefault((kind, post, actor), Notification(actor, self.settle_count))

    def _notify_of_post(self, post, mentions):
        reply_target_id, quoted = post.parent and post.parent.author, post.quoted and post.quoted.author
        for viewer in filter(None, {reply_target_id, quoted, *mentions}):
            kind = "REPLY" if viewer == reply_target_id else "QUOTE" if viewer == quoted else "MENTION"
            self._add_notification(viewer, kind, post, post.author)

    def _is_action_in_effect(self, viewer, kind, post, actor):
        match kind:
            case "LIKE":
                return post in self.likes[actor] and self.can_see_activity(viewer, actor)
            case "REPOST":
                return (
                    actor in self.get_reposts(post) and self.is_shareable(post) and self.can_see_activity(viewer, actor)
                )
            case "MENTION":
                return viewer in post.mentions
            case "FOLLOW":
                return (actor, viewer) in self.follows
            case "FOLLOW_REQUEST":
                return (actor, viewer) in self.requests
        return True
