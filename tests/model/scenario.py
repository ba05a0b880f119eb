"""One example: new accounts, and the steps that they can run. A step refers to entities by small integers.

`user` is an index into the accounts, `other` an offset from it, and `post` an offset from the newest post. A
deleted account is replaced by a new one at the same index.
"""

import asyncio

from feedmesh.v1.feed_pb2 import OpenSessionRequest
from tests.harness.deployment import NONEXISTENT_ID, generate_username
from tests.model import notifications
from tests.model.reads import ReadComparator
from tests.model.state import ANONYMOUS, KEYWORDS
from tests.model.writes import WriteComparator

ACCOUNT_COUNT = 6
# Both map an operation to the model's set of pairs that it selects from, because the operation changes nothing for a
# pair outside that set.
_UNDO_OPERATIONS = {"unfollow": "follows", "unblock": "blocks", "unmute": "mutes"}
_INBOUND_OPERATIONS = {
    "accept_follow_request": "requests",
    "reject_follow_request": "requests",
    "remove_follower": "follows",
}


class Scenario:
    def __init__(self, deployment, perturbations, coverage):
        self._deployment = deployment
        self._perturbations = perturbations
        self._coverage = coverage

    async def set_up_accounts(self, strategy, follows, history):
        await self._perturbations.reset_state()
        await self._perturbations.set_strategy(strategy)
        self.accounts = await asyncio.gather(
            *(
                self._deployment.create_account(name, external_id=generate_username(name))
                for name in "abcdef"[:ACCOUNT_COUNT]
            )
        )
        self._ids = [account.id for account in self.accounts]
        self._writes = WriteComparator(self._deployment, self.accounts)
        self._model = self._writes.model
        self._reads = ReadComparator(self._deployment, self._model)
        self._lists = {}
        await self.import_follows(follows)
        await self.import_posts(history)
        await asyncio.gather(*(self._reads.compare_first_page(viewer, 2) for viewer in self._ids))

    async def run_step(self, name, arguments):
        self._reads.record_write()
        # The accounts and the post that the step involves, which the next spot check reads.
        self._involved_ids, self._selected_post = [], None
        await getattr(self, name)(**arguments)
        self._coverage["refused write"] += self._writes.rejection_count
        self._writes.rejection_count = 0

    # Writes

    async def set_private(self, user, enabled):
        await self._writes.set_private(
            self._select_user(user, candidates=None if enabled else self._model.private), enabled
        )
        # Pending requests are accepted asynchronously, and the model has no state for a partial result.
        if self._model.get_obsolete_requests():
            await self._settle_events()
            self._coverage["request accepted on becoming public"] += 1

    async def set_suspended(self, user, enabled):
        await self._writes.set_suspended(
            self._select_user(user, candidates=None if enabled else self._model.suspended), enabled
        )

    async def delete_account(self, user, other, late_write, suspended=False):
        """Deletes an account and compares reads before its erasure. `late_write` names a write that then refers to
        it.
        """
        deleted_user, viewer, writes = self._ids[user], self._select_user(user + other), self._writes
        if suspended:
            await writes.set_suspended(deleted_user, True)
        # The post service learns from an event whether the account is private, and keeps that value after the deletion.
        if deleted_user in self._model.unsettled_privacy:
            await self._settle_events()
        await writes.delete_account(deleted_user)
        await asyncio.gather(
            self._reads.check_account_missing(viewer, deleted_user),
            self._reads.compare_first_page(viewer, 8),
            self._reads.compare_batch(viewer, self._model.posts[-20:]),
            self._compare_notifications(viewer, 100),
        )
        match late_write:
            case "publish_post":
                await writes.publish_post(deleted_user)
            case "like":
                await writes.like(deleted_user, self._select_post(0), True)
            case _:
                await writes.change_relationship(
                    "follow", *((deleted_user, viewer) if late_write == "follow" else (viewer, deleted_user))
                )
        if not (replacement := await writes.reuse_external_id(deleted_user, "abcdef"[user])):
            await writes.set_suspended(deleted_user, False)
            replacement = await writes.reuse_external_id(deleted_user, "abcdef"[user])
        await self._reads.compare_moderation_log(deleted_user)
        self.accounts[user] = replacement
        self._ids[user], writes.accounts[replacement.id] = replacement.id, replacement
        self._lists.pop(deleted_user, None)
        await self.import_follows([(user, 1), (user, 2), (user - 1, 1), (user - 2, 2)])
        self._coverage["deleted account"] += 1

    async def change_relationship(self, operation, user, other):
        pairs = getattr(self._model, (_UNDO_OPERATIONS | _INBOUND_OPERATIONS).get(operation, ""), ())
        pairs = [pair for pair in pairs if self._model.deleted_accounts.isdisjoint(pair)]
        pairs = sorted(
            tuple(map(self._ids.index, pair[::-1] if operation in _INBOUND_OPERATIONS else pair)) for pair in pairs
        )
        first, second = (
            pairs[(user * ACCOUNT_COUNT + other) % len(pairs)] if pairs and other > 1 else (user, user + other)
        )
        write = operation, self._select_user(first), self._select_user(second)
        # An event consumer resets the notification, so its position and read state are defined only after a `settle`.
        if discarded_notification := self._model.get_discarded_notification(*write):
            await self._settle_events()
        await self._writes.change_relationship(*write)
        if discarded_notification:
            await self._settle_events()
            await self._compare_notifications(discarded_notification[0], 100)

    async def mute_until_expired(self, user, other, keyword=None):
        """Mutes `keyword` if it is set, or else the account at offset `other`, and waits for the expiry."""
        if keyword:
            await self._writes.filter_until_expired(self._select_user(user), keyword)
        else:
            await self._writes.mute_until_expired(self._select_user(user), self._select_user(user + other))

    async def import_follows(self, pairs):
        await self._writes.import_follows(
            [(self._ids[a], self._ids[(a + other) % ACCOUNT_COUNT]) for a, other in pairs]
        )

    async def set_member(self, user, other, enabled):
        owner = self._select_user(user)
        await self._writes.set_member(
            owner, await self._get_or_create_list(owner), self._select_user(user + other), enabled
        )

    async def delete_list(self, user):
        owner = self._select_user(user, candidates=self._lists)
        await self._writes.delete_list(owner, self._lists.pop(owner, NONEXISTENT_ID))

    async def publish_post(self, user, visibility, mention, reply_to=None, quote=None, **fields):
        author = self._select_user(user)
        await self._writes.publish_post(
            author,
            self._select_mentions(mention),
            visibility=visibility,
            list_id=await self._get_or_create_list(author) if visibility == "LISTED" else 0,
            parent=None if reply_to is None else self._select_post(reply_to),
            quoted=None if quote is None else self._select_post(quote),
            **fields,
        )

    async def import_posts(self, rows):
        await self._writes.import_posts([(self._ids[user], visibility, days) for user, visibility, days in rows])

    async def edit_post(self, post, other, visibility, mention, phrase="", keep_text=False):
        user, target_post = self._select_actor(post, other), self._select_post(post)
        list_id = await self._get_or_create_list(user) if visibility == "LISTED" else 0
        await self._writes.edit_post(
            user, target_post, self._select_mentions(mention), visibility, list_id, phrase, keep_text
        )

    async def delete_post(self, post, other):
        await self._writes.delete_post(self._select_actor(post, other), self._select_post(post))

    async def expire_post(self, post, other):
        await self._writes.expire_post(self._select_actor(post, other), self._select_post(post))

    async def set_taken_down(self, post, enabled):
        candidates = [] if enabled else [candidate for candidate in self._model.posts if candidate.taken_down]
        await self._writes.set_taken_down(self._select_post(post, candidates), enabled)

    async def set_reaction(self, operation, user, post, enabled):
        """Sets or clears a reaction. `operation` is repost, like or bookmark."""
        model, actor = self._model, self._select_user(user)
        reposted = [entry.post for entry in model.entries if entry.is_repost and entry.creator_id == actor]
        reacted_posts = {"repost": reposted, "like": model.likes[actor], "bookmark": model.bookmarks[actor]}[operation]
        await getattr(self._writes, operation)(
            actor, self._select_post(post, [] if enabled else reacted_posts), enabled
        )

    async def mark_read(self, user, post):
        entries = self._model.entries
        await self._writes.mark_read(self._select_user(user), entries[-1 - post % len(entries)])

    async def mark_notifications_read(self, user):
        await self._writes.mark_notifications_read(self._select_user(user))

    async def follow_tag(self, user, tag, enabled):
        candidates = None if enabled else [candidate for candidate, followed in self._model.tags if followed == tag]
        await self._writes.follow_tag(self._select_user(user, candidates), tag, enabled)

    async def hide_reposts(self, user, other, enabled):
        await self._writes.change_relationship(
            "hide_reposts", self._select_user(user), self._select_user(user + other), enabled
        )

    async def set_filter(self, user, keyword, enabled):
        candidates = (
            None if enabled else [candidate for candidate, filtered in self._model.filters if filtered == keyword]
        )
        keyword_input = KEYWORDS[keyword][user % len(KEYWORDS[keyword])]
        await self._writes.set_filter(self._select_user(user, candidates), keyword, keyword_input, enabled)

    async def set_pin(self, post, other, enabled):
        candidates = [] if enabled else [candidate for pins in self._model.pins.values() for candidate in pins]
        user = self._select_actor(post, other, candidates)
        await self._writes.set_pin(user, self._selected_post, enabled)

    async def open_session(self, user):
        await self._deployment.call(OpenSessionRequest(viewer_id=self._select_user(user)))

    # Perturbations

    async def drop_cache_key(self, method_name, key, user):
        await getattr(self._perturbations, method_name)(getattr(self._writes.accounts[self._select_user(user)], key))

    async def apply_perturbation(self, method_name, **arguments):
        await getattr(self._perturbations, method_name)(**arguments)
        if method_name == "fail_over":
            await self._coverage.inspect_lists(self._deployment.redis, self.accounts)

    async def release_events(self):
        self._coverage["late event"] += await self._perturbations.release_events()

    # Comparisons

    async def spot_check(self, read_name, user, page_size):
        """Compares the read `read_name` without settling. The viewer is usually an account involved in the last
        step.
        """
        viewers = [*self._involved_ids, *self._involved_ids, self._ids[user]]
        viewer, reads = viewers[user % len(viewers)], self._reads
        author = self._selected_post.author if self._selected_post and self._selected_post.author in self._ids else None
        if read_name == "post":
            await reads.compare_post(viewer, self._selected_post or self._select_post(user))
        elif read_name == "thread":
            post = self._selected_post or self._select_post(user)
            await self._compare_thread(viewer, post.parent or post, page_size)
        elif read_name == "user_feed":
            await reads.compare_user_feed(viewer, author or viewers[0], page_size + 5)
        elif read_name == "notifications":
            await self._compare_notifications(author or viewer, 100)
        elif read_name == "secondary_feed":
            await self._compare_secondary_feed(viewer, viewers[0], page_size + 5, selector=user + page_size)
        else:
            await getattr(reads, read_name)(viewer, page_size)

    async def compare_settled(self, user, page_size, home_feed_count=2):
        """Settles, then concurrently compares `home_feed_count` home feeds and the other reads of two accounts."""
        await self._settle_events()
        await self._coverage.inspect_lists(self._deployment.redis, self.accounts)
        posts = self._model.posts[-100:]
        async with asyncio.TaskGroup() as group:
            group.create_task(self._reads.compare_batch(ANONYMOUS, posts))
            group.create_task(self._reads.compare_user_feed(ANONYMOUS, self._ids[user], page_size + 5))
            for viewer in (ANONYMOUS, self._ids[user]):
                group.create_task(self._compare_threads(viewer, page_size))
            for index in range(user, user + home_feed_count):
                group.create_task(self._compare_home(self._ids[index % ACCOUNT_COUNT], page_size))
            for index, compare in ((user, self._compare_other_reads), (user + 1, self._compare_personal)):
                viewer, other = self._ids[index % ACCOUNT_COUNT], self._ids[(index + page_size) % ACCOUNT_COUNT]
                group.create_task(compare(viewer, other, posts, page_size))

    async def _settle_events(self):
        await self.release_events()
        await self._deployment.settle()
        self._reads.record_settle()

    async def _compare_thread(self, viewer, post, page_size):
        self._coverage["thread placeholder"] += await self._reads.compare_thread(viewer, post, page_size)

    async def _compare_threads(self, viewer, page_size):
        """Compares the threads of the parents and grandparents of the six newest replies."""
        replies = [post for post in self._model.posts if post.parent][-6:]
        for post in dict.fromkeys(ancestor for reply in replies for ancestor in reply.ancestors[:2]):
            await self._compare_thread(viewer, post, page_size)
        self._coverage["inherited audience"] += any(reply.inherits_audience for reply in replies)

    async def _compare_home(self, viewer, page_size):
        await self._reads.compare_home(viewer, page_size)
        await self._reads.compare_refresh(viewer, page_size + 10)

    async def _compare_other_reads(self, viewer, other, posts, page_size):
        reads = self._reads
        await reads.compare_batch(viewer, posts)
        await reads.compare_user_feed(viewer, other, page_size + 1)
        await reads.compare_profile(viewer, other)
        await (reads.compare_unread_count if page_size % 2 else reads.compare_reaction_lists)(viewer)
        newest = [entry.post for entry in self._model.get_home_feed(viewer) if entry.creator_id != viewer][:1]
        await self._compare_explanations(viewer, *newest, posts[-page_size % len(posts)])

    async def _compare_explanations(self, viewer, *posts):
        for post in posts:
            if route := await self._reads.compare_explanation(viewer, post):
                self._coverage[f"route {route}"] += 1

    async def _compare_personal(self, viewer, other, posts, page_size):
        await self._reads.compare_batch(viewer, posts)
        await self._compare_notifications(viewer, page_size)
        await notifications.compare_count(self._deployment, self._model, viewer)
        await self._compare_secondary_feed(viewer, other, page_size + 1, selector=self._model.clock)
        # Explain an entry with a rare route: a post from a followed tag, or else the oldest entry.
        model, home_entries = (
            self._model,
            [(user, entry) for user in self._ids for entry in self._model.get_home_feed(user)],
        )
        tagged = [
            (user, entry)
            for user, entry in home_entries
            if entry.creator_id != user and (user, entry.creator_id) not in model.follows
        ]
        for user, entry in tagged[:1] if tagged and page_size % 2 else home_entries[-1:]:
            await self._compare_explanations(user, entry.post)

    async def _compare_secondary_feed(self, viewer, other, page_size, selector):
        """Compares one of the list, user, pinned and mentions feeds, selected by `selector`."""
        reads, odd = self._reads, bool(selector // 4 % 2)
        if selector % 4 == 0 and self._lists:
            owner = viewer if viewer in self._lists else min(self._lists, key=self._ids.index)
            await reads.compare_list_feed(owner, self._lists[owner], page_size)
        elif selector % 4 == 1:
            await reads.compare_user_feed(viewer, other, page_size, exclude_replies=not odd, only_media=odd)
        elif selector % 4 == 2:
            await reads.compare_pins(viewer, max([other, *self._ids], key=lambda user: len(self._model.pins[user])))
        else:
            await reads.compare_mentions(viewer, page_size, direct_only=odd)

    async def _compare_notifications(self, viewer, page_size):
        self._coverage.update(
            f"{kind} notification"
            for kind in await notifications.compare_list(self._deployment, self._model, viewer, page_size)
        )

    def _select_user(self, index, candidates=None):
        ids = [user for user in self._ids if user in (candidates or ())] or self._ids
        self._involved_ids.append(ids[index % len(ids)])
        return self._involved_ids[-1]

    def _select_post(self, offset, candidates=()):
        posts = candidates or self._model.posts
        self._selected_post = posts[-1 - offset % len(posts)]
        return self._selected_post

    def _select_actor(self, post, other, candidates=()):
        """Returns the account at offset `other` from the post's author, or from index 0 if the author is deleted."""
        author = self._select_post(post, candidates).author
        return self._select_user((self._ids.index(author) if author in self._ids else 0) + other)

    def _select_mentions(self, user):
        return frozenset() if user is None else frozenset([self._select_user(user)])

    async def _get_or_create_list(self, owner):
        if owner not in self._lists:
            self._lists[owner] = await self._writes.create_list(owner)
            await self._writes.set_member(owner, self._lists[owner], self._ids[self._ids.index(owner) - 1], True)
        return self._lists[owner]
