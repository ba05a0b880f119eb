"""The entries of each feed, newest first and before deduplication."""

from tests.model.state.entities import PHRASES
from tests.model.state.visibility import VisibilityModel


def deduplicate_entries(entries):
    newest = {}
    for entry in entries:
        newest.setdefault(entry.post, entry)
    return list(newest.values())


def _get_reply_target_author_id(post):
    """Returns the author id of the nearest ancestor not written by `post.author`, or None."""
    return next((ancestor.author for ancestor in post.ancestors if ancestor.author != post.author), None)


class TimelineModel(VisibilityModel):
    def get_home_feed(self, viewer):
        followed = self._get_followees(viewer)
        return [
            entry
            for entry in self._filter_timeline(viewer, followed)
            if entry.creator_id == viewer or entry.creator_id in followed or self.has_followed_tag(viewer, entry)
        ]

    def get_list_feed(self, viewer, list_id):
        members = self.lists[viewer, list_id]
        return [entry for entry in self._filter_timeline(viewer, members) if entry.creator_id in members]

    def get_user_feed(self, viewer, user, exclude_replies=False, only_media=False):
        return [
            entry
            for entry in self._get_visible_entries(viewer)
            if entry.creator_id == user
            and not (exclude_replies and entry.post.parent and not entry.is_repost)
            and not (only_media and (entry.is_repost or not entry.post.media))
        ]

    def get_mentions_feed(self, viewer, direct_only=False):
        def is_included(post):
            if post.author == viewer:
                return post.visibility == "DIRECT"
            addressed = viewer in post.mentions or (post.parent and post.parent.author == viewer)
            return addressed and (viewer, post.author) not in self.mutes and not self.is_filtered(viewer, post)

        return [
            entry
            for entry in self._get_visible_entries(viewer)
            if not entry.is_repost
            and is_included(entry.post)
            and (entry.post.visibility == "DIRECT" or not direct_only)
        ]

    def has_followed_tag(self, viewer, entry):
        _, tags = PHRASES[entry.post.phrase]
        return any((viewer, tag) in self.tags for tag in tags) and not entry.is_repost and self.is_shareable(entry.post)

    def is_indeterminate(self, viewer, entry):
        """Returns whether `entry` is another account's reply to a deleted account.

        Such an entry may remain in a timeline until the deleted account's follows are erased.
        """
        return (
            _get_reply_target_author_id(entry.post) in self.deleted_accounts
            and not entry.is_repost
            and entry.creator_id != viewer
        )

    def count_unread(self, viewer):
        """Counts the deduplicated home feed entries by other accounts that are newer than the read marker of
        `viewer`.
        """
        marker = self.read_markers.get(viewer, float("-inf"))
        return sum(
            entry.creator_id != viewer and entry.sequence > marker
            for entry in deduplicate_entries(self.get_home_feed(viewer))
        )

    def get_exclusions(self, viewer, post):
        """Returns every exclusion reason that applies to a post that is not in the home feed."""
        author, creator_ids = post.author, {post.author, *self.get_reposts(post)}
        conditions = {
            "DELETED": post.deleted,
            "BLOCKED": self.is_blocked(viewer, author),
            "TAKEN_DOWN": post.taken_down,
            "SUSPENDED": bool(creator_ids & self.suspended),
            "PRIVATE_ACCOUNT": any(
                self.is_excluded_by_privacy(viewer, thread_post.author) for thread_post in (post, *post.ancestors)
            ),
            "AUDIENCE": not (self._is_in_audience(viewer, post) and self._passes_ancestor_rules(viewer, post)),
            "NOT_SHAREABLE": bool(self.get_reposts(post)) and not self.is_shareable(post),
            "NOT_FOLLOWED": viewer != author and (viewer, author) not in self.follows,
            "MUTED": any((viewer, creator_id) in self.mutes for creator_id in creator_ids),
            "REPLY_TO_STRANGER": self._is_reply_to_unfollowed(viewer, post, self._get_followees(viewer)),
            "REPOSTS_HIDDEN": any((viewer, creator_id) in self.hidden_reposts for creator_id in self.get_reposts(post)),
            "KEYWORD": self.is_filtered(viewer, post),
        }
        return {name for name, applies in conditions.items() if applies}

    def _get_followees(self, viewer):
        return {target for follower, target in self.follows if follower == viewer}

    def _filter_timeline(self, viewer, source_ids):
        """Returns the entries that pass the exclusions of home and list feeds.

        A reply to an account other than `viewer` or its own author requires that account to be in `source_ids`.
        """
        return [
            entry
            for entry in self._get_visible_entries(viewer)
            if (viewer, entry.creator_id) not in self.mutes
            and (viewer, entry.post.author) not in self.mutes
            and not self.is_filtered(viewer, entry.post)
            and not (entry.is_repost and (viewer, entry.creator_id) in self.hidden_reposts)
            and (entry.is_repost or not self._is_reply_to_unfollowed(viewer, entry.post, source_ids))
        ]

    def _is_reply_to_unfollowed(self, viewer, post, source_ids):
        reply_target_id = _get_reply_target_author_id(post)
        if reply_target_id is None or viewer in (post.author, reply_target_id):
            return False
        return reply_target_id not in source_ids or (viewer, reply_target_id) in self.mutes

    def _get_visible_entries(self, viewer):
        return [
            entry
            for entry in sorted(self.entries, key=lambda entry: -entry.sequence)
            if self.can_see(viewer, entry.post)
            and (
                not entry.is_repost
                or (self.is_shareable(entry.post) and self.can_see_activity(viewer, entry.creator_id))
            )
        ]
