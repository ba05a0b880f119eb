"""Calls the API as one account. A parameter for a post or an account also accepts its id."""

from google.protobuf.field_mask_pb2 import FieldMask

from feedmesh.v1 import counter_pb2, fanout_pb2, feed_pb2, post_pb2, profile_deletion_pb2, profile_pb2, relation_pb2
from feedmesh.v1 import feed_controls_pb2 as feed_controls
from feedmesh.v1 import relation_controls_pb2 as controls
from feedmesh.v1.post_controls_pb2 import SetPinRequest
from feedmesh.v1.resources_pb2 import Profile
from tests.harness.errors import get_outcome
from tests.harness.waiting import wait_until


def get_id(entity):
    return getattr(entity, "id", entity)


def get_post_ids(items):
    return [item.post.id for item in items]


def sort_newest_first(*runs):
    return sorted((get_id(post) for run in runs for post in run), reverse=True)


def build_mask(*paths):
    return FieldMask(paths=paths)


class Account:
    def __init__(self, deployment, profile):
        self._deployment = deployment
        self._call = deployment.call
        self.profile = profile
        self.id = profile.user_id
        self.at = f"@{profile.username}"
        self.inbox_key = f"inbox:{{{self.id % 64}}}:{self.id}"
        self.recent_key = f"recent:{{{self.id % 64}}}:{self.id}"

    def __repr__(self):
        return f"<{self.profile.display_name or 'account'} {self.id}>"

    def with_deployment(self, deployment):
        """Returns the same account, with calls sent through `deployment`."""
        return Account(deployment, self.profile)

    # Profiles

    async def update_profile(self, **fields):
        profile = Profile(user_id=self.id, **fields)
        return (
            await self._call(profile_pb2.UpdateProfileRequest(profile=profile, update_mask=build_mask(*fields)))
        ).profile

    async def suspend_account(self, actor="moderator", reason="spam"):
        await self._call(profile_pb2.SuspendAccountRequest(user_id=self.id, actor=actor, reason=reason))

    async def reinstate_account(self, actor="moderator", reason="appeal"):
        await self._call(profile_pb2.ReinstateAccountRequest(user_id=self.id, actor=actor, reason=reason))

    async def delete_account(self):
        await self._call(profile_deletion_pb2.DeleteAccountRequest(user_id=self.id))

    # Relations

    async def follow(self, *targets):
        return [await self._change_relationship(relation_pb2.FollowRequest, target) for target in targets][-1]

    async def unfollow(self, target):
        return await self._change_relationship(relation_pb2.UnfollowRequest, target)

    async def block(self, target):
        return await self._change_relationship(relation_pb2.BlockRequest, target)

    async def unblock(self, target):
        return await self._change_relationship(relation_pb2.UnblockRequest, target)

    async def mute(self, target, until=None):
        return await self._change_relationship(relation_pb2.MuteRequest, target, expires_at=until)

    async def unmute(self, target):
        return await self._change_relationship(relation_pb2.UnmuteRequest, target)

    async def accept_follow_request(self, follower):
        return await self._change_relationship(relation_pb2.AcceptFollowRequest, follower)

    async def reject_follow_request(self, follower):
        return await self._change_relationship(relation_pb2.RejectFollowRequest, follower)

    async def remove_follower(self, follower):
        return await self._change_relationship(relation_pb2.RemoveFollowerRequest, follower)

    async def get_relationship(self, target):
        request = relation_pb2.BatchGetRelationshipsRequest(user_id=self.id, target_ids=[get_id(target)])
        return (await self._call(request)).relationships[0]

    async def list_followers(self, **fields):
        return await self._deployment.fetch_all(
            relation_pb2.ListFollowersRequest(user_id=self.id, **fields), "user_ids"
        )

    async def list_following(self, **fields):
        return await self._deployment.fetch_all(
            relation_pb2.ListFollowingRequest(user_id=self.id, **fields), "user_ids"
        )

    async def create_list(self, *members, name="friends"):
        list_id = (await self._call(relation_pb2.CreateListRequest(user_id=self.id, name=name))).list.id
        for member in members:
            await self.set_member(list_id, member)
        return list_id

    async def set_member(self, list_id, target, member=True):
        await self._call(
            relation_pb2.SetListMemberRequest(user_id=self.id, list_id=list_id, target_id=get_id(target), member=member)
        )

    async def delete_list(self, list_id):
        await self._call(relation_pb2.DeleteListRequest(user_id=self.id, list_id=list_id))

    async def _change_relationship(self, request, target, **fields):
        return (await self._call(request(user_id=self.id, target_id=get_id(target), **fields))).relationship

    # Posts

    async def create_post(self, text="hello", **fields):
        return (await self._call(post_pb2.CreatePostRequest(author_id=self.id, text=text, **fields))).post

    async def create_posts(self, count, **fields):
        """Publishes `count` posts sequentially, and returns their ids in feed order (newest first)."""
        return [(await self.create_post(f"post {number}", **fields)).id for number in range(count)][::-1]

    async def create_reply(self, parent, text="a reply", **fields):
        return await self.create_post(text, reply_to_id=get_id(parent), **fields)

    async def create_quote(self, quoted, text="a quote", **fields):
        return await self.create_post(text, quote_of_id=get_id(quoted), **fields)

    async def edit_post(self, post, text=None, **fields):
        request = post_pb2.EditPostRequest(author_id=self.id, post_id=get_id(post), text=text, **fields)
        return (await self._call(request)).post

    async def delete_post(self, post):
        await self._call(post_pb2.DeletePostRequest(author_id=self.id, post_id=get_id(post)))

    async def schedule_deletion(self, post, moment):
        request = post_pb2.SchedulePostDeletionRequest(author_id=self.id, post_id=get_id(post), expires_at=moment)
        return (await self._call(request)).post

    async def repost(self, post):
        return (await self._call(post_pb2.RepostRequest(user_id=self.id, post_id=get_id(post)))).entry_id

    async def unrepost(self, post):
        await self._call(post_pb2.UnrepostRequest(user_id=self.id, post_id=get_id(post)))

    # Controls

    async def follow_tag(self, tag, following=True):
        await self._call(controls.SetTagFollowRequest(user_id=self.id, tag=tag, following=following))

    async def hide_reposts(self, target, hidden=True):
        return await self._change_relationship(controls.SetRepostsHiddenRequest, target, hidden=hidden)

    async def add_filter(self, keyword, until=None):
        await self._call(controls.SetKeywordFilterRequest(user_id=self.id, keyword=keyword, expires_at=until))

    async def pin_post(self, post, pinned=True):
        await self._call(SetPinRequest(author_id=self.id, post_id=get_id(post), pinned=pinned))

    async def get_pinned_ids(self, user, **fields):
        return await self._list_post_ids(feed_controls.ListPinnedPostsRequest, user_id=get_id(user), **fields)

    async def get_list_feed(self, list_id, **fields):
        return await self._list_post_ids(feed_controls.GetListFeedRequest, list_id=list_id, **fields)

    async def get_mentions_feed(self, **fields):
        return await self._list_post_ids(feed_controls.GetMentionsFeedRequest, **fields)

    async def _list_post_ids(self, request, **fields):
        return get_post_ids(await self._deployment.fetch_all(request(viewer_id=self.id, **fields)))

    # Reactions

    async def like(self, post, liked=True):
        await self._call(counter_pb2.SetLikeRequest(user_id=self.id, post_id=get_id(post), liked=liked))

    async def bookmark(self, post, bookmarked=True):
        await self._call(counter_pb2.SetBookmarkRequest(user_id=self.id, post_id=get_id(post), bookmarked=bookmarked))

    async def set_vote(self, post, *options):
        await self._call(counter_pb2.SetVoteRequest(user_id=self.id, post_id=get_id(post), options=options))

    # Read RPCs

    async def get_home_page(self, **fields):
        return await self._call(feed_pb2.GetHomeFeedRequest(viewer_id=self.id, **fields))

    async def get_home_items(self, **fields):
        return await self._deployment.fetch_all(feed_pb2.GetHomeFeedRequest(viewer_id=self.id, **fields))

    async def get_home_ids(self, **fields):
        """Returns the post ids from all pages of the home feed."""
        return get_post_ids(await self.get_home_items(**fields))

    async def get_user_feed_items(self, user, **fields):
        return await self._deployment.fetch_all(
            feed_pb2.GetUserFeedRequest(viewer_id=self.id, user_id=get_id(user), **fields)
        )

    async def get_user_feed_ids(self, user, **fields):
        """Returns the post ids from all pages of the user feed of `user`."""
        return get_post_ids(await self.get_user_feed_items(user, **fields))

    async def get_refresh_page(self, token, **fields):
        return await self._call(feed_pb2.RefreshHomeFeedRequest(viewer_id=self.id, refresh_token=token, **fields))

    async def get_refreshed_ids(self, token, **fields):
        """Returns the post ids of a complete refresh, and the next refresh token."""
        request = feed_pb2.RefreshHomeFeedRequest(viewer_id=self.id, refresh_token=token, **fields)
        pages = await self._deployment.fetch_pages(request)
        return [item.post.id for page in pages for item in page.items], pages[-1].refresh_token

    async def get_item(self, post, **fields):
        """Returns the FeedItem for `post`. Retries while `degraded` is set, because optional sources can time out."""
        request = feed_pb2.GetPostRequest(viewer_id=self.id, post_id=get_id(post), **fields)
        return (await wait_until(lambda: self._call(request), lambda response: not response.degraded)).item

    async def get_counters(self, post):
        return (await self.get_item(post)).counters

    async def can_see(self, post):
        result = await get_outcome(self._call(feed_pb2.GetPostRequest(viewer_id=self.id, post_id=get_id(post))))
        assert result in ("OK", "POST_NOT_FOUND")
        return result == "OK"

    async def batch_get_items(self, *posts, **fields):
        request = feed_pb2.BatchGetPostsRequest(viewer_id=self.id, post_ids=map(get_id, posts), **fields)
        return list((await self._call(request)).items)

    async def get_thread(self, post, **fields):
        return await self._call(feed_pb2.GetThreadRequest(viewer_id=self.id, post_id=get_id(post), **fields))

    async def list_revisions(self, post, **fields):
        request = feed_pb2.ListPostRevisionsRequest(viewer_id=self.id, post_id=get_id(post), **fields)
        return await self._deployment.fetch_all(request, "revisions")

    async def list_liked_ids(self, **fields):
        return get_post_ids(
            await self._deployment.fetch_all(feed_pb2.ListLikedPostsRequest(viewer_id=self.id, **fields))
        )

    async def list_bookmark_ids(self, **fields):
        return get_post_ids(
            await self._deployment.fetch_all(feed_pb2.ListBookmarksRequest(viewer_id=self.id, **fields))
        )

    async def list_likers(self, post, **fields):
        return await self._list_user_ids(feed_pb2.ListLikersRequest, post_id=get_id(post), **fields)

    async def list_reposters(self, post, **fields):
        return await self._list_user_ids(feed_pb2.ListRepostersRequest, post_id=get_id(post), **fields)

    async def list_follower_profiles(self, user, **fields):
        return await self._list_user_ids(feed_pb2.ListFollowerProfilesRequest, user_id=get_id(user), **fields)

    async def list_following_profiles(self, user, **fields):
        return await self._list_user_ids(feed_pb2.ListFollowingProfilesRequest, user_id=get_id(user), **fields)

    async def get_profile_view(self, user):
        request = feed_pb2.GetProfileViewRequest(viewer_id=self.id, user_id=get_id(user))
        return await wait_until(lambda: self._call(request), lambda response: not response.degraded)

    async def explain_post(self, post):
        return await self._call(feed_pb2.ExplainFeedRequest(viewer_id=self.id, post_id=get_id(post)))

    async def get_delivery_route(self, post):
        """Returns the home feed delivery route of `post`: "PUSHED", "PULLED", "COLD", "PENDING" or "OWN"."""
        return fanout_pb2.Route.Name((await self.explain_post(post)).route).removeprefix("ROUTE_")

    async def _list_user_ids(self, request, **fields):
        people = await self._deployment.fetch_all(request(viewer_id=self.id, **fields), "people")
        return [person.profile.user_id for person in people]
