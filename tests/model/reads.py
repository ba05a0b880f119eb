"""Compares reads with the model. No write may run concurrently.

Any comparison is valid at any time. After `record_settle`, they also require other accounts' entries up to that
point and, until `record_write`, exact counters.
"""

from feedmesh.v1 import fanout_pb2, feed_controls_pb2, feed_pb2, profile_pb2
from feedmesh.v1.resources_pb2 import Visibility
from tests.harness.errors import get_outcome
from tests.model.scrolls import ScrollChecker
from tests.model.state import ANONYMOUS, deduplicate_entries
from tests.model.writes import get_fields


class ReadComparator:
    def __init__(self, deployment, model):
        self._deployment = deployment
        self._call = deployment.call
        self._model = model
        self._settled = False
        self._delivered = set()
        self._open_scrolls = {}
        # Maps each viewer to a refresh token and the entries that a refresh from that token may omit.
        self._refreshes = {}

    def record_settle(self):
        self._model.settle()
        self._settled, self._delivered = True, set(self._model.entries)

    def record_write(self):
        self._settled = False

    async def compare_home(self, viewer, page_size):
        """Compares every page of the home feed of `viewer`."""
        await self._finish_scroll(await self.compare_first_page(viewer, page_size))

    async def compare_first_page(self, viewer, page_size):
        request = feed_pb2.GetHomeFeedRequest(viewer_id=viewer, page_size=page_size)
        scroll = self._open_scrolls[viewer] = ScrollChecker(
            request, lambda: self._model.get_home_feed(viewer), self._build_required_predicate(viewer)
        )
        page = await self._read_next_page(scroll)
        self._refreshes.setdefault(viewer, (page.refresh_token, set(self._model.entries) - scroll.skipped_entries))
        return scroll

    async def compare_next_page(self, viewer, page_size):
        """Compares the next page of the open scroll of `viewer`, or the first page if no scroll is open."""
        scroll = self._open_scrolls.get(viewer)
        await (
            self._read_next_page(scroll) if scroll and not scroll.ended else self.compare_first_page(viewer, page_size)
        )

    async def compare_refresh(self, viewer, page_size):
        if viewer not in self._refreshes:
            await self.compare_first_page(viewer, page_size)
        (token, optional_entries), is_required = self._refreshes[viewer], self._build_required_predicate(viewer)
        request = feed_pb2.RefreshHomeFeedRequest(viewer_id=viewer, refresh_token=token, page_size=page_size)
        scroll = ScrollChecker(
            request,
            lambda: self._model.get_home_feed(viewer),
            lambda e: e.sequence > 0 and e not in optional_entries and is_required(e),
        )
        page = await self._read_next_page(scroll)
        while not scroll.ended:
            page = await self._read_next_page(scroll)
        self._refreshes[viewer] = (
            page.refresh_token,
            set(self._model.entries) - (scroll.skipped_entries - optional_entries),
        )

    async def compare_user_feed(self, viewer, user, page_size, **filters):
        request = feed_pb2.GetUserFeedRequest(viewer_id=viewer, user_id=user, page_size=page_size, **filters)
        await self._compare_all_pages(request, lambda: self._model.get_user_feed(viewer, user, **filters))

    async def compare_list_feed(self, viewer, list_id, page_size):
        request = feed_controls_pb2.GetListFeedRequest(viewer_id=viewer, list_id=list_id, page_size=page_size)
        await self._compare_all_pages(request, lambda: self._model.get_list_feed(viewer, list_id))

    async def compare_mentions(self, viewer, page_size, direct_only=False):
        request = feed_controls_pb2.GetMentionsFeedRequest(
            viewer_id=viewer, page_size=page_size, direct_only=direct_only
        )
        await self._compare_all_pages(request, lambda: self._model.get_mentions_feed(viewer, direct_only))

    async def compare_pins(self, viewer, user):
        response = await self._call(feed_controls_pb2.ListPinnedPostsRequest(viewer_id=viewer, user_id=user))
        self._check_posts(viewer, response, self._model.pins[user][::-1])

    async def check_account_missing(self, viewer, user):
        """Checks that reads of a deleted account fail with ACCOUNT_NOT_FOUND."""
        for request in (
            feed_pb2.GetHomeFeedRequest(viewer_id=user),
            feed_pb2.GetUserFeedRequest(viewer_id=viewer, user_id=user),
            feed_pb2.GetProfileViewRequest(viewer_id=viewer, user_id=user),
        ):
            assert await get_outcome(self._call(request)) == "ACCOUNT_NOT_FOUND", f"{user} is deleted: {request}"

    async def compare_post(self, viewer, post):
        call = self._call(feed_pb2.GetPostRequest(viewer_id=viewer, post_id=post.id))
        if self._model.can_see(viewer, post):
            response = await call
            self._check_item(viewer, response.item, post, response.degraded)
        else:
            assert await get_outcome(call) == "POST_NOT_FOUND", f"{viewer} may not see {post}"

    async def compare_thread(self, viewer, post, page_size):
        """Compares the thread of `post`, and returns the placeholder count among `post` and its replies."""
        request = feed_pb2.GetThreadRequest(viewer_id=viewer, post_id=post.id, page_size=page_size)
        if not self._model.is_in_thread(viewer, post):
            assert await get_outcome(self._call(request)) == "POST_NOT_FOUND", f"{viewer} may not see {post}"
            return 0
        pages = await self._deployment.fetch_pages(request)
        reply_items = [item for page in pages for item in page.replies]
        items = [*pages[0].ancestors, pages[0].item, *reply_items]
        posts = [*post.ancestors[::-1], post, *self._model.get_thread_replies(viewer, post)]
        actual = [(item.entry_id, not item.unavailable) for item in items]
        # A placeholder among the ancestors has no entry_id.
        expected = [
            (member.id if is_visible or member not in post.ancestors else 0, is_visible)
            for member in posts
            for is_visible in [self._model.can_see(viewer, member)]
        ]
        assert actual == expected, f"the thread of {post} for viewer {viewer} is {actual}, expected {expected}"
        assert all(len(page.replies) == page_size for page in pages[:-1]), f"a page of {post} is not full"
        degraded = [source for page in pages for source in page.degraded]
        for item, member in zip(items, posts, strict=True):
            if item.unavailable:
                assert item == feed_pb2.FeedItem(entry_id=item.entry_id, unavailable=True)
            else:
                self._check_item(viewer, item, member, degraded)
        return sum(item.unavailable for item in (pages[0].item, *reply_items))

    async def compare_moderation_log(self, user):
        """Compares the moderation log of the deleted account `user`. An empty log must yield ACCOUNT_NOT_FOUND."""
        call = self._call(profile_pb2.ListAccountModerationRequest(user_id=user, page_size=100))
        if expected := self._model.moderation_logs[user]:
            assert [record.hidden for record in reversed((await call).records)] == expected
        else:
            assert await get_outcome(call) == "ACCOUNT_NOT_FOUND"

    async def compare_batch(self, viewer, posts):
        response = await self._call(feed_pb2.BatchGetPostsRequest(viewer_id=viewer, post_ids=[p.id for p in posts]))
        self._check_posts(viewer, response, posts)

    async def compare_reaction_lists(self, viewer):
        for request, reactions in (
            (feed_pb2.ListLikedPostsRequest, self._model.likes),
            (feed_pb2.ListBookmarksRequest, self._model.bookmarks),
        ):
            self._check_posts(
                viewer, await self._call(request(viewer_id=viewer, page_size=100)), reactions[viewer][::-1]
            )

    async def compare_profile(self, viewer, user):
        view = await self._call(feed_pb2.GetProfileViewRequest(viewer_id=viewer, user_id=user))
        relationship, counts = self._model.get_relationship(viewer, user), self._model.get_profile_counts(user)
        assert get_fields(view.relationship, relationship) == relationship, (
            f"the relationship of {viewer} to {user} in {view}is not {relationship}"
        )
        if self._settled and not view.degraded and (viewer == user or user not in self._model.suspended):
            assert get_fields(view.counts, counts) == counts, f"{view}is not {counts}"

    async def compare_unread_count(self, viewer):
        assert self._settled, "the count is exact only after settling"
        response = await self._call(feed_pb2.GetUnreadCountRequest(viewer_id=viewer))
        expected = min(100, self._model.count_unread(viewer))
        assert response.count == expected, f"{viewer} has {expected} unread, not {response.count}"

    async def compare_explanation(self, viewer, post):
        """Compares ExplainFeed for `post`, and returns its route, or None if it is not in the home feed."""
        actual = await self._call(feed_pb2.ExplainFeedRequest(viewer_id=viewer, post_id=post.id))
        entry = next((entry for entry in self._model.get_home_feed(viewer) if entry.post is post), None)
        context = f"ExplainFeed for viewer {viewer} returned\n{actual}for {entry or post}"
        assert actual.in_home == bool(entry), context
        if not entry:
            exclusion = feed_pb2.Exclusion.Name(actual.exclusion).removeprefix("EXCLUSION_")
            assert exclusion in self._model.get_exclusions(viewer, post), context
            return None
        assert (actual.entry_id, actual.reposted_by_id) == (entry.id, entry.creator_id if entry.is_repost else 0), (
            context
        )
        route = fanout_pb2.Route.Name(actual.route).removeprefix("ROUTE_")
        assert (route == "OWN") == (entry.creator_id == viewer), context
        followed = entry.creator_id == viewer or (viewer, entry.creator_id) in self._model.follows
        assert route == "TAG" if not followed else route != "TAG" or self._model.has_followed_tag(viewer, entry), (
            context
        )
        assert route != "PENDING" or entry not in self._delivered, context
        return route

    def _build_required_predicate(self, viewer):
        def is_required(entry):
            indeterminate = not self._settled and self._model.is_indeterminate(viewer, entry)
            return entry.creator_id == viewer or (entry in self._delivered and not indeterminate)

        return is_required

    async def _compare_all_pages(self, request, get_entries):
        await self._finish_scroll(
            ScrollChecker(request, get_entries, self._build_required_predicate(request.viewer_id))
        )

    async def _finish_scroll(self, scroll):
        while not scroll.ended:
            await self._read_next_page(scroll)
        if self._settled:
            assert scroll.returned_entries == deduplicate_entries(scroll.get_entries())

    async def _read_next_page(self, scroll):
        page = await self._call(scroll.request)
        for item, entry in zip(page.items, scroll.check_page(page), strict=True):
            assert item.reposted_by.user_id == (entry.creator_id if entry.is_repost else 0), f"{item}is not {entry}"
            self._check_item(scroll.request.viewer_id, item, entry.post, page.degraded)
        return page

    def _check_posts(self, viewer, response, posts):
        visible = [post for post in posts if self._model.can_see(viewer, post)]
        ids = [item.post.id for item in response.items]
        assert ids == [post.id for post in visible], f"viewer {viewer} received post ids {ids}, but may see {visible}"
        for item, post in zip(response.items, visible, strict=True):
            self._check_item(viewer, item, post, response.degraded)

    def _check_item(self, viewer, item, post, degraded, nested=False):
        model, actual_post = self._model, item.post
        actual = {
            "post": (
                actual_post.id,
                item.author.user_id,
                actual_post.text,
                actual_post.reply_to_id,
                actual_post.taken_down,
            ),
            "visibility": Visibility.Name(actual_post.visibility).removeprefix("VISIBILITY_"),
            "mentions": {mention.user_id for mention in actual_post.mentions},
            "quoted": item.HasField("quoted"),
            "inherits_audience": actual_post.inherits_audience,
            "muted": item.muted,
        }
        quoted = bool(post.quoted) and not nested and model.can_see_quote(viewer, post)
        expected = {
            "post": (post.id, post.author, post.text, post.parent.id if post.parent else 0, post.taken_down),
            "visibility": post.visibility,
            "mentions": post.mentions,
            "quoted": quoted,
            "inherits_audience": post.inherits_audience,
            "muted": model.is_muted(viewer, post, item.reposted_by.user_id),
        }
        if not nested:
            actual["quote_unavailable"] = item.quote_unavailable
            expected["quote_unavailable"] = bool(post.quoted) and not quoted
        if viewer != ANONYMOUS and feed_pb2.SOURCE_VIEWER_STATE not in degraded:
            expected |= (state := model.get_viewer_state(viewer, post))
            actual |= get_fields(item.viewer, state)
        if self._settled and feed_pb2.SOURCE_COUNTERS not in degraded:
            expected |= (counters := model.get_counters(post))
            actual |= get_fields(item.counters, counters)
        mismatches = {name: (actual[name], value) for name, value in expected.items() if actual[name] != value}
        assert not mismatches, f"for {viewer}, the product and the model differ in {mismatches} of {post}"
        if quoted:
            self._check_item(viewer, item.quoted, post.quoted, degraded, nested=True)
