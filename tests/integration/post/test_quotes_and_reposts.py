"""Quotes and reposts, and the permissions that they require."""

import asyncio

import pytest

from feedmesh.v1.resources_pb2 import QUOTE_POLICY_DENY
from tests.harness.errors import get_outcome


async def test_quoted_post_is_embedded_only_one_level_deep(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    first = await a.create_post()
    second = await b.create_quote(first)
    third = await c.create_quote(second)

    await c.get_item(second)
    item = await c.get_item(third)

    assert (item.quoted.post, item.quoted.author, item.quote_unavailable) == (second, b.profile, False)
    assert (item.quoted.post.quote_of_id, item.quoted.HasField("quoted")) == (first.id, False)


async def test_quote_of_deleted_post_sets_quote_unavailable(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    quote = await a.create_quote(post)
    await a.get_item(quote)

    await b.delete_post(post)

    item = await a.get_item(quote)
    assert (item.post, item.quote_unavailable, item.HasField("quoted")) == (quote, True, False)


async def test_quoted_post_visibility_is_evaluated_per_viewer(deployment):
    a, b, c, blocked = await deployment.create_accounts("a b c blocked")
    quote = await c.create_quote(await b.create_post())
    await b.block(blocked)

    items = await asyncio.gather(*(viewer.get_item(quote) for viewer in (a, blocked) * 4))

    assert [(item.HasField("quoted"), item.quote_unavailable) for item in items] == [(True, False), (False, True)] * 4


@pytest.mark.parametrize("kind", ["FOLLOWERS", "MUTUALS", "DIRECT", "PUBLIC"])
async def test_restricted_post_cannot_be_reposted_or_quoted_even_by_author(deployment, kind):
    a, b, stranger = await deployment.create_accounts("a b stranger")
    post = await b.create_post(a.at, visibility=f"VISIBILITY_{kind}")
    await b.update_profile(private=kind == "PUBLIC")

    for viewer in (a, b):
        state = (await viewer.get_item(post)).viewer
        assert (state.can_repost, state.can_quote) == (False, False)
        assert (
            await get_outcome(viewer.repost(post))
            == await get_outcome(viewer.create_quote(post))
            == "SHARING_NOT_ALLOWED"
        )
    assert (
        await get_outcome(stranger.repost(post)) == await get_outcome(stranger.create_quote(post)) == "POST_NOT_FOUND"
    )


async def test_quote_policy_deny_allows_reposts_and_quotes_by_author(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post(quote_policy=QUOTE_POLICY_DENY)

    for viewer, quoting in ((a, "SHARING_NOT_ALLOWED"), (b, "OK")):
        state = (await viewer.get_item(post)).viewer
        assert (state.can_repost, state.can_quote) == (True, quoting == "OK")
        assert (await get_outcome(viewer.repost(post)), await get_outcome(viewer.create_quote(post))) == ("OK", quoting)


async def test_concurrent_reposts_by_one_account_create_one_entry(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()

    entry_ids = await asyncio.gather(*(a.repost(post) for _ in range(8)))
    await deployment.settle()

    assert len(set(entry_ids)) == 1
    assert (await b.get_counters(post)).reposts == 1


async def test_reposters_are_listed_newest_first_and_exclude_deleted_reposts(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    post = await b.create_post()
    for reposter in (d, a, c):
        await reposter.repost(post)

    await a.unrepost(post)

    assert await b.list_reposters(post, page_size=1) == [c.id, d.id]
