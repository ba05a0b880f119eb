"""Profiles and lists of accounts, filtered for one viewer."""

from feedmesh.v1.feed_pb2 import ListFollowerProfilesRequest, ProfileCounts
from feedmesh.v1.resources_pb2 import VISIBILITY_FOLLOWERS
from tests.harness.errors import get_outcome


async def test_a_profile_view_has_its_counts_and_its_relationship_to_the_viewer(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b)
    await c.follow(b)
    await b.follow(c)
    posts = await b.create_posts(4)
    await b.create_reply(posts[0])
    await b.repost(await c.create_post())
    await b.delete_post(posts[1])
    await b.edit_post(posts[2], visibility=VISIBILITY_FOLLOWERS)
    await deployment.settle()

    view = await a.get_profile_view(b)

    assert view.profile == b.profile
    assert (
        view.counts
        == (await deployment.anonymous.get_profile_view(b)).counts
        == ProfileCounts(followers=2, following=1, posts=3)
    )
    assert view.relationship == await a.get_relationship(b)


async def test_follower_list_has_profiles_and_relationships_newest_first(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await d.follow(b)
    await c.follow(b)
    await a.follow(d)

    people = await deployment.fetch_all(
        ListFollowerProfilesRequest(viewer_id=a.id, user_id=b.id, page_size=1), "people"
    )

    assert [(profile_view.profile, profile_view.relationship.following) for profile_view in people] == [
        (c.profile, False),
        (d.profile, True),
    ]


async def test_private_accounts_follow_lists_are_visible_only_to_itself_and_its_followers(deployment):
    a, b, c, requester = await deployment.create_accounts("a b c requester")
    await a.follow(b)
    await b.follow(c)
    await b.update_profile(private=True)
    await requester.follow(b)

    for viewer in (a, b):
        assert (await viewer.list_follower_profiles(b), await viewer.list_following_profiles(b)) == ([a.id], [c.id])
    for viewer in (c, requester, deployment.anonymous):
        assert (
            await get_outcome(viewer.list_follower_profiles(b))
            == await get_outcome(viewer.list_following_profiles(b))
            == "ACCOUNT_PRIVATE"
        )


async def test_an_accounts_lists_are_refused_across_a_block(deployment):
    a, b = await deployment.create_accounts("a b")
    await b.block(a)

    assert (
        await get_outcome(a.list_follower_profiles(b)) == await get_outcome(b.list_following_profiles(a)) == "BLOCKED"
    )


async def test_account_lists_omit_blocked_and_suspended_accounts(deployment):
    a, b, plain, blocker, blocked, suspended = await deployment.create_accounts("a b plain blocker blocked suspended")
    post = await b.create_post()
    for other in (plain, blocker, blocked, suspended):
        await other.follow(b)
        await b.follow(other)
        await other.like(post)
        await other.repost(post)
    await deployment.settle()
    assert len(await a.list_likers(post)) == 4

    await blocker.block(a)
    await a.block(blocked)
    await suspended.suspend_account()

    assert (
        await a.list_follower_profiles(b, page_size=1) == await a.list_following_profiles(b, page_size=1) == [plain.id]
    )
    assert await a.list_likers(post, page_size=1) == await a.list_reposters(post, page_size=1) == [plain.id]


async def test_a_private_account_is_among_likers_and_reposters_only_for_itself_and_its_followers(deployment):
    a, b, c, follower = await deployment.create_accounts("a b c follower")
    await follower.follow(c)
    await c.update_profile(private=True)
    post = await b.create_post()
    await c.like(post)
    await c.repost(post)
    await deployment.settle()

    for viewer, expected_ids in ((c, [c.id]), (follower, [c.id]), (a, []), (deployment.anonymous, [])):
        assert await viewer.list_likers(post) == await viewer.list_reposters(post) == expected_ids


async def test_likers_of_a_private_accounts_post_are_hidden_from_a_mentioned_non_follower(deployment):
    a, b, follower = await deployment.create_accounts("a b follower")
    await follower.follow(b)
    await b.update_profile(private=True)
    post = await b.create_post(a.at)
    await follower.like(post)
    await deployment.settle()

    assert await b.list_likers(post) == await follower.list_likers(post) == [follower.id]
    assert await get_outcome(a.list_likers(post)) == "ACCOUNT_PRIVATE"
