"""Applies each write to the product and to the model, which must agree on whether it is rejected, and why.

Accounts are passed as ids, and posts as the model's objects.
"""

import itertools
import time
from datetime import UTC, datetime, timedelta

from feedmesh.core.errors import ServiceError
from feedmesh.v1 import feed_pb2, notification_pb2, post_pb2, relation_controls_pb2, relation_pb2
from tests.harness.errors import CODES
from tests.harness.waiting import get_future_time, wait_until_after
from tests.model.state import PHRASES, FeedModel, Post, RejectedError

RELATIONS = (
    "follow",
    "unfollow",
    "accept_follow_request",
    "reject_follow_request",
    "remove_follower",
    "block",
    "unblock",
    "mute",
    "unmute",
)
_MODERATOR = {"actor": "moderator", "reason": "a test"}
_PHOTO = {"type": "MEDIA_TYPE_IMAGE", "url": "https://example.com/a.jpg"}
_IMPORT_BASE_TIME = datetime(2020, 1, 1, tzinfo=UTC)


def get_fields(message, expected):
    """Returns the fields of `message` that are named by the keys of `expected`."""
    return {name: getattr(message, name) for name in expected}


class WriteComparator:
    def __init__(self, deployment, accounts):
        self.model = FeedModel()
        self.accounts = {account.id: account for account in accounts}
        self.rejection_count = 0
        self._deployment = deployment
        self._serial_numbers = itertools.count(1)
        # Tags are shared by all accounts of a stack, so each model uses its own.
        self._tags = [f"{name}{accounts[0].id}" for name in ("one", "two")]

    async def delete_account(self, user):
        await self._apply_to_both(self.accounts[user].delete_account(), lambda _: self.model.delete_account(user))

    async def reuse_external_id(self, deleted_user, name):
        """Creates an account with the external id of `deleted_user`. Returns it, or None if the write is rejected."""
        call = self._deployment.create_account(name, external_id=self.accounts[deleted_user].profile.external_id)
        return await self._apply_to_both(call, lambda _: self.model.reuse_external_id(deleted_user))

    async def set_private(self, user, private):
        await self._apply_to_both(
            self.accounts[user].update_profile(private=private), lambda _: self.model.set_private(user, private)
        )

    async def set_suspended(self, user, suspended):
        account = self.accounts[user]
        call = account.suspend_account() if suspended else account.reinstate_account()
        await self._apply_to_both(call, lambda _: self.model.set_suspended(user, suspended))

    async def change_relationship(self, operation, user, target, *state):
        """Applies `operation`, which is one of RELATIONS, or hide_reposts with the boolean to set in `state`."""
        call = getattr(self.accounts[user], operation)(target, *state)
        if relationship := await self._apply_to_both(
            call, lambda _: getattr(self.model, operation)(user, target, *state)
        ):
            expected = self.model.get_relationship(user, target)
            assert get_fields(relationship, expected) == expected

    async def mute_until_expired(self, user, target):
        """Mutes `target` with a short expiry, and returns after the mute has expired."""
        await self._apply_until_expired(
            user,
            lambda expires_at: self.accounts[user].mute(target, expires_at),
            lambda _: self.model.unmute(user, target),
        )

    async def import_follows(self, pairs):
        request = relation_pb2.ImportFollowsRequest(
            follower_ids=[user for user, _ in pairs],
            followee_ids=[target for _, target in pairs],
            created_us=time.time_ns() // 1000,
        )
        response = await self._deployment.call(request)
        initial_count, rejected = len(self.model.follows), set()
        for pair in pairs:
            try:
                self.model.import_follow(*pair)
            except RejectedError:
                rejected.add(pair)
        assert {pairs[refusal.index] for refusal in response.refusals} == rejected
        assert response.imported == len(self.model.follows) - initial_count

    async def create_list(self, user):
        name = f"list {next(self._serial_numbers)}"
        return await self._apply_to_both(
            self.accounts[user].create_list(name=name), lambda created_id: self.model.create_list(user, created_id)
        )

    async def delete_list(self, user, list_id):
        await self._apply_to_both(
            self.accounts[user].delete_list(list_id), lambda _: self.model.delete_list(user, list_id)
        )

    async def set_member(self, user, list_id, target, member):
        call = self.accounts[user].set_member(list_id, target, member)
        await self._apply_to_both(call, lambda _: self.model.set_member(user, list_id, target, member))

    async def publish_post(self, author, mentions=frozenset(), repeat=False, phrase="", **fields):
        """Publishes a post with the model Post's `fields`. If `repeat` is true, resends the request as a retry
        would.
        """
        post = Post(0, author, self._build_text(mentions, phrase), mentions=mentions, phrase=phrase, **fields)
        request = _build_create_request(post)
        request.request_id = f"request {next(self._serial_numbers)}"

        def apply_to_model(response):
            post.id = response.post.id if response else 0
            self.model.publish_post(post)

        if await self._apply_to_both(self._deployment.call(request), apply_to_model) and repeat:
            assert (await self._deployment.call(request)).post.id == post.id

    async def import_posts(self, rows):
        """Imports a post for each (author, visibility, age in days) tuple in `rows`."""
        request, imports = post_pb2.ImportPostsRequest(), {}
        for author, visibility, days in rows:
            # If `days % 3` is 1, the post has a mention, which must create no notification. If it is 2, the post has a
            # phrase.
            active_ids = [user for user in self.accounts if user not in self.model.deleted_accounts]
            mentions = frozenset([active_ids[days % len(active_ids)]] if days % 3 == 1 else [])
            phrase = list(PHRASES)[days % len(PHRASES)] if days % 3 == 2 else ""
            post = Post(0, author, self._build_text(mentions, phrase), visibility, mentions, phrase=phrase)
            age = days * 86_400 + next(self._serial_numbers)
            request.posts.add(post=_build_create_request(post), created_at=_IMPORT_BASE_TIME - timedelta(seconds=age))
            imports[post.text] = post, age
        response = await self._deployment.call(request)
        assert (response.imported, list(response.refusals)) == (len(rows), [])
        # An import does not return the ids that it assigned.
        for author in {author for author, _, _ in rows}:
            for item in await self.accounts[author].get_user_feed_items(author, page_size=100):
                if item.post.text in imports:
                    imports[item.post.text][0].id = item.post.id
        for post, age in imports.values():
            assert post.id, f"{post} was imported, but is absent from its author's user feed"
            self.model.import_post(post, age)

    async def edit_post(self, user, post, mentions=frozenset(), visibility="", list_id=0, phrase="", keep_text=False):
        text = None if keep_text else self._build_text(mentions, phrase)
        call = self.accounts[user].edit_post(post, text, visibility=_get_visibility_name(visibility), list_id=list_id)
        await self._apply_to_both(
            call, lambda _: self.model.edit_post(user, post, text, mentions, visibility, list_id, phrase)
        )

    async def delete_post(self, user, post):
        await self._apply_to_both(self.accounts[user].delete_post(post), lambda _: self.model.delete_post(user, post))

    async def expire_post(self, user, post):
        """Schedules the deletion of `post`, and returns after the deletion time."""
        await self._apply_until_expired(
            user,
            lambda expires_at: self.accounts[user].schedule_deletion(post, expires_at),
            lambda _: self.model.expire_post(user, post),
        )

    async def set_taken_down(self, post, taken_down):
        request = post_pb2.TakeDownPostRequest if taken_down else post_pb2.RestorePostRequest
        call = self._deployment.call(request(post_id=post.id, **_MODERATOR))
        await self._apply_to_both(call, lambda _: self.model.set_taken_down(post, taken_down))

    async def repost(self, user, post, reposted):
        account, model = self.accounts[user], self.model
        if not reposted:
            await self._apply_to_both(account.unrepost(post), lambda _: model.unrepost(user, post))
        elif entry_id := await self._apply_to_both(
            account.repost(post), lambda created_id: model.repost(user, post, created_id)
        ):
            assert entry_id == model.get_reposts(post)[user].id, "a duplicate repost must return the original entry id"

    async def like(self, user, post, liked):
        await self._apply_to_both(self.accounts[user].like(post, liked), lambda _: self.model.like(user, post, liked))

    async def bookmark(self, user, post, bookmarked):
        await self._apply_to_both(
            self.accounts[user].bookmark(post, bookmarked), lambda _: self.model.bookmark(user, post, bookmarked)
        )

    async def mark_read(self, user, entry):
        call = self._deployment.call(feed_pb2.MarkReadRequest(viewer_id=user, entry_id=entry.id))
        await self._apply_to_both(call, lambda _: self.model.mark_read(user, entry))

    async def mark_notifications_read(self, user):
        call = self._deployment.call(
            notification_pb2.MarkNotificationsReadRequest(viewer_id=user, notification_id=2**63 - 1)
        )
        await self._apply_to_both(call, lambda _: self.model.mark_notifications_read(user))

    async def follow_tag(self, user, tag, following):
        call = self.accounts[user].follow_tag(f"#{self._tags[tag].upper()}", following)
        await self._apply_to_both(call, lambda _: self.model.follow_tag(user, tag, following))

    async def set_filter(self, user, keyword, keyword_input, enabled):
        request = (
            relation_controls_pb2.SetKeywordFilterRequest
            if enabled
            else relation_controls_pb2.DeleteKeywordFilterRequest
        )
        call = self._deployment.call(request(user_id=user, keyword=keyword_input))
        await self._apply_to_both(call, lambda _: self.model.set_filter(user, keyword, enabled))

    async def filter_until_expired(self, user, keyword):
        """Adds a filter on `keyword` with a short expiry, and returns after the filter has expired."""
        account = self.accounts[user]
        await self._apply_until_expired(
            user,
            lambda expires_at: account.add_filter(keyword, expires_at),
            lambda _: self.model.set_filter(user, keyword, False),
        )

    async def set_pin(self, user, post, pinned):
        await self._apply_to_both(
            self.accounts[user].pin_post(post, pinned), lambda _: self.model.set_pin(user, post, pinned)
        )

    async def _apply_to_both(self, call, apply_to_model):
        """Awaits `call`, passes its result to `apply_to_model`, and asserts that the outcomes match.

        The model reads assigned ids from the result. Returns the result, which is None after a rejection.
        """
        result, outcome, expected = None, "OK", ("OK",)
        try:
            result = await call
        except ServiceError as error:
            outcome = error.reason
            if error.code != CODES.get(outcome):
                raise
            self.rejection_count += 1
        try:
            apply_to_model(result)
        except RejectedError as rejection:
            expected = rejection.args
        assert outcome in expected, f"the product returned {outcome}, but the model expects {' or '.join(expected)}"
        return result

    async def _apply_until_expired(self, user, write, apply_to_model):
        async def write_and_wait_for_expiry():
            for seconds in (0.05, 0.5, 5):
                expires_at = get_future_time(seconds=seconds)
                try:
                    await write(expires_at)
                except ServiceError as error:
                    # On a busy machine, `expires_at` may have passed before the request arrived.
                    if error.reason != "INVALID_FIELD" or expires_at > get_future_time():
                        raise
                else:
                    # The read caches an entity that then expires with no write to invalidate it.
                    await self.accounts[user].get_home_page()
                    return await wait_until_after(expires_at)
            raise AssertionError("every expires_at value was rejected as already past")

        await self._apply_to_both(write_and_wait_for_expiry(), apply_to_model)

    def _build_text(self, mentions, phrase):
        names = [self.accounts[user].at for user in sorted(mentions)]
        return " ".join([f"text {next(self._serial_numbers)}", *names, phrase.format(*self._tags)]).strip()


def _get_visibility_name(name):
    return f"VISIBILITY_{name or 'UNSPECIFIED'}"


def _build_create_request(post):
    return post_pb2.CreatePostRequest(
        author_id=post.author,
        text=post.text,
        visibility=_get_visibility_name(post.visibility),
        list_id=post.list_id,
        reply_to_id=post.parent.id if post.parent else 0,
        quote_of_id=post.quoted.id if post.quoted else 0,
        reply_policy=f"REPLY_POLICY_{post.reply_policy}",
        quote_policy=f"QUOTE_POLICY_{post.quote_policy}",
        language="en",
        media=[_PHOTO] * post.media,
    )
