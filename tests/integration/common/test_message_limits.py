"""Responses stay below gRPC's default limit of 4 MiB, and every repeated request field has a limit."""

import asyncio
from types import SimpleNamespace

import pytest
from google.protobuf.message_factory import GetMessageClass

from feedmesh.rpc.catalog import get_grpc_services, is_internal
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1 import notification_pb2
from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from tests.harness.account import get_post_ids
from tests.harness.discovery import generate_word
from tests.harness.errors import expect_error

MAX_MESSAGE_BYTES = 4 << 20
_URL = "https://example.org/" + "a" * 2020
# 86 kB, so that 49 posts exceed MAX_MESSAGE_BYTES.
LARGE_MEDIA = [{"type": "MEDIA_TYPE_IMAGE", "url": _URL, "variants": [{"name": "v", "url": _URL}] * 5}] * 7
POST_COUNT = 50


@pytest.fixture(scope="module")
async def scenario(deployment):
    """A chain of large replies, each of which mentions the viewer, and the tokens of streams from before it."""
    viewer, author = await deployment.create_accounts("viewer author")
    await viewer.follow(author)
    await deployment.settle()
    home_token = (await deployment.read_first_message(WatchHomeFeedRequest(viewer_id=viewer.id))).resume_token
    notification_token = (
        await deployment.read_first_message(notification_pb2.WatchNotificationsRequest(viewer_id=viewer.id))
    ).resume_token
    word, chain = generate_word(), [0]
    for _ in range(POST_COUNT):
        chain.append((await author.create_post(f"{word} {viewer.at}", media=LARGE_MEDIA, reply_to_id=chain[-1])).id)
    await deployment.settle()
    yield SimpleNamespace(
        viewer=viewer,
        author=author,
        word=word,
        post_ids=chain[:0:-1],
        home_token=home_token,
        notification_token=notification_token,
    )
    # Other tests on this stack would otherwise index and export these posts.
    await author.delete_account()
    await deployment.settle()


def assert_within_limit(messages):
    assert max(message.ByteSize() for message in messages) < MAX_MESSAGE_BYTES


async def test_pages_of_large_posts_are_size_limited_and_omit_nothing(deployment, scenario):
    for request in (
        pb.GetHomeFeedRequest(),
        pb.GetUserFeedRequest(user_id=scenario.author.id),
        pb.GetForYouFeedRequest(),
        pb.SearchPostsRequest(query=scenario.word),
    ):
        request.viewer_id, request.page_size = scenario.viewer.id, 100
        pages = await deployment.fetch_pages(request)
        assert_within_limit(pages)
        shown_ids = [item.post.id for page in pages for item in page.items if item.post.author_id == scenario.author.id]
        assert sorted(shown_ids, reverse=True) == scenario.post_ids


async def test_pages_of_large_notifications_are_size_limited_and_omit_nothing(deployment, scenario):
    pages = await deployment.fetch_pages(
        notification_pb2.ListNotificationsRequest(viewer_id=scenario.viewer.id, page_size=100)
    )

    assert_within_limit(pages)
    assert [group.post_id for page in pages for group in page.groups] == scenario.post_ids


async def test_a_batch_of_large_posts_names_those_that_did_not_fit(deployment, scenario):
    response = await deployment.call(pb.BatchGetPostsRequest(post_ids=scenario.post_ids))

    assert_within_limit([response])
    assert [*get_post_ids(response.items), *response.remaining_post_ids] == scenario.post_ids


async def test_a_thread_keeps_the_nearest_ancestors_that_fit_and_continues_with_its_replies(deployment, scenario):
    last_id, post_id, *ancestor_ids = scenario.post_ids

    pages = await deployment.fetch_pages(pb.GetThreadRequest(post_id=post_id))
    earlier = await deployment.call(pb.GetThreadRequest(post_id=pages[0].ancestors[0].post.id))

    assert_within_limit(pages)
    assert get_post_ids([*earlier.ancestors, *pages[0].ancestors]) == ancestor_ids[::-1]
    assert [item.post.id for page in pages for item in page.replies] == [last_id]


async def test_pages_of_large_revisions_are_size_limited_and_omit_nothing(deployment, scenario):
    author = await deployment.create_account()
    post = await author.create_post("0", media=LARGE_MEDIA)
    for revision in range(1, POST_COUNT):
        await author.edit_post(post, str(revision))

    pages = await deployment.fetch_pages(pb.ListPostRevisionsRequest(post_id=post.id, page_size=100))
    await author.delete_post(post)

    assert_within_limit(pages)
    texts = [revision.text for page in pages for revision in page.revisions]
    assert texts == [str(revision) for revision in range(int(texts[0]), -1, -1)]
    assert len(texts) >= POST_COUNT - 1


async def read_posts(deployment, request, get_post_ids):
    """Returns the ids of the first POST_COUNT posts that a stream sends, and the token of the last message."""
    received_ids = []
    async with asyncio.timeout(30), deployment.stream(request) as messages:
        async for message in messages:
            assert_within_limit([message])
            received_ids += get_post_ids(message)
            if len(received_ids) >= POST_COUNT:
                return sorted(received_ids, reverse=True), message.resume_token


async def test_a_notification_stream_splits_large_groups_over_messages(deployment, scenario):
    for token in (scenario.notification_token, ""):
        request = notification_pb2.WatchNotificationsRequest(
            viewer_id=scenario.viewer.id, resume_token=token, window=100
        )
        received_ids, _ = await read_posts(
            deployment, request, lambda message: [group.post_id for group in message.groups]
        )
        assert received_ids == scenario.post_ids


async def test_a_home_stream_splits_large_items_and_updates_over_messages(deployment, scenario):
    request = WatchHomeFeedRequest(viewer_id=scenario.viewer.id, resume_token=scenario.home_token)
    received_ids, request.resume_token = await read_posts(
        deployment, request, lambda message: get_post_ids(message.items)
    )
    assert received_ids == scenario.post_ids

    await scenario.author.update_profile(display_name="renamed")
    updated_ids, _ = await read_posts(deployment, request, lambda message: get_post_ids(message.updated))
    assert updated_ids == scenario.post_ids


def iterate_repeated_fields(message, path=()):
    """Yields the path of each repeated field. An import validates a row's post and moderation log row by row."""
    for field in message.fields:
        if message.name in ("Row", "ImportedPost") and field.name in ("post", "moderation"):
            continue
        if field.is_repeated:
            yield (*path, field)
        if field.message_type:
            yield from iterate_repeated_fields(field.message_type, (*path, field))


def fill_repeated_field(message, path, element_count):
    *parents, field = path
    for parent in parents:
        message = getattr(message, parent.name).add() if parent.is_repeated else getattr(message, parent.name)
    elements = getattr(message, field.name)
    if not field.message_type:
        elements.extend(["a" if field.type == field.TYPE_STRING else 1] * element_count)
    elif field.message_type.GetOptions().map_entry:
        elements.update({str(index): "" for index in range(element_count)})
    else:
        elements.extend([GetMessageClass(field.message_type)()] * element_count)


async def test_every_repeated_request_field_has_a_limit(deployment):
    services = [service for name in (*SERVICES, "operations") for service in get_grpc_services(name)]
    for method in (method for service in services for method in service.methods if not is_internal(method)):
        for path in iterate_repeated_fields(method.input_type):
            request = GetMessageClass(method.input_type)()
            fill_repeated_field(request, path, 25_001)
            with expect_error("INVALID_FIELD", path[-1].name) as caught:
                await (deployment.read_first_message if method.server_streaming else deployment.call)(request)
            assert "has 25,001 items; the limit is" in caught.value.message, method.name
