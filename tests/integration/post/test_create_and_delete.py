"""CreatePost and DeletePost."""

import asyncio
from datetime import UTC

import pytest
from grpc import StatusCode

from feedmesh.core.errors import ServiceError
from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.post_pb2 import CreatePostRequest
from feedmesh.v1.resources_pb2 import Card, Location, Media, MediaVariant, Poll
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import expect_error, get_outcome
from tests.harness.waiting import get_future_time

URL = "https://example.com/a"
IMAGE = {"type": resources.MEDIA_TYPE_IMAGE, "url": URL}
INVALID_FIELDS = [
    ("text", ""),
    ("text", " \n\t\u3000"),
    ("text", "a" * 501),
    ("text", "a" + "\u0301" * 100_000),
    ("visibility", 99),
    ("reply_policy", 99),
    ("quote_policy", 99),
    ("reply_to_id", -1),
    ("quote_of_id", -1),
    ("list_id", 1),
    ("request_id", "a" * 129),
    ("external_id", "a" * 129),
    ("title", "a" * 201),
    ("type", "a" * 65),
    ("channel", "a" * 65),
    ("language", "not a language"),
    ("location", Location(latitude=90.1)),
    ("location", Location(longitude=-180.1)),
    ("location", Location(latitude=float("nan"))),
    ("location", Location(name="a" * 201)),
    ("attributes", {str(key): "" for key in range(17)}),
    ("attributes", {"a" * 65: ""}),
    ("attributes", {"a": "a" * 257}),
    ("mentions", [resources.Mention(user_id=1, username="a")] * 51),
    ("media", [IMAGE] * 11),
    ("media", [{"url": URL}]),
    ("media", [IMAGE | {"type": 99}]),
    ("media", [IMAGE | {"url": ""}]),
    ("media", [IMAGE | {"url": "data:image/png;base64,AAAA"}]),
    ("media", [IMAGE | {"alt_text": "a" * 1501}]),
    ("media", [IMAGE | {"width": -1}]),
    ("media", [IMAGE | {"variants": [{"url": URL}] * 9}]),
    ("media", [IMAGE | {"variants": [{"url": "file:///a.png"}]}]),
    ("poll", Poll(options=["one"])),
    ("poll", Poll(options=map(str, range(11)))),
    ("poll", Poll(options=["a", ""])),
    ("poll", Poll(options=["a", "b" * 101])),
    ("poll", Poll(options=["a", "b"], closes_at=get_future_time(days=-1))),
    ("card", Card(title="no address")),
    ("card", Card(url="javascript:alert(1)")),
    ("card", Card(url=URL, image_url="javascript:alert(1)")),
    ("card", Card(url=URL, title="a" * 301)),
    ("card", Card(url=URL, description="a" * 1001)),
    ("expires_at", get_future_time(days=-1)),
    ("expires_at", {"seconds": 2**62}),
]


@pytest.fixture(scope="module")
async def account_without_posts(deployment):
    return await deployment.create_account()


async def test_omitted_fields_get_default_values(deployment):
    b = await deployment.create_account()
    before = get_future_time(seconds=-1)

    post = await b.create_post("hello")

    assert (post.author_id, post.text, post.visibility) == (b.id, "hello", resources.VISIBILITY_PUBLIC)
    assert (post.reply_policy, post.quote_policy) == (resources.REPLY_POLICY_EVERYONE, resources.QUOTE_POLICY_ALLOW)
    assert before < post.created_at.ToDatetime(UTC) < get_future_time(seconds=1)
    assert not any(map(post.HasField, ("edited_at", "expires_at", "poll", "card", "location")))


async def test_post_with_all_fields_round_trips(deployment):
    a, b = await deployment.create_accounts("a b")
    variant = MediaVariant(name="thumbnail", url=URL, width=16, height=9, size_bytes=99)
    video = Media(type="MEDIA_TYPE_VIDEO", url=URL, alt_text="猫", duration_ms=5, size_bytes=2**40, variants=[variant])
    fields = {
        "text": '  it\'s \\ "quoted" %s \x00 😀\n',
        "title": "题" * 200,
        "type": "article",
        "channel": "sport",
        "language": "zh-Hant",
        "external_id": "5f1d7f3e",
        "location": Location(latitude=-90, longitude=180, name="Pole"),
        "attributes": {f"key {number}": "值" * 256 for number in range(16)},
        "media": [video, *[Media(**IMAGE)] * 9],
        "poll": Poll(options=["yes", "no"], multiple=True),
        "card": Card(url=URL, title="Title", description="More", image_url=URL, display_url="example"),
    }

    post = await b.create_post(**fields)

    assert {field: getattr(post, field) for field in fields} == fields
    assert (await a.get_item(post)).post == post


async def test_text_may_be_empty_if_post_has_media(deployment):
    post = await (await deployment.create_account()).create_post("", media=[IMAGE])

    assert (post.text, post.language) == ("", "und")


async def test_card_display_url_is_derived_from_url(deployment):
    post = await (await deployment.create_account()).create_post(card=Card(url=URL))

    assert post.card.display_url.startswith("example.com")


@pytest.mark.parametrize(("field", "value"), INVALID_FIELDS, ids=[field for field, _ in INVALID_FIELDS])
async def test_invalid_field_is_rejected_and_creates_no_post(account_without_posts, field, value):
    with expect_error("INVALID_FIELD", field):
        await account_without_posts.create_post(**{field: value})

    assert await account_without_posts.get_user_feed_ids(account_without_posts) == []


