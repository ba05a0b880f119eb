"""Page, refresh and resume tokens reveal nothing, cannot be forged, and work on every replica."""

import base64
import struct
from hashlib import blake2b

from feedmesh.v1 import feed_pb2, notification_pb2, relation_pb2
from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from tests.harness.errors import expect_error


def decode_base64(token):
    return base64.urlsafe_b64decode(token + "==")


def encode_base64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def build_checksum_token(query, *numbers):
    """Returns a token in the unauthenticated format of release 0.1."""
    payload = struct.pack(f"<{len(numbers)}q", *numbers)
    return encode_base64(blake2b(query.encode() + b"\0" + payload, digest_size=7).digest() + payload)


async def test_tokens_do_not_contain_ids_and_are_refused_after_any_change(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    post_ids = await a.create_posts(3)
    for follower in (b, c):
        await follower.follow(a)
    await b.like(post_ids[0])
    await deployment.settle()

    for request in (
        feed_pb2.GetHomeFeedRequest(viewer_id=a.id, page_size=1),
        feed_pb2.GetForYouFeedRequest(viewer_id=a.id, page_size=1),
        relation_pb2.ListFollowersRequest(user_id=a.id, page_size=1),
        notification_pb2.ListNotificationsRequest(viewer_id=a.id, page_size=1),
    ):
        request.page_token = (await deployment.call(request)).next_page_token
        data = decode_base64(request.page_token)
        assert not any(struct.pack("<q", post_id) in data for post_id in post_ids)
        await deployment.call(request)
        for index in (0, 1, len(data) // 2, len(data) - 1):
            request.page_token = encode_base64(data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :])
            with expect_error("INVALID_TOKEN", "page_token"):
                await deployment.call(request)


async def test_a_token_that_a_caller_computed_is_refused(deployment):
    a = await deployment.create_account()
    refresh_token = (await a.get_home_page()).refresh_token

    with expect_error("INVALID_TOKEN", "page_token"):
        await a.get_refresh_page(refresh_token, page_token=build_checksum_token(f"refreshing {refresh_token}", 0))
    with expect_error("INVALID_TOKEN", "refresh_token"):
        await a.get_refresh_page(build_checksum_token(f"refresh {a.id}", 0))
    with expect_error("INVALID_TOKEN", "resume_token"):
        await deployment.read_first_message(
            WatchHomeFeedRequest(viewer_id=a.id, resume_token=build_checksum_token(f"watch {a.id}", 0))
        )


async def test_the_length_of_a_notification_token_does_not_depend_on_hidden_notifications(deployment):
    a, b, muted = await deployment.create_accounts("a b muted")
    post_ids = await a.create_posts(4)
    for post_id in post_ids:
        await b.like(post_id)
    await deployment.settle()
    request = notification_pb2.ListNotificationsRequest(viewer_id=a.id, page_size=1)
    expected_length = len((await deployment.call(request)).next_page_token)

    await a.mute(muted)
    for post_id in post_ids:
        await muted.like(post_id)
    await deployment.settle()

    assert len((await deployment.call(request)).next_page_token) == expected_length
