"""Fetches go only to servers that these tests start on loopback. Other addresses are only checked, never contacted."""

import asyncio
import gzip
import socket
import tracemalloc
from ipaddress import ip_address, ip_network

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from feedmesh.post.unfurl import (
    MAX_DESCRIPTION_LENGTH,
    MAX_REDIRECTS,
    MAX_TITLE_LENGTH,
    Card,
    fetch_card,
    is_allowed_address,
)

OWN_SERVER = [ip_network("127.0.0.1/32")]
TITLED = "<title>Hello</title>"
HELLO = Card("Hello", "", "")


def fetch_test_card(url, *, max_bytes=65536, timeout=30, allowed_networks=OWN_SERVER):
    return fetch_card(url, max_bytes=max_bytes, timeout=timeout, allowed_networks=allowed_networks)


def build_page_handler(body, content_type="text/html", status=200, **headers):
    async def handle_request(request):
        encoded = body.encode() if isinstance(body, str) else body
        return web.Response(body=encoded, status=status, headers={"Content-Type": content_type, **headers})

    return handle_request


@pytest.fixture
async def serve():
    servers = []

    async def start_server(handler):
        servers.append(server := RawTestServer(handler, host="127.0.0.1"))
        await server.start_server()
        return f"http://127.0.0.1:{server.port}"

    yield start_server
    for server in servers:
        await server.close()


class Listener:
    """A listening socket that never calls accept(), so every connection to it stays in its backlog."""

    def __init__(self, listening):
        listening.setblocking(False)
        self.socket = listening
        self.port = listening.getsockname()[1]

    def has_pending_connection(self):
        try:
            self.socket.accept()[0].close()
        except BlockingIOError:
            return False
        return True


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield Listener(listening)


@pytest.fixture
def second_listener():
    try:
        listening = socket.create_server(("127.0.0.2", 0))
    except OSError:
        pytest.skip("127.0.0.2 is not a loopback address on this system")
    with listening:
        yield Listener(listening)


async def test_open_graph_properties_override_the_title_element(serve):
    html = """<title>Plain</title><meta name="description" content="plain">
        <meta property="og:title" content=" Fish &amp;\n chips\x1b"><meta property="og:description" content="Good">
        <meta property="og:image" content="/a.png">"""
    url = await serve(build_page_handler(html))
    assert await fetch_test_card(url) == Card("Fish & chips", "Good", f"{url}/a.png")


@pytest.mark.parametrize("image", ["javascript:alert(1)", "data:image/png;base64,AA", "http://[", "/" + "a" * 2048])
async def test_an_image_must_be_a_web_url(serve, image):
    assert (
        await fetch_test_card(await serve(build_page_handler(f'{TITLED}<meta property="og:image" content="{image}">')))
        == HELLO
    )


async def test_long_fields_are_truncated(serve):
    card = await fetch_test_card(
        await serve(build_page_handler(f'<title>{"a" * 9000}</title><meta name=description content="{"b" * 9000}">'))
    )
    assert (len(card.title), len(card.description)) == (MAX_TITLE_LENGTH, MAX_DESCRIPTION_LENGTH)


@pytest.mark.parametrize(
    "handler",
    [
        build_page_handler("<title>话题</title>".encode("gbk"), "text/html; charset=gb2312"),
        build_page_handler('<meta charset="gbk"><title>话题</title>'.encode("gbk")),
        build_page_handler("<title>话题</title>", "text/html; charset=punycode"),
        build_page_handler("<title>话题</title><![bogus[ ]]><body><svg><title>icon</title>"),
    ],
)
async def test_malformed_and_non_utf8_pages_are_parsed(serve, handler):
    assert (await fetch_test_card(await serve(handler))).title == "话题"


@pytest.mark.parametrize(
    "handler",
    [
        build_page_handler("<p>nothing</p>"),
        build_page_handler(TITLED, status=404),
        build_page_handler(TITLED, "image/png"),
        build_page_handler(TITLED, **{"Content-Encoding": "gzip"}),
        build_page_handler("", status=302, Location="data:text/html,a"),
    ],
)
async def test_unusable_response_yields_no_card(serve, handler):
    assert await fetch_test_card(await serve(handler)) is None


async def test_only_max_bytes_of_a_page_are_read(serve):
    url = await serve(build_page_handler(f'{TITLED}{" " * 1000}<meta property="og:title" content="Late">'))
    assert await fetch_test_card(url, max_bytes=1000) == HELLO


async def test_a_compression_bomb_is_not_inflated(serve):
    bomb = gzip.compress(TITLED.encode() + b" " * 32_000_000 + b'<meta property="og:title" content="Late">')
    url = await serve(build_page_handler(bomb, **{"Content-Encoding": "gzip"}))
    tracemalloc.start()
    try:
        assert await fetch_test_card(url) == HELLO
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


async def test_stalled_response_times_out(serve):
    done = asyncio.Event()

    async def stall_response(request):
        response = web.StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        await done.wait()
        return response

    assert await fetch_test_card(await serve(stall_response), timeout=0.05) is None
    done.set()


async def test_redirects_are_followed_up_to_the_limit(serve):
    async def redirect_until_zero(request):
        remaining_redirects = int(request.path[1:])
        return await (
            build_page_handler("", status=302, Location=f"/{remaining_redirects - 1}")
            if remaining_redirects
            else build_page_handler(TITLED)
        )(request)

    url = await serve(redirect_until_zero)
    assert await fetch_test_card(f"{url}/{MAX_REDIRECTS}") == HELLO
    assert await fetch_test_card(f"{url}/{MAX_REDIRECTS + 1}") is None


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]"])
async def test_a_private_address_is_never_connected_to(listener, host):
    assert await fetch_test_card(f"http://{host}:{listener.port}/", allowed_networks=()) is None
    assert not listener.has_pending_connection()


async def test_redirect_to_a_private_address_is_not_followed(serve, second_listener):
    url = await serve(build_page_handler("", status=302, Location=f"http://127.0.0.2:{second_listener.port}/"))
    assert await fetch_test_card(url) is None
    assert not second_listener.has_pending_connection()


async def test_proxy_variables_are_ignored(serve, listener, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{listener.port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert await fetch_test_card(await serve(build_page_handler(TITLED))) == HELLO
    assert not listener.has_pending_connection()


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "10.0.0.1", "100.64.0.1", "127.0.0.1", "169.254.0.1", "172.16.0.1", "192.0.0.100", "192.168.0.1"),
        *("198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
        *("::", "::1", "fc00::1", "fe80::1%1", "fec0::1", "ff0e::1", "2001:db8::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1"),
        *("2002:a00:1::", "2001::1"),
    ],
)
def test_non_public_addresses_are_rejected(address):
    assert not is_allowed_address(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::93.184.216.34"])
def test_public_addresses_are_accepted(address):
    assert is_allowed_address(ip_address(address))


def test_allowed_network_permits_only_its_own_addresses():
    allowed = [ip_network("10.1.0.0/16")]
    assert is_allowed_address(ip_address("10.1.2.3"), allowed)
    assert not is_allowed_address(ip_address("10.2.0.1"), allowed)


@pytest.mark.parametrize("tag", ["style", "script"])
@pytest.mark.parametrize("byte_count", [20_000, 70_000, 300_000])
async def test_metadata_after_a_long_element_is_read(serve, tag, byte_count):
    url = await serve(build_page_handler(f"<head><{tag}>{'a' * byte_count}</{tag}>{TITLED}</head>"))

    assert await fetch_test_card(url, max_bytes=512 * 1024) == HELLO
