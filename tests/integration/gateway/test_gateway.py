"""The gateway's routes, response envelope, input validation and authorization."""

import pytest

from feedmesh.gateway.route import Route
from feedmesh.gateway.routes import ROUTES
from feedmesh.v1 import feed_pb2, post_pb2, relation_pb2
from tests.harness.deployment import NONEXISTENT_ID
from tests.integration.gateway.http import GatewayClient, get_jwt_secret


async def test_follow_post_like_and_pagination_work_over_http(deployment, http):
    user, other_user = await deployment.create_accounts("a b")
    assert (await http(f"PUT /me/following/{other_user.at}", user)).data["following"]
    ids = [(await http("POST /posts", other_user, json={"text": f"post {n}"})).data["id"] for n in range(3)]
    assert (await http(f"PUT /posts/{ids[2]}/like", user)).data == {}
    await deployment.settle()

    first_page = await http("GET /feed/home?limit=2", user)
    last_page = await http(f"GET /feed/home?limit=2&cursor={first_page.headers['X-Next-Cursor']}", user)

    assert (
        [item["id"] for item in first_page.data + last_page.data]
        == ids[::-1]
        == list(map(str, await user.get_home_ids()))
    )
    assert (first_page.meta["cursor"], first_page.meta["has_more"]) == (first_page.headers["X-Next-Cursor"], True)
    assert (last_page.meta["cursor"], last_page.meta["has_more"], last_page.meta["total_count"]) == (None, False, None)
    assert "X-Next-Cursor" not in last_page.headers
    assert (first_page.data[0]["author"]["user_id"], first_page.data[0]["reply_to_id"]) == (str(other_user.id), None)
    assert first_page.data[0]["created_at"].endswith("Z")
    assert [(item["counters"]["likes"], item["viewer"]["liked"]) for item in first_page.data] == [(1, True), (0, False)]


async def test_every_route_calls_its_rpc(deployment, http):
    user, other_user = await deployment.create_accounts("a b")
    await other_user.follow(user)
    poll = {"options": ["yes", "no"]}
    token = (await http("GET /feed/home", user)).meta["refresh_token"]
    bodies = {"POST /me/lists": {"name": "l"}, "PATCH /me": {"bio": "b"}, "POST /posts": {"text": "t"}}
    bodies["PATCH /posts/{post_id}"] = {"reply_policy": "REPLY_POLICY_NOBODY"}
    bodies["PUT /notifications/read"] = {"notification_id": "1"}
    queries = {"GET /feed/home/new": f"?refresh_token={token}", "GET /search/posts": "?query=a"}
    queries["GET /search/people"] = "?query=a"
    errors = {}
    for route in sorted(ROUTES, key=lambda route: route.pattern == "DELETE /me"):
        post = (
            (await http("POST /posts", user, json={"text": "t", "poll": poll})).data["id"]
            if "{post" in route.pattern
            else 0
        )
        list_id = (await http("POST /me/lists", user, json={"name": "l"})).data["id"] if "{list" in route.pattern else 0
        request_line = route.pattern.format(
            post_id=post, list_id=list_id, user_id=other_user.id, target_id=other_user.id, tag="news", keyword="news"
        )
        response = await http(request_line + queries.get(request_line, ""), user, json=bodies.get(route.pattern))
        if response.status != 200:
            errors[route.pattern] = response.error_status

    assert errors == {"PUT /me/follow-requests/{target_id}": (404, "FOLLOW_REQUEST_NOT_FOUND")}


async def test_fields_and_include_return_only_selected_fields(deployment, http):
    user = await deployment.create_account()
    quoted = await user.create_post("first")
    post = await user.create_post("second", quote_of_id=quoted.id)

    async def get_item(query):
        return (await http(f"GET /posts/{post.id}?{query}", user)).data

    assert await get_item("fields=id,text,author(username,avatar_url)") == {
        "id": str(post.id),
        "text": "second",
        "author": {"username": user.profile.username, "avatar_url": ""},
    }
    assert await get_item("fields=counters(likes),quoted(text)") == {
        "counters": {"likes": 0},
        "quoted": {"text": "first"},
    }
    assert set(await get_item("fields=id&include=viewer")) == {"id", "viewer"}
    assert {"text", "author", "counters", "viewer", "quoted"} & set(await get_item("include=author")) == {
        "text",
        "author",
    }


@pytest.mark.parametrize(
    "fields", ["", "id,", "author(", "author()", "id)", "(id)", "id text", "nope", "id(x)", "a" * 1001]
)
async def test_malformed_fields_parameter_is_rejected(http, fields):
    assert (await http(f"GET /posts/1?fields={fields}")).invalid_field == "fields"


async def test_first_page_has_total_count(deployment, http):
    user = await deployment.create_account()
    await deployment.import_accounts(3, following=user)

    for query in ("", "?limit=1"):
        assert (await http(f"GET /users/{user.id}/followers{query}")).meta["total_count"] == 3


