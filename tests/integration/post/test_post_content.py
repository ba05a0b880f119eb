"""CreatePost's handling of external ids, blank text and duplicate poll options."""

import asyncio

import pytest

from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, Poll
from tests.harness.errors import expect_error, get_outcome


async def test_external_id_identifies_one_undeleted_post_per_author(deployment):
    author, other_author = await deployment.create_accounts("author other")

    posts = await asyncio.gather(*(author.create_post("hello", external_id="order-1") for _ in range(8)))
    repeated = await author.create_post("hello", external_id="order-1", request_id="another request")
    other_post = await other_author.create_post("hello", external_id="order-1")

    assert {post.id for post in posts} == {repeated.id} != {other_post.id}
    assert await author.get_user_feed_ids(author) == [repeated.id]


@pytest.mark.parametrize("fields", [{"text": "different"}, {"title": "Title"}, {"visibility": VISIBILITY_DIRECT}])
async def test_external_id_with_different_content_is_rejected(deployment, fields):
    author = await deployment.create_account()
    await author.create_post("hello", external_id="order-1")

    with expect_error("POST_EXISTS", "external_id"):
        await author.create_post(**{"text": "hello"} | fields, external_id="order-1")


async def test_duplicate_external_id_returns_post_after_edit_or_parent_deletion(deployment):
    author = await deployment.create_account()
    parent = await author.create_post()
    reply = await author.create_reply(parent, "first", external_id="reply-1")
    edited = await author.edit_post(reply, "second")
    await author.delete_post(parent)

    assert await author.create_reply(parent, "first", external_id="reply-1") == edited


async def test_external_id_can_be_reused_after_deletion(deployment):
    author = await deployment.create_account()
    await author.delete_post(await author.create_post("first", external_id="order-1"))

    post = await author.create_post("second", external_id="order-1")

    assert await author.create_post("second", external_id="order-1") == post
    assert await author.get_user_feed_ids(author) == [post.id]


@pytest.mark.parametrize("text", ["\u200b", " \u2060\ufeff\n", "\u3164", "\u2800", "\u00ad\u200f"])
async def test_text_of_only_invisible_characters_is_rejected(deployment, text):
    author = await deployment.create_account()
    post = await author.create_post()

    calls = author.create_post(text), author.edit_post(post, text), author.create_post(poll=Poll(options=["yes", text]))

    assert [await get_outcome(call) for call in calls] == ["INVALID_FIELD"] * 3


@pytest.mark.parametrize("duplicate", ["Thé", " Thé ", "thé", "Th\u200bé", "The\u0301"])
async def test_duplicate_poll_options_are_rejected(deployment, duplicate):
    with expect_error("INVALID_FIELD", "poll.options[2]"):
        await (await deployment.create_account()).create_post(poll=Poll(options=["Thé", "Coffee", duplicate]))