async def test_listed_visibility_requires_list_id(account_without_posts):
    with expect_error("INVALID_FIELD", "list_id"):
        await account_without_posts.create_post(visibility=resources.VISIBILITY_LISTED)


async def test_request_id_is_idempotent_and_scoped_to_author(deployment):
    a, b = await deployment.create_accounts("a b")
    fields = {"request_id": "once", "attributes": {str(key): "value" for key in range(16)}}

    post = await a.create_post(**fields)

    assert await a.create_post(**fields) == post
    with expect_error("REQUEST_ID_REUSED"):
        await a.create_post("something else", **fields)
    assert (await b.create_post(**fields)).id != post.id
    assert await a.get_user_feed_ids(a) == [post.id]


async def test_retry_returns_original_post_after_parent_or_post_is_deleted(deployment):
    a, b = await deployment.create_accounts("a b")
    parent = await b.create_post()
    reply = await a.create_reply(parent, request_id="once")

    await b.delete_post(parent)
    assert await a.create_reply(parent, request_id="once") == reply

    await a.delete_post(reply)
    assert (await a.create_reply(parent, request_id="once")).id == reply.id
    assert await a.get_user_feed_ids(a) == []


async def test_concurrent_retries_of_timed_out_request_create_one_post(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await b.get_home_ids()
    await deployment.settle()
    request = CreatePostRequest(author_id=a.id, text="once", request_id="retried")

    async with deployment.record.hold_locks("FLUSH TABLES WITH READ LOCK"):
        with pytest.raises(ServiceError) as timed_out:
            await deployment.call(request, timeout=0.3)
        earlier = await deployment.record.find_waiting_connections(a.id)
        retries = []
        for count in (1, 2):
            retries.append(asyncio.create_task(deployment.call(request)))
            await deployment.record.wait_until_blocked(a.id, count=count, besides=earlier)
    first, second = await asyncio.gather(*retries)

    assert timed_out.value.code in (StatusCode.DEADLINE_EXCEEDED, StatusCode.UNAVAILABLE)
    assert first == second
    assert await a.get_user_feed_ids(a) == [first.post.id]
    assert (await a.get_profile_view(a)).counts.posts == 1


async def test_requests_in_one_batch_succeed_or_fail_independently(deployment):
    a, b = await deployment.create_accounts("a b")
    requests = [CreatePostRequest(author_id=a.id, text="once", request_id="shared")] * 20
    requests += [CreatePostRequest(author_id=b.id, text="lost", reply_to_id=NONEXISTENT_ID)] * 5
    requests += [CreatePostRequest(author_id=b.id, text="plain")] * 5

    results = await asyncio.gather(*map(deployment.call, requests), return_exceptions=True)

    assert await a.get_user_feed_ids(a) == list({result.post.id for result in results[:20]})
    assert [result.reason for result in results[20:25]] == ["POST_NOT_FOUND"] * 5
    assert await b.get_user_feed_ids(b) == sorted((result.post.id for result in results[25:]), reverse=True)


async def test_post_id_order_matches_creation_time_order(deployment):
    authors = await deployment.create_accounts("a b c d")

    posts = await asyncio.gather(*(author.create_post() for author in authors * 25))

    times = [post.created_at.ToNanoseconds() for post in sorted(posts, key=lambda post: post.id)]
    assert times == sorted(times)


async def test_post_exceeding_size_limit_is_rejected(deployment):
    a = await deployment.create_account()
    url = "https://example.com/" + "x" * 2000
    media = [{"type": "MEDIA_TYPE_IMAGE", "url": url, "variants": [{"url": url}] * 8}] * 10

    with expect_error("INVALID_FIELD"):
        await a.create_post(media=media)

    assert await a.get_user_feed_ids(a) == []


async def test_concurrent_posts_get_unique_ids(deployment):
    b = await deployment.create_account()

    posts = await asyncio.gather(*(b.create_post() for _ in range(40)))

    assert await b.get_user_feed_ids(b) == sorted({post.id for post in posts}, reverse=True)
    assert (await b.get_profile_view(b)).counts.posts == 40


async def test_only_author_can_edit_or_delete_post(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()

    for change in (a.delete_post(post), a.edit_post(post, "mine"), a.schedule_deletion(post, get_future_time(days=1))):
        assert await get_outcome(change) == "NOT_AUTHOR"

    assert (await a.get_item(post)).post == post


async def test_deleted_post_is_hidden_from_author_and_delete_is_idempotent(deployment):
    b = await deployment.create_account()
    post = await b.create_post()

    await b.delete_post(post)
    await b.delete_post(post)

    assert not await b.can_see(post)
    assert await get_outcome(b.edit_post(post, "back")) == await get_outcome(b.like(post)) == "POST_NOT_FOUND"


async def test_repost_entry_id_is_rejected_as_post_id(deployment):
    a, b = await deployment.create_accounts("a b")
    entry_id = await a.repost(await b.create_post())

    for operation in (a.get_item, a.like, a.create_reply, a.repost, a.get_thread):
        assert await get_outcome(operation(entry_id)) == "POST_NOT_FOUND"
    assert await a.batch_get_items(entry_id) == []
