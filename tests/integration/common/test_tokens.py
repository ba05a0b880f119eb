"""A token is valid only for its query, and on any process."""

import pytest

from feedmesh.v1 import feed_pb2 as feed
from feedmesh.v1 import relation_pb2 as relation
from tests.harness.errors import expect_error, get_outcome


@pytest.fixture(scope="module")
async def lists(deployment):
    """First-page requests for lists that each have a second page."""
    a, b, c = await deployment.create_accounts("a b c")
    posts = await b.create_posts(3)
    for reader in (a, c):
        await reader.follow(b)
        await b.follow(reader)
        await reader.repost(posts[0])
        await reader.create_reply(posts[0])
        await b.edit_post(posts[0], f"edited for {reader.id}")
        for post in posts:
            await reader.like(post)
            await reader.bookmark(post)
    await deployment.settle()
    requests = [
        feed.GetHomeFeedRequest(viewer_id=a.id),
        feed.GetHomeFeedRequest(viewer_id=c.id),
        feed.GetUserFeedRequest(viewer_id=a.id, user_id=a.id),
        feed.GetUserFeedRequest(viewer_id=a.id, user_id=b.id),
        feed.GetThreadRequest(viewer_id=a.id, post_id=posts[0]),
        feed.ListPostRevisionsRequest(viewer_id=a.id, post_id=posts[0]),
        feed.ListLikedPostsRequest(viewer_id=a.id),
        feed.ListBookmarksRequest(viewer_id=a.id),
        feed.ListLikersRequest(viewer_id=a.id, post_id=posts[0]),
        feed.ListLikersRequest(viewer_id=a.id, post_id=posts[1]),
        feed.ListRepostersRequest(viewer_id=a.id, post_id=posts[0]),
        feed.ListFollowerProfilesRequest(viewer_id=a.id, user_id=b.id),
        feed.ListFollowingProfilesRequest(viewer_id=a.id, user_id=b.id),
        relation.ListFollowersRequest(user_id=b.id),
        relation.ListFollowingRequest(user_id=b.id),
    ]
    return [copy_request(request, page_size=1) for request in requests]


def copy_request(request, **fields):
    copy = type(request)()
    copy.CopyFrom(request)
    copy.MergeFrom(type(request)(**fields))
    return copy


async def test_token_is_valid_only_for_its_own_query(deployment, lists):
    for source in lists:
        token = (await deployment.call(source)).next_page_token
        results = [await get_outcome(deployment.call(copy_request(request, page_token=token))) for request in lists]
        assert results == ["OK" if request is source else "INVALID_TOKEN" for request in lists], type(source)


async def test_corrupted_token_is_rejected(deployment, lists):
    for request in lists:
        token = (await deployment.call(request)).next_page_token
        flipped = [token[:at] + ("A" if token[at] != "A" else "B") + token[at + 1 :] for at in (0, len(token) // 2)]
        for mangled in (*flipped, token[:-3], token + "AAAA", "0", "not a token", "页", "A" * 100_000):
            with expect_error("INVALID_TOKEN"):
                await deployment.call(copy_request(request, page_token=mangled))


async def test_a_negative_page_size_is_refused(deployment, lists):
    for request in lists:
        with expect_error("INVALID_FIELD", "page_size"):
            await deployment.call(copy_request(request, page_size=-1))


async def test_the_page_size_may_change_between_pages(deployment):
    b = await deployment.create_account()
    posts = await b.create_posts(4)

    token = (await b.get_home_page(page_size=1)).next_page_token

    assert await b.get_home_ids(page_token=token, page_size=50) == posts[1:]


async def test_a_refresh_token_is_neither_a_page_token_nor_another_viewers(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.create_posts(2)
    page = await a.get_home_page(page_size=1)

    with expect_error("INVALID_TOKEN"):
        await a.get_home_ids(page_token=page.refresh_token)
    with expect_error("INVALID_TOKEN"):
        await a.get_refreshed_ids(page.next_page_token)
    with expect_error("INVALID_TOKEN"):
        await b.get_refreshed_ids(page.refresh_token)


async def test_tokens_survive_a_restart_of_the_feed_service_and_a_redis_flush(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(4)
    await deployment.settle()
    page = await a.get_home_page(page_size=2)

    async with deployment.kill_processes("feed"):
        await deployment.redis.flushall()
        newer = await b.create_post()

    assert await a.get_home_ids(page_token=page.next_page_token) == posts[2:]
    assert newer.id in (await a.get_refreshed_ids(page.refresh_token))[0]
