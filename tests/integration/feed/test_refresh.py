"""Pull-to-refresh and the unread count."""

import asyncio

from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV

from feedmesh.core.tokens import TOKEN_KEY, encode_token
from feedmesh.v1.cursors_pb2 import RefreshCursor
from feedmesh.v1.feed_pb2 import GetUnreadCountRequest, MarkReadRequest
from feedmesh.v1.profile_tokens_pb2 import LoadTokenKeyRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT
from tests.harness.account import sort_newest_first
from tests.harness.waiting import wait_until


async def get_unread_count(deployment, viewer):
    response = await deployment.call(GetUnreadCountRequest(viewer_id=viewer.id))
    return response.count, response.capped


async def test_refresh_returns_all_seventy_new_posts(tiny_deployment):
    a, b, celebrity = await tiny_deployment.create_accounts("a b celebrity")
    await tiny_deployment.import_accounts(10, following=celebrity)
    await a.follow(b, celebrity)
    token = (await a.get_home_page()).refresh_token

    runs = await asyncio.gather(b.create_posts(55), celebrity.create_posts(15))
    await tiny_deployment.settle()

    assert (await a.get_refreshed_ids(token, page_size=20))[0] == sort_newest_first(*runs)


async def test_refresh_stops_repeating_entries_below_the_watermark(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await b.create_post()
    await deployment.settle()
    token = (await a.get_home_page()).refresh_token

    async def refresh_feed():
        nonlocal token
        posts, token = await a.get_refreshed_ids(token)
        return posts

    await wait_until(refresh_feed, lambda posts: not posts)
    post = await b.create_post()
    await deployment.settle()

    assert await refresh_feed() == [post.id]


async def test_post_created_during_a_paged_refresh_is_in_the_next_refresh(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    token = (await a.get_home_page()).refresh_token
    await b.create_posts(3)
    await deployment.settle()
    first = await a.get_refresh_page(token, page_size=2)

    late = await b.create_post()
    await deployment.settle()
    _, token = await a.get_refreshed_ids(token, page_token=first.next_page_token)

    assert first.refresh_token == ""
    assert late.id in (await a.get_refreshed_ids(token))[0]


async def test_unread_count_includes_only_other_accounts_entries_visible_in_home(tiny_deployment):
    a, b, celebrity, muted = await tiny_deployment.create_accounts("a b celebrity muted")
    await tiny_deployment.import_accounts(10, following=celebrity)
    await a.follow(b, celebrity, muted)
    await a.mute(muted)
    assert await get_unread_count(tiny_deployment, a) == (0, False)

    doomed = await b.create_post()
    await b.create_post(visibility=VISIBILITY_DIRECT)
    for author in (a, b, celebrity, celebrity, muted):
        await author.create_post()
    await tiny_deployment.settle()
    assert await get_unread_count(tiny_deployment, a) == (4, False)

    await b.delete_post(doomed)
    assert await get_unread_count(tiny_deployment, a) == (3, False)


async def test_read_marker_only_advances_and_survives_a_redis_flush(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(103)
    await tiny_deployment.settle()
    assert await get_unread_count(tiny_deployment, a) == (100, True)

    await tiny_deployment.call(MarkReadRequest(viewer_id=a.id, entry_id=posts[2]))
    await tiny_deployment.call(MarkReadRequest(viewer_id=a.id, entry_id=posts[50]))
    await tiny_deployment.redis.flushall()
    assert await get_unread_count(tiny_deployment, a) == (2, False)

    await tiny_deployment.call(MarkReadRequest(viewer_id=a.id))
    assert await get_unread_count(tiny_deployment, a) == (0, False)
    await b.create_post()
    await tiny_deployment.settle()
    assert await get_unread_count(tiny_deployment, a) == (1, False)


async def test_refresh_omits_a_post_already_returned_as_a_repost(deployment, monkeypatch):
    a, b, d = await deployment.create_accounts("a b d")
    await a.follow(b, d)
    post = await d.create_post()
    repost = await b.repost(post)
    await deployment.settle()
    # The token that a first page returns while the watermark is below both entries.
    monkeypatch.setattr(TOKEN_KEY, "cipher", AESGCMSIV((await deployment.call(LoadTokenKeyRequest())).key))
    token = encode_token(f"refresh {a.id}", RefreshCursor(watermark=post.id - 1, shown_entry_ids=[repost]))

    assert (await a.get_refreshed_ids(token))[0] == []
