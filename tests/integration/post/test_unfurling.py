"""Link unfurling. Every link refers to a loopback server that the test starts."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiohttp import web

from feedmesh.v1.resources_pb2 import Card
from tests.harness.waiting import wait_until

HTML_HEAD = """<meta property="og:title" content="Cats &amp; dogs">
<meta property="og:description" content="All about them">
<meta property="og:image" content="/cat.png">"""


@asynccontextmanager
async def run_web_server(host):
    requested_paths, slow_response_allowed = [], asyncio.Event()

    async def handle_request(request):
        requested_paths.append(request.path)
        if target := request.query.get("to"):
            raise web.HTTPFound(target)
        if request.path == "/slow":
            await slow_response_allowed.wait()
        padding = "<!-- padding -->" * 1000 if request.path == "/large" else ""
        return web.Response(text=padding + HTML_HEAD, content_type="text/html")

    runner = web.ServerRunner(web.Server(handle_request))
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, 0).start()
        except OSError:
            pytest.skip(f"this machine has no loopback address {host}")
        yield SimpleNamespace(
            url=f"http://{host}:{runner.addresses[0][1]}",
            requested_paths=requested_paths,
            slow_response_allowed=slow_response_allowed,
        )
    finally:
        slow_response_allowed.set()
        await runner.cleanup()


@pytest.fixture
async def allowed_server():
    async with run_web_server("127.0.0.1") as server:
        yield server


@pytest.fixture
async def disallowed_server():
    async with run_web_server("127.0.0.2") as server:
        yield server


async def wait_for_card(author, post):
    return (await wait_until(lambda: author.get_item(post), lambda item: item.post.HasField("card"))).post.card


async def has_card(author, post):
    return (await author.get_item(post)).post.HasField("card")


async def test_card_is_added_for_first_link_without_creating_revision(tuned_deployment, allowed_server):
    b = await tuned_deployment.create_account()

    post = await b.create_post(f"{allowed_server.url}/hop?to=/page and {allowed_server.url}/second")

    card = await wait_for_card(b, post)
    assert (card.title, card.description) == ("Cats & dogs", "All about them")
    assert (card.url, card.image_url) == (post.links[0].url, f"{allowed_server.url}/cat.png")
    assert card.display_url
    assert allowed_server.requested_paths == ["/hop", "/page"]
    assert not (await b.get_item(post)).post.HasField("edited_at")
    assert await b.list_revisions(post) == []


async def test_unfurling_is_disabled_by_default(deployment, allowed_server):
    b = await deployment.create_account()

    post = await b.create_post(f"{allowed_server.url}/page")
    await deployment.settle()

    assert (allowed_server.requested_paths, await has_card(b, post)) == ([], False)


async def test_explicit_card_is_not_replaced(tuned_deployment, allowed_server):
    b = await tuned_deployment.create_account()

    post = await b.create_post(f"{allowed_server.url}/page", card=Card(url=allowed_server.url, title="Mine"))
    await tuned_deployment.settle()

    assert (allowed_server.requested_paths, (await wait_for_card(b, post)).title) == ([], "Mine")


async def test_disallowed_address_is_not_requested_directly_or_through_redirect(
    tuned_deployment, allowed_server, disallowed_server
):
    b = await tuned_deployment.create_account()

    posts = [
        await b.create_post(f"{disallowed_server.url}/page"),
        await b.create_post(f"{allowed_server.url}/hop?to={disallowed_server.url}/page"),
    ]
    await tuned_deployment.settle()

    assert (allowed_server.requested_paths, disallowed_server.requested_paths) == (["/hop"], [])
    assert [await has_card(b, post) for post in posts] == [False, False]


@pytest.mark.parametrize("path", ["/large", "/slow"])
async def test_page_exceeding_size_limit_or_timeout_produces_no_card(tuned_deployment, allowed_server, path):
    b = await tuned_deployment.create_account()

    post = await b.create_post(allowed_server.url + path)
    await tuned_deployment.settle()

    assert (allowed_server.requested_paths, await has_card(b, post)) == ([path], False)


async def test_link_removed_during_fetch_produces_no_card(tuned_deployment, allowed_server):
    b = await tuned_deployment.create_account()
    post = await b.create_post(f"{allowed_server.url}/slow")
    await wait_until(lambda: allowed_server.requested_paths)

    await b.edit_post(post, "no link")
    allowed_server.slow_response_allowed.set()
    await tuned_deployment.settle()

    assert ((await b.get_item(post)).post.text, await has_card(b, post)) == ("no link", False)


async def test_links_of_restricted_posts_are_not_fetched(tuned_deployment, allowed_server):
    author = await tuned_deployment.create_account()

    for visibility in ("VISIBILITY_DIRECT", "VISIBILITY_MUTUALS", "VISIBILITY_FOLLOWERS"):
        await author.create_post(f"{allowed_server.url}/page", visibility=visibility)
    await tuned_deployment.settle()

    assert allowed_server.requested_paths == []


async def test_cleared_card_stays_cleared_until_the_link_changes(tuned_deployment, allowed_server):
    author = await tuned_deployment.create_account()
    post = await author.create_post(f"{allowed_server.url}/page")
    await wait_for_card(author, post)

    await author.edit_post(post, clear=["card"])
    await author.edit_post(post, f"see {allowed_server.url}/page")
    await tuned_deployment.settle()
    assert not await has_card(author, post)

    await author.edit_post(post, f"{allowed_server.url}/other")
    assert (await wait_for_card(author, post)).url == f"{allowed_server.url}/other"
