"""The allow-lists of response fields and clearable fields, and `total_count`."""

import asyncio
import json
import secrets

import pytest

from feedmesh.gateway import exposure, rendering
from feedmesh.gateway.routes import ROUTES
from feedmesh.v1.feed_pb2 import GetPostResponse, ListFollowerProfilesRequest
from feedmesh.v1.post_pb2 import EditPostRequest
from tests.harness.proxy import FaultInjectionProxy
from tests.harness.replica import find_free_address, run_replica
from tests.integration.gateway.http import GatewayClient, read_next_event

ATTRIBUTES = {"topic": "ferries", "risk": "classified"}


async def create_author_with_post(deployment):
    author = await deployment.create_account(external_id=f"classified-{secrets.token_hex(8)}@example.org")
    return author, await author.create_post("first", external_id="classified-1", attributes=ATTRIBUTES)


async def test_no_route_returns_external_ids_or_attributes_to_other_users(deployment, http):
    (author, post), reader = await create_author_with_post(deployment), await deployment.create_account()
    await deployment.call(EditPostRequest(author_id=author.id, post_id=post.id, text="edited"))
    await reader.follow(author)
    await author.follow(reader)
    await reader.like(post)
    await author.like(post)
    await reader.create_post("quote", quote_of_id=post.id)
    await author.repost(await reader.create_post("reposted"))
    tag = f"tag{author.id}"
    await author.create_post(
        f"{reader.at} #{tag}", reply_to_id=post.id, external_id="classified-2", attributes=ATTRIBUTES
    )
    await deployment.settle()
    queries = {"GET /search/posts": f"?query={tag}", "GET /search/people": f"?query={author.profile.username}"}
    queries["GET /posts"] = f"?post_ids={post.id}"
    request_lines = [
        route.pattern.format(post_id=post.id, user_id=user.id, tag=tag, list_id=1) + queries.get(route.pattern, "")
        for route in ROUTES
        if route.http_method == "GET"
        for user in ((author, reader) if "{user_id}" in route.pattern else (author,))
    ]

    bodies = {
        (request_line, bool(user)): json.dumps((await http(request_line, user)).body)
        for request_line in request_lines
        for user in (reader, None)
    }

    assert [key for key, body in bodies.items() if "classified" in body or "attributes" in body] == []
    assert json.loads(bodies[f"GET /posts?post_ids={post.id}", True])["meta"]["remaining_post_ids"] == []
    for request_line in ("GET /notifications/stream", f"GET /posts/{post.id}/revisions", f"GET /posts/{post.id}/likes"):
        assert str(author.id) in bodies[request_line, True]


async def test_external_ids_are_returned_to_their_owner_with_any_field_selection(deployment, http):
    (author, post), reader = await create_author_with_post(deployment), await deployment.create_account()
    quote = await reader.create_post("quote", quote_of_id=post.id, external_id="the-quote")
    request_line = f"GET /posts/{quote.id}?fields=external_id,quoted(external_id,author(external_id))"
    profile = {"external_id": author.profile.external_id}

    assert (await http(request_line, author)).data == {"quoted": {"external_id": "classified-1", "author": profile}}
    assert (await http(request_line, reader)).data == {"external_id": "the-quote", "quoted": {"author": {}}}
    assert (await http(request_line)).data == {"quoted": {"author": {}}}
    assert profile.items() <= (await http(f"GET /users/{author.id}", author)).data["profile"].items()


async def test_home_stream_omits_external_ids_and_attributes(deployment, http):
    author, reader = (
        await deployment.create_account(external_id=f"classified-{secrets.token_hex(8)}"),
        await deployment.create_account(),
    )
    await reader.follow(author)
    token = (await http("GET /feed/home", reader)).meta["refresh_token"]
    await author.create_post("live", external_id="classified-1", attributes=ATTRIBUTES)
    await deployment.settle()

    async with http.open_request(f"GET /feed/home/stream?resume_token={token}", reader) as response:
        while not (items := (await read_next_event(response))["data"]["data"]["items"]):
            pass

    assert [item["text"] for item in items] == ["live"]
    assert "classified" not in json.dumps(items)