async def test_unavailable_counters_are_omitted_and_reported_as_degraded(deployment, http):
    user = await deployment.create_account()
    post = await user.create_post()
    async with deployment.freeze_processes("counter"):
        response = await http(f"GET /posts/{post.id}", user)
    await deployment.wait_until_recovered()

    assert "counters" not in response.data
    assert "SOURCE_COUNTERS" in response.meta["degraded"]


async def test_hidden_post_and_private_followers_are_not_disclosed(deployment, http):
    user, non_follower = await deployment.create_accounts("a outsider")
    post = await user.create_post(visibility="VISIBILITY_FOLLOWERS")
    assert (await http("PATCH /me", user, json={"private": True})).data["private"]

    for viewer in (non_follower, None):
        assert (await http(f"GET /posts/{post.id}", viewer)).body == (
            await http(f"GET /posts/{NONEXISTENT_ID}", viewer)
        ).body
        assert (await http(f"GET /users/{user.id}/followers", viewer)).error_status == (403, "ACCOUNT_PRIVATE")
    assert (await http(f"GET /posts/{post.id}", user)).data["id"] == str(post.id)


async def test_only_anonymous_routes_accept_requests_without_token(http):
    for route in ROUTES:
        response = await http(route.pattern.format_map(dict.fromkeys(route.path_fields, 1)))
        assert (response.status == 401) != route.allows_anonymous, route.pattern


async def test_request_cannot_set_actor_field(deployment, http):
    user, other_user = await deployment.create_accounts("a b")
    for route in ROUTES:
        request_line, name = route.pattern.format_map(dict.fromkeys(route.path_fields, 1)), route.actor_field
        assert (await http(f"{request_line}?{name}={other_user.id}", user)).invalid_field == name
        assert (await http(request_line, user, json={name: str(other_user.id)})).invalid_field == name


@pytest.mark.parametrize(
    "route",
    [
        Route("GET /x", post_pb2.LoadPostsRequest),
        Route("GET /x", feed_pb2.ExplainFeedRequest),
        Route("GET /x/{user_id}", relation_pb2.ListFollowersRequest),
        Route("POST /x", post_pb2.CreatePostRequest, "author_id"),
        Route("POST /x", post_pb2.CreatePostRequest, allows_anonymous=True),
    ],
)
def test_insecure_route_definition_fails_validation(route):
    with pytest.raises(AssertionError):
        route.validate_definition()


@pytest.mark.parametrize(
    ("body", "field"),
    [
        *(({name: "x"}, name) for name in ("external_id", "card", "mentions", "attributes", "type", "channel")),
        *(({"visibility": value}, "visibility") for value in (None, True, 1, "followers", "")),
        *(({"reply_to_id": value}, "reply_to_id") for value in (12, "1e18", "9" * 19)),
        ({"text": 1}, "text"),
        ({"media": [{"width": 2**40}]}, "media.width"),
        ({"poll": {"options": "ab"}}, "poll.options"),
        ({"expires_at": "2099-01-01T00:00:00"}, "expires_at"),
    ],
)
async def test_invalid_post_error_names_field(deployment, http, body, field):
    user = await deployment.create_account()

    assert (await http("POST /posts", user, json={"text": "hello"} | body)).invalid_field == field
    assert await user.get_home_ids() == []


async def test_invalid_requests_return_error_envelope(deployment, http):
    user = await deployment.create_account()

    assert (await http("PATCH /me", user, json={"external_id": "x"})).invalid_field == "external_id"
    assert (await http("GET /feed/home?cursor=nonsense", user)).invalid_field == "cursor"
    assert (await http("GET /feed/home?limit=-1", user)).invalid_field == "limit"
    for body in (b"{", b"[]", b"\xff", b"[" * 100_000):
        assert (await http("POST /posts", user, data=body)).invalid_field == "body"
    assert (await http("POST /posts", user, data=b" " * 200_000)).error_status == (413, "BODY_TOO_LARGE")
    assert (await http("GET /nothing", user)).error_status == (404, "ROUTE_NOT_FOUND")
    assert (await http("DELETE /feed/home", user)).error_status == (405, "METHOD_NOT_ALLOWED")


async def test_rate_limited_response_has_retry_after(tuned_deployment):
    http = GatewayClient(tuned_deployment.stack.settings.gateway_address, get_jwt_secret(tuned_deployment.stack, "jwt"))
    user = await tuned_deployment.create_account()
    responses = [await http("POST /posts", user, json={"text": "again"}) for _ in range(15)]
    rejected_response = next(response for response in responses if response.status != 200)

    assert rejected_response.error_status == (429, "RATE_LIMITED")
    assert rejected_response.body["error"]["retry_after"] == int(rejected_response.headers["Retry-After"]) > 0


async def test_search_applies_filters_and_returns_total_count(deployment, http):
    user, other_user = await deployment.create_accounts("a b")
    word = f"word{user.id}"
    posts = [await author.create_post(word) for author in (user, user, other_user)]
    await deployment.settle()

    response = await http(
        f"GET /search/posts?query={word}&filter.author_id={user.id}&count_total=true&limit=1&fields=id"
    )

    assert response.data[0]["id"] in {str(post.id) for post in posts[:2]}
    assert response.meta["total_count"] == 2
