"""BatchGetPosts and read masks."""

import pytest

from feedmesh.v1.feed_pb2 import FeedItem
from tests.harness.account import build_mask, get_post_ids
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import expect_error


async def test_batch_preserves_request_order_and_omits_hidden_and_missing_posts(deployment):
    a, b = await deployment.create_accounts("a b")
    third, second, first = await b.create_posts(3)
    hidden = await b.create_post(visibility="VISIBILITY_DIRECT")

    assert get_post_ids(await a.batch_get_items(second, NONEXISTENT_ID, third, hidden, first)) == [second, third, first]
    assert await a.batch_get_items() == await a.batch_get_items(*range(1, 101)) == []


async def test_read_mask_selects_nested_fields_on_every_surface(deployment):
    a, b = await deployment.create_accounts("a b")
    quote = await a.create_quote(await b.create_post("inner"), "outer")
    await a.like(quote)
    await a.bookmark(quote)
    await deployment.settle()
    fields = build_mask("post.text", "author.display_name", "quoted.post.text")
    whole = await a.get_item(quote)

    items = [
        await a.get_item(quote, read_mask=fields),
        (await a.get_thread(quote, read_mask=fields)).item,
        *await a.batch_get_items(quote, read_mask=fields),
        *await a.get_home_items(read_mask=fields),
        *await a.get_user_feed_items(a, read_mask=fields),
    ]

    assert (
        items
        == [FeedItem(post={"text": "outer"}, author={"display_name": "a"}, quoted={"post": {"text": "inner"}})] * 5
    )
    assert await a.get_item(quote, read_mask=build_mask("counters.likes")) == FeedItem(counters={"likes": 1})
    assert await a.get_item(quote, read_mask=build_mask("viewer.liked")) == FeedItem(viewer={"liked": True})
    assert await a.get_item(quote) == whole


async def test_pagination_works_with_a_read_mask_that_omits_ids(deployment):
    a = await deployment.create_account()
    await a.create_posts(3)

    items = await a.get_home_items(page_size=1, read_mask=build_mask("post.text"))

    assert [item.post.text for item in items] == ["post 2", "post 1", "post 0"]


@pytest.mark.parametrize("path", ["nonsense", "post.nonsense", "post.text.length", "post..text", ""])
async def test_a_mask_must_name_fields_of_an_item(deployment, path):
    with expect_error("INVALID_FIELD", "read_mask"):
        await deployment.anonymous.get_item(NONEXISTENT_ID, read_mask=build_mask(path))


async def test_a_mask_may_name_the_fields_of_the_response(deployment):
    a = await deployment.create_account()
    posts = await a.create_posts(2)

    page = await a.get_home_page(page_size=1, read_mask=build_mask("items.post.id", "next_page_token", "degraded"))

    assert [(item.post.id, item.post.text) for item in page.items] == [(posts[0], "")]
    assert page.next_page_token
