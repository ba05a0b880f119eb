"""The Python client against a real stack, with a proxy that drops or delays responses to test retries."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from feedmesh.client import (
    AsyncClient,
    Client,
    DeadlineExceeded,
    InvalidArgument,
    NotFound,
    ResourceExhausted,
    Unavailable,
)
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.post_pb2 import CreatePostRequest, LoadPostsRequest
from feedmesh.v1.profile_pb2 import CreateProfileRequest
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.proxy import FaultInjectionProxy
from tests.harness.waiting import wait_until


@pytest.fixture
async def client(stack):
    async with AsyncClient(stack.settings) as client:
        yield client


@pytest.fixture
async def proxied_client(stack):
    async with FaultInjectionProxy(stack.settings) as proxy:
        addresses = {f"{name}_address": proxy.env["FEEDMESH_FEED_ADDRESS"] for name in SERVICES}
        async with AsyncClient(stack.settings.model_copy(update=addresses), attempts=8) as client:
            yield proxy, client


async def test_iterator_yields_items_of_every_page(deployment, client):
    user, other_user = await deployment.create_accounts("a b")
    await client.follow(user_id=user.id, target_id=other_user.id)
    posts = [(await client.create_post(author_id=other_user.id, text="again")).post for _ in range(5)]
    await client.settle()

    items = [item async for item in client.iter_home_feed(viewer_id=user.id, page_size=2, read_mask=["post.id"])]

    assert [item.post.id for item in items] == [post.id for post in reversed(posts)]
    assert not items[0].post.text


async def test_blocking_client_is_thread_safe(deployment, stack, caplog):
    user = await deployment.create_account()

    def create_and_list_posts():
        with Client(data=stack.data) as client, ThreadPoolExecutor(4) as pool:
            created_ids = list(pool.map(lambda n: client.create_post(author_id=user.id, text=str(n)).post.id, range(8)))
            with pytest.raises(NotFound):
                client.get_post(post_id=NONEXISTENT_ID)
            return created_ids, [item.post.id for item in client.iter_user_feed(user_id=user.id, page_size=3)]

    created_ids, listed_ids = await asyncio.to_thread(create_and_list_posts)

    assert listed_ids == sorted(created_ids, reverse=True)
    assert not caplog.records


@pytest.mark.parametrize(
    "fields", [{"text": ""}, {"text": 1}, {"visibility": "FRIENDS"}, {"expires_at": datetime(2099, 1, 1)}]
)
async def test_invalid_argument_error_names_field(deployment, client, fields):
    with pytest.raises(InvalidArgument) as exception_info:
        await client.create_post(author_id=(await deployment.create_account()).id, **{"text": "hello"} | fields)

    assert (exception_info.value.reason, [exception_info.value.field]) == ("INVALID_FIELD", list(fields))


async def test_edit_sets_field_to_empty_string(deployment, client):
    user = await deployment.create_account()
    post = await user.create_post("hello", title="title")
    edited = (await client.edit_post(author_id=user.id, post_id=post.id, title="")).post

    assert (edited.title, edited.text) == ("", "hello")


async def test_retry_after_dropped_response_creates_one_post(deployment, proxied_client):
    (proxy, client), user = proxied_client, await deployment.create_account()
    request = CreatePostRequest(author_id=user.id, text="once")
    with proxy.drop_responses(CreatePostRequest) as interceptor:
        create_task = asyncio.create_task(client.call(request))
        await wait_until(lambda: len(interceptor.intercepted_requests) > 1)

    assert [(await create_task).post.id] == await user.get_home_ids()
    assert not request.request_id


async def test_non_idempotent_call_is_not_retried(proxied_client):
    proxy, client = proxied_client
    with proxy.drop_responses(CreateProfileRequest) as interceptor, pytest.raises(Unavailable):
        await client.create_profile(display_name="nameless")

    assert len(interceptor.intercepted_requests) == 1


async def test_retry_with_request_id_after_deadline_creates_one_post(deployment, client, proxied_client):
    (proxy, delayed_client), user = proxied_client, await deployment.create_account()
    with proxy.hold_responses(CreatePostRequest), pytest.raises(DeadlineExceeded) as exception_info:
        await delayed_client.create_post(author_id=user.id, text="once", timeout=0.5)
    retry_response = await client.create_post(
        author_id=user.id, text="once", request_id=exception_info.value.request_id
    )

    assert await user.get_home_ids() == [retry_response.post.id]


async def test_rate_limited_call_is_retried_only_within_deadline(tuned_deployment):
    user = await tuned_deployment.create_account()
    async with AsyncClient(tuned_deployment.stack.settings) as client:
        posts = (client.create_post(author_id=user.id, text="again", timeout=3) for _ in range(11))
        (error,) = [
            result for result in await asyncio.gather(*posts, return_exceptions=True) if isinstance(result, Exception)
        ]
        assert isinstance(error, ResourceExhausted)
        assert error.retry_after > 3

    async with AsyncClient(tuned_deployment.stack.settings, attempts=2) as retrying_client:
        assert (await retrying_client.create_post(author_id=user.id, text="retried", timeout=90)).post.id


async def test_client_rejects_internal_rpcs(client):
    assert not [name for name in dir(client) if name.startswith(("load_", "sync_", "scan_"))]
    with pytest.raises(TypeError, match="public"):
        await client.call(LoadPostsRequest(ids=[1]))


def test_pytest_plugin_imports_dependencies_lazily():
    code = "import sys, feedmesh.client.fixtures; assert not {'grpc', 'pydantic', 'google.protobuf'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
