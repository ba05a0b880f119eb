"""A scroll shows each post once, at its newest entry, however many reposts it has passed."""

import asyncio
from types import SimpleNamespace

import pytest

from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.feed_controls_pb2 import GetListFeedRequest
from tests.harness.account import get_post_ids


@pytest.fixture(scope="module")
async def scenario(deployment):
    """The author has 170 posts, and has reposted 150. A stranger and a muted followee have reposted the others."""
    viewer, author, muted, *strangers = await deployment.import_accounts(15)
    await viewer.follow(author, muted)
    await viewer.mute(muted)
    refresh_token = (await viewer.get_home_page()).refresh_token
    posts = sorted(post.id for post in await asyncio.gather(*(author.create_post() for _ in range(170))))
    for post_id in posts[20:95]:
        await author.repost(post_id)
    # More reposts by other accounts than the feed service hydrates without filtering by author.
    await asyncio.gather(*(other.repost(post_id) for other in (muted, *strangers) for post_id in posts[:20]))
    for post_id in posts[95:]:
        await author.repost(post_id)
    list_id = await viewer.create_list(author, muted)
    await deployment.settle()
    return SimpleNamespace(
        viewer=viewer, author=author, list_id=list_id, refresh_token=refresh_token, expected=posts[::-1]
    )


@pytest.mark.parametrize("surface", ["home", "refresh", "user", "list"])
async def test_a_deep_scroll_shows_each_post_once(deployment, scenario, surface):
    request = {
        "home": pb.GetHomeFeedRequest(),
        "refresh": pb.RefreshHomeFeedRequest(refresh_token=scenario.refresh_token),
        "user": pb.GetUserFeedRequest(user_id=scenario.author.id),
        "list": GetListFeedRequest(list_id=scenario.list_id),
    }[surface]
    request.viewer_id, request.page_size = scenario.viewer.id, 50

    pages = await deployment.fetch_pages(request)

    assert [post_id for page in pages for post_id in get_post_ids(page.items)] == scenario.expected
    assert [len(page.items) for page in pages] == [50, 50, 50, 20]


async def test_a_deep_for_you_scroll_shows_each_post_once(deployment, scenario):
    shown_ids = get_post_ids(
        await deployment.fetch_all(pb.GetForYouFeedRequest(viewer_id=scenario.viewer.id, page_size=50))
    )

    assert len(shown_ids) == len(set(shown_ids))
    assert set(scenario.expected) <= set(shown_ids)


async def test_a_repost_made_during_a_deep_scroll_does_not_remove_its_post(deployment, scenario):
    first_page = await scenario.viewer.get_home_page(page_size=100)
    await scenario.viewer.repost(scenario.expected[-1])
    try:
        assert (
            await scenario.viewer.get_home_ids(page_size=50, page_token=first_page.next_page_token)
            == scenario.expected[100:]
        )
    finally:
        await scenario.viewer.unrepost(scenario.expected[-1])


async def test_the_unread_count_omits_a_post_that_the_viewer_has_reposted(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    post_id, _ = await b.create_posts(2)
    await deployment.settle()
    request = pb.GetUnreadCountRequest(viewer_id=a.id)

    await a.repost(post_id)
    assert (await deployment.call(request)).count == 1
    await a.unrepost(post_id)
    assert (await deployment.call(request)).count == 2
