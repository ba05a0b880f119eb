"""Pagination returns every entry once and in full pages, also when entries are hidden or deleted during a scroll."""

import asyncio
from datetime import UTC, datetime

import pytest

from feedmesh.v1.feed_pb2 import GetHomeFeedRequest, GetUserFeedRequest
from feedmesh.v1.post_pb2 import CreatePostRequest, ImportedPost, ImportPostsRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_PUBLIC
from tests.harness.account import get_post_ids
from tests.harness.waiting import get_future_time


async def import_posts(deployment, author, creation_times, visibility=VISIBILITY_PUBLIC):
    posts = [
        ImportedPost(
            post=CreatePostRequest(author_id=author.id, text=f"post {number}", visibility=visibility),
            created_at=creation_time,
        )
        for number, creation_time in enumerate(creation_times)
    ]
    return await deployment.call(ImportPostsRequest(posts=posts))


@pytest.mark.parametrize("page_size", [1, 7])
async def test_posts_with_the_same_millisecond_appear_once_each(deployment, page_size):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()
    await import_posts(deployment, b, [get_future_time(seconds=-1).replace(microsecond=0)] * 30)
    await deployment.settle()

    items = await a.get_home_items(page_size=page_size)

    ids = [item.entry_id for item in items]
    assert sorted(item.post.text for item in items) == sorted(f"post {number}" for number in range(30))
    assert len({item.post.created_at.ToMilliseconds() for item in items}) == 1
    assert ids == sorted(set(ids), reverse=True)
    assert min(ids) > 2**53
    assert await a.get_user_feed_ids(b, page_size=page_size) == ids


async def test_pagination_continues_beyond_the_inbox(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()
    posts = await b.create_posts(120)
    await tiny_deployment.settle()

    pages = await tiny_deployment.fetch_pages(GetHomeFeedRequest(viewer_id=a.id))

    assert [get_post_ids(page.items) for page in pages if page.items] == [
        posts[at : at + 20] for at in range(0, 120, 20)
    ]
    assert await a.get_home_ids(page_size=7) == posts
    assert await a.get_delivery_route(posts[-1]) == "COLD"


async def test_consecutive_posts_of_a_pulled_author_fill_the_first_pages(tiny_deployment):
    a, b, c = await tiny_deployment.create_accounts("a b c")
    await tiny_deployment.import_accounts(10, following=b)
    await a.follow(b, c)
    older = await c.create_posts(5)
    await tiny_deployment.settle()
    await a.get_home_ids()
    run = await b.create_posts(60)
    await tiny_deployment.settle()

    pages = await tiny_deployment.fetch_pages(GetHomeFeedRequest(viewer_id=a.id))

    assert [get_post_ids(page.items) for page in pages] == [run[:20], run[20:40], run[40:], older]
    assert await a.get_delivery_route(run[0]) == "PULLED"


async def test_older_post_is_returned_after_many_muted_posts(tiny_deployment):
    a, b, c = await tiny_deployment.create_accounts("a b c")
    await a.follow(b, c)
    await a.get_home_ids()
    older = await c.create_post()
    await b.create_posts(200)
    await a.mute(b)
    await tiny_deployment.settle()

    page = await a.get_home_page()

    assert get_post_ids(page.items) == [older.id]
    assert page.next_page_token == ""


@pytest.mark.parametrize("surface", ["home", "user"])
async def test_pagination_continues_after_deletion_of_the_next_page_and_the_cursor_post(deployment, surface):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(17)
    await deployment.settle()
    if surface == "home":
        request = GetHomeFeedRequest(viewer_id=a.id, page_size=5)
    else:
        request = GetUserFeedRequest(viewer_id=a.id, user_id=b.id, page_size=5)
    request.page_token = (await deployment.call(request)).next_page_token

    await asyncio.gather(*map(b.delete_post, posts[4:10]))

    assert [get_post_ids(page.items) for page in await deployment.fetch_pages(request)] == [posts[10:15], posts[15:]]


async def test_call_ends_after_1000_hidden_entries_with_an_advanced_token(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await import_posts(deployment, b, [get_future_time(days=-2)])
    await import_posts(
        deployment, b, [get_future_time(days=-1, seconds=second) for second in range(1500)], VISIBILITY_DIRECT
    )
    await deployment.settle()

    pages = await deployment.fetch_pages(GetHomeFeedRequest(viewer_id=a.id))

    assert [len(page.items) for page in pages] == [0, 1]


async def test_page_size_defaults_to_20_and_is_capped_at_100(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await import_posts(deployment, b, [get_future_time(seconds=-second) for second in range(1, 111)])
    await deployment.settle()

    assert [len((await a.get_home_page(page_size=size)).items) for size in (0, 1, 100, 101, 2**31 - 1)] == [
        20,
        1,
        *[100] * 3,
    ]


async def test_new_posts_do_not_change_a_scroll_in_progress(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(6)
    await deployment.settle()
    first = await a.get_home_page(page_size=3)

    await b.create_posts(3)
    await a.create_post()
    await deployment.settle()

    assert await a.get_home_ids(page_token=first.next_page_token) == posts[3:]


async def test_imported_posts_appear_once_in_a_warm_feed_at_their_original_times(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b, c)
    creation_times = [datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2010, 2001)]
    await import_posts(deployment, b, creation_times[::2])
    await deployment.settle()
    await a.get_home_ids()

    first = await import_posts(deployment, c, creation_times[1:2])
    again = await import_posts(deployment, c, creation_times[1:2])
    await deployment.settle()

    assert (first.imported, again.imported) == (1, 0)
    assert [item.post.created_at.ToDatetime(UTC) for item in await a.get_home_items()] == creation_times


async def test_import_rejects_times_before_2000_or_in_the_future_and_loads_other_rows(deployment):
    b = await deployment.create_account()

    result = await import_posts(
        deployment, b, [datetime(1999, 1, 1, tzinfo=UTC), get_future_time(days=-1), get_future_time(days=1)]
    )

    assert (result.imported, sorted(refusal.index for refusal in result.refusals)) == (1, [0, 2])
