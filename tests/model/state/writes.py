"""The model's writes. Each either raises RejectedError and changes nothing, or takes effect."""

from tests.model.state.entities import Entry
from tests.model.state.feeds import TimelineModel
from tests.model.state.notifications import NotificationModel

MAX_PINS = 5
MAX_EDITS = 100
STRICTER_VISIBILITIES = {
    "PUBLIC": {"FOLLOWERS", "MUTUALS", "LISTED", "DIRECT"},
    "FOLLOWERS": {"MUTUALS", "DIRECT"},
    "MUTUALS": {"DIRECT"},
    "LISTED": {"DIRECT"},
    "DIRECT": set(),
}


class RejectedError(Exception):
    """A rejected write. `args` holds the error reasons, any of which is a correct response."""


def reject_if(**reasons):
    """Raises RejectedError with the names of the truthy `reasons`. Call it once per status code, in precedence
    order.
    """
    if matching_reasons := [reason for reason, applies in reasons.items() if applies]:
        raise RejectedError(*matching_reasons)


class FeedModel(TimelineModel, NotificationModel):
    # Accounts and relations

    def set_private(self, user, private):
        self.unsettled_privacy.add(user)
        (self.private.add if private else self.private.discard)(user)

    def get_obsolete_requests(self):
        """Returns the follow requests to public accounts, which `settle` accepts."""
        return {
            (follower, target)
            for follower, target in self.requests
            if target not in self.private | self.deleted_accounts
        }

    def set_suspended(self, user, suspended):
        if suspended != (user in self.suspended):
            self.moderation_logs[user].append(suspended)
        (self.suspended.add if suspended else self.suspended.discard)(user)

    def follow(self, user, target):
        reject_if(ACCOUNT_NOT_FOUND=self.deleted_accounts & {user, target})
        reject_if(BLOCKED=self.is_blocked(user, target), ACCOUNT_SUSPENDED=user in self.suspended)
        if (user, target) in self.follows:
            return
        self._discard_notification("follow", user, target)
        if target in self.private:
            self.requests.add((user, target))
        else:
            self.import_follow(user, target)
        self._add_notification(target, "FOLLOW_REQUEST" if target in self.private else "FOLLOW", None, user)

    def import_follow(self, user, target):
        reject_if(BLOCKED=self.is_blocked(user, target))
        self.requests.discard((user, target))
        self.follows.add((user, target))

    def unfollow(self, user, target):
        self.follows.discard((user, target))
        self.requests.discard((user, target))

    def accept_follow_request(self, user, follower):
        reject_if(FOLLOW_REQUEST_NOT_FOUND=(follower, user) not in self.requests | self.follows)
        self.import_follow(follower, user)

    def reject_follow_request(self, user, follower):
        self.requests.discard((follower, user))

    def remove_follower(self, user, follower):
        self._discard_notification("remove_follower", user, follower)
        self.follows.discard((follower, user))

    def block(self, user, target):
        self._discard_notification("block", user, target)
        self.blocks.add((user, target))
        self.unfollow(user, target)
        self.unfollow(target, user)

    def unblock(self, user, target):
        self.blocks.discard((user, target))

    def mute(self, user, target):
        self.mutes.add((user, target))

    def unmute(self, user, target):
        self.mutes.discard((user, target))

    def create_list(self, user, list_id):
        self.lists.setdefault((user, list_id), set())

    def delete_list(self, user, list_id):
        self.lists.pop((user, list_id), None)

    def set_member(self, user, list_id, target, member):
        reject_if(LIST_NOT_FOUND=(user, list_id) not in self.lists)
        members = self.lists[user, list_id]
        (members.add if member else members.discard)(target)

    # Posts and reactions

    def publish_post(self, post):
        author, parent, quoted = post.author, post.parent, post.quoted
        reject_if(
            ACCOUNT_NOT_FOUND=author in self.deleted_accounts,
            POST_NOT_FOUND=any(other and not self.can_see(author, other) for other in (parent, quoted)),
            LIST_NOT_FOUND=post.visibility == "LISTED" and (author, post.list_id) not in self.lists,
        )
        reject_if(
            ACCOUNT_SUSPENDED=author in self.suspended,
            REPLY_NOT_ALLOWED=parent and not self._can_reply(author, parent),
            SHARING_NOT_ALLOWED=quoted and not self._can_quote(author, quoted),
        )
        reject_if(BLOCKED=parent and self._is_blocked_in_thread(author, parent))
        post.visibility = post.visibility or "PUBLIC"
        if post.visibility == "PUBLIC" and parent and not self.is_shareable(parent):
            post.inherits_audience = True
            post.visibility = {"PUBLIC": "FOLLOWERS", "LISTED": "DIRECT"}.get(parent.visibility, parent.visibility)
        self.posts.append(post)
        self._add_entry(post.id, author, post)
        self._notify_of_post(post, post.mentions)

    def import_post(self, post, age):
        self.posts.append(post)
        self.entries.append(Entry(post.id, post.author, post, -age))

    def edit_post(self, user, post, text, mentions, visibility, list_id, phrase):
        """A `text` of None leaves the text, `mentions` and `phrase` unchanged."""
        self._require_author(user, post)
        changes = visibility not in ("", post.visibility) or (visibility == "LISTED" and list_id != post.list_id)
        reject_if(INVALID_FIELD=changes and visibility not in STRICTER_VISIBILITIES[post.visibility])
        reject_if(LIST_NOT_FOUND=changes and visibility == "LISTED" and (user, list_id) not in self.lists)
        if text is not None:
            reject_if(ACCOUNT_SUSPENDED=user in self.suspended)
            reject_if(LIMIT_REACHED=post.edit_count >= MAX_EDITS)
            self._notify_of_post(post, mentions - post.mentions)
            post.text, post.mentions, post.phrase = text, mentions, phrase
        changes |= post.inherits_audience and visibility == "DIRECT"
        if changes:
            post.visibility, post.list_id, post.inherits_audience = visibility, list_id, False
        post.edit_count += changes or text is not None

    def delete_post(self, user, post):
        if user != post.author:
            self._require_author(user, post)
        post.deleted = True

    def expire_post(self, user, post):
        self._require_author(user, post)
        post.deleted = True

    def set_taken_down(self, post, taken_down):
        reject_if(POST_NOT_FOUND=post.deleted)
        post.taken_down = taken_down

    def repost(self, user, post, entry_id):
        reject_if(POST_NOT_FOUND=not self.can_see(user, post))
        reject_if(ACCOUNT_SUSPENDED=user in self.suspended, SHARING_NOT_ALLOWED=not self.is_shareable(post))
        if user not in self.get_reposts(post):
            self._add_entry(entry_id, user, post)
            self._add_notification(post.author, "REPOST", post, user)

    def unrepost(self, user, post):
        if entry := self.get_reposts(post).get(user):
            self.entries.remove(entry)

    def like(self, user, post, liked):
        self._set_reaction(self.likes[user], user, post, liked)
        if liked:
            self._add_notification(post.author, "LIKE", post, user)

    def bookmark(self, user, post, bookmarked):
        self._set_reaction(self.bookmarks[user], user, post, bookmarked)

    def mark_read(self, user, entry):
        self.read_markers[user] = max(entry.sequence, self.read_markers.get(user, entry.sequence))

    # Feed controls

    def follow_tag(self, user, tag, following):
        (self.tags.add if following else self.tags.discard)((user, tag))

    def hide_reposts(self, user, target, hidden):
        (self.hidden_reposts.add if hidden else self.hidden_reposts.discard)((user, target))

    def set_filter(self, user, keyword, enabled):
        (self.filters.add if enabled else self.filters.discard)((user, keyword))

    def set_pin(self, user, post, pinned):
        pins = self.pins[user]
        if pinned:
            self._require_author(user, post)
            reject_if(LIMIT_REACHED=post not in pins and sum(not pin.deleted for pin in pins) >= MAX_PINS)
        if pinned != (post in pins):
            (pins.append if pinned else pins.remove)(post)

    # Account deletion

    def delete_account(self, user):
        """Marks `user` and its posts as deleted, and removes its reposts, likes and bookmarks."""
        self.deleted_accounts.add(user)
        if user in self.private:
            self.deleted_while_private.add(user)
        self.private.discard(user)
        for post in self.posts:
            post.deleted |= post.author == user
        self.entries = [entry for entry in self.entries if not (entry.is_repost and entry.creator_id == user)]
        self.likes[user], self.bookmarks[user] = [], []

    def reuse_external_id(self, deleted_user):
        """Rejects reuse of the external id of `deleted_user` if that account is suspended."""
        reject_if(ACCOUNT_SUSPENDED=deleted_user in self.suspended)

    def settle(self):
        """Advances the model to the state in which every event is handled and every deleted account is erased."""
        self.settle_count += 1
        self.unsettled_privacy.clear()
        for follower, target in self.get_obsolete_requests():
            self.import_follow(follower, target)
        for pairs in (self.follows, self.requests, self.blocks, self.mutes, self.hidden_reposts):
            pairs -= {pair for pair in pairs if self.deleted_accounts.intersection(pair)}
        for members in self.lists.values():
            members -= self.deleted_accounts

    def _add_entry(self, entry_id, creator_id, post):
        self.clock += 1
        self.entries.append(Entry(entry_id, creator_id, post, self.clock))

    def _require_author(self, user, post):
        reject_if(POST_NOT_FOUND=not self.can_see(user, post))
        reject_if(NOT_AUTHOR=user != post.author)

    def _set_reaction(self, reacted_posts, user, post, enabled):
        reject_if(ACCOUNT_NOT_FOUND=user in self.deleted_accounts)
        if enabled:
            reject_if(POST_NOT_FOUND=not self.can_see(user, post))
            reject_if(ACCOUNT_SUSPENDED=user in self.suspended)
        if enabled != (post in reacted_posts):
            (reacted_posts.append if enabled else reacted_posts.remove)(post)