async def test_only_configured_attributes_are_returned(deployment, stack, http):
    (author, post), address = await create_author_with_post(deployment), find_free_address()
    request_line = f"GET /posts/{post.id}"

    async def get_post_schema(gateway):
        return (await gateway("GET /openapi.json")).body["components"]["schemas"]["Post"]["properties"]

    assert "attributes" not in (await http(request_line, author)).data
    assert "attributes" not in await get_post_schema(http)
    assert (await http(f"{request_line}?fields=quoted(attributes)")).invalid_field == "fields"
    env = {"FEEDMESH_JWT_SECRET": http.secret, "FEEDMESH_PUBLIC_ATTRIBUTES": "topic,absent"}
    async with run_replica(stack, "gateway", address, env):
        configured_gateway = GatewayClient(address, http.secret)
        assert (await configured_gateway(f"{request_line}?fields=attributes")).data == {
            "attributes": {"topic": "ferries"}
        }
        assert "attributes" in await get_post_schema(configured_gateway)


async def test_thread_returns_placeholders_and_reply_state(deployment, http):
    author, replier, muted = await deployment.create_accounts("author replier muted")
    await replier.follow(author)
    await muted.follow(author)
    await author.mute(muted)
    root = await author.create_post(visibility="VISIBILITY_FOLLOWERS")
    deleted = await replier.create_post(reply_to_id=root.id)
    await author.create_post(reply_to_id=deleted.id)
    await muted.create_post(reply_to_id=root.id)
    await replier.delete_post(deleted)

    placeholder, reply = (await http(f"GET /posts/{root.id}/thread", author)).data["replies"]

    assert (placeholder["entry_id"], placeholder["unavailable"]) == (str(deleted.id), True)
    assert (reply["muted"], reply["inherits_audience"]) == (True, True)


async def test_field_outside_allow_list_is_not_rendered(monkeypatch):
    monkeypatch.setitem(exposure._RESOURCE_FIELDS, "Counters", "likes")
    response = GetPostResponse(item={"counters": {"likes": 1, "views": 2}}, degraded=["SOURCE_COUNTERS"])
    item_field = response.DESCRIPTOR.fields_by_name["item"]

    rendered = rendering.get_renderer((item_field,), ("counters",), exposure.ExposurePolicy())(response, 0)

    assert rendered == {"item": {"counters": {"likes": 1}}}


@pytest.mark.parametrize("names", [["attributes"], ["card"], ["location", "card"]])
async def test_user_cannot_clear_restricted_field(deployment, http, names):
    author = await deployment.create_account()
    post = await author.create_post(
        "text", attributes=ATTRIBUTES, card={"url": "https://example.org"}, location={"name": "x"}
    )
    request_line = f"PATCH /posts/{post.id}"

    assert (await http(request_line, author, json={"clear": names})).invalid_field == "clear"
    edited = (await http(request_line, author, json={"clear": ["location", "media"]})).data
    assert ("location" in edited, "card" in edited) == (False, True)


async def test_total_count_excludes_accounts_hidden_from_viewer(deployment, http):
    author, viewer, hidden, *visible = await deployment.create_accounts("author viewer hidden a b")
    post = await author.create_post()
    for account in (hidden, *visible):
        await account.follow(author)
        await author.follow(account)
        await account.like(post)
        await account.repost(post)
    await hidden.block(viewer)
    await deployment.settle()

    user_path, post_path = f"/users/{author.id}", f"/posts/{post.id}"
    for path in (f"{user_path}/followers", f"{user_path}/following", f"{post_path}/likes", f"{post_path}/reposts"):
        assert (await http(f"GET {path}?limit=1", viewer)).meta["total_count"] == 2, path


async def test_total_count_is_null_beyond_lookahead_page(deployment, http):
    author = await deployment.create_account()
    await deployment.import_accounts(102, following=author)

    totals = [(await http(f"GET /users/{author.id}/followers?limit={size}")).meta["total_count"] for size in (1, 2)]

    assert totals == [None, 102]


async def test_total_count_is_null_when_lookahead_rpc_fails_or_times_out(deployment, stack, http):
    author, address = await deployment.create_account(), find_free_address()
    await deployment.import_accounts(3, following=author)
    gateway, request_line = GatewayClient(address), f"GET /users/{author.id}/followers?limit=1"
    # Much longer than the test's timeout, so that only the lookahead's own timeout can end the delayed RPC.
    env = {"FEEDMESH_JWT_SECRET": http.secret, "FEEDMESH_DEFAULT_DEADLINE_SECONDS": "60"}
    async with FaultInjectionProxy(stack.settings) as proxy, run_replica(stack, "gateway", address, proxy.env | env):
        assert (await gateway(request_line)).meta["total_count"] == 3
        for inject_fault in (proxy.hold_responses, proxy.drop_responses):
            with inject_fault(ListFollowerProfilesRequest, lambda request: bool(request.page_token)):
                response = await asyncio.wait_for(gateway(request_line), timeout=4)
            assert (len(response.data), response.meta["has_more"], response.meta["total_count"]) == (1, True, None)
