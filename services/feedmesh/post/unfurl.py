"""Fetches the card of a link, from public addresses only."""

import asyncio
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from urllib.parse import urljoin

import aiohttp
import webencodings  # type: ignore[import-untyped]

from feedmesh.core.urls import is_web_url

MAX_REDIRECTS = 5
MAX_TITLE_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 500

_HEADERS = {"User-Agent": "Feedmesh link preview", "Accept": "text/html, application/xhtml+xml"}
_HTML_CONTENT_TYPES = ("text/html", "application/xhtml+xml")
_PARSE_CHUNK_SIZE = 8192
_META_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_IPV6_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Ranges that `is_global` accepts in at least one Python version, although they are not public.
_NON_PUBLIC_NETWORKS = (
    IPv4Network("168.63.129.16/32"),  # Azure's host agent
    IPv4Network("192.0.0.0/24"),  # protocol assignments
    IPv4Network("192.88.99.0/24"),  # 6to4 relays
    IPv6Network("2001::/23"),  # protocol assignments, including Teredo
    IPv6Network("2002::/16"),  # 6to4
    IPv6Network("3fff::/20"),  # documentation
)


@dataclass(frozen=True, slots=True)
class Card:
    """The metadata of a page. A field that the page omits is empty."""

    title: str
    description: str
    image_url: str


async def fetch_card(
    url: str, *, max_bytes: int, timeout: float, allowed_networks: Sequence[IPv4Network | IPv6Network] = ()
) -> Card | None:
    """Parses a card from the first `max_bytes` of the page at `url`.

    Returns None if the page has no metadata, its address is not allowed, or the request fails or exceeds `timeout`.
    """
    if not is_web_url(url):
        return None
    # The address is checked when the socket is created, after name resolution and for every redirect, so DNS
    # rebinding cannot bypass the check.
    connector = aiohttp.TCPConnector(socket_factory=partial(_create_guarded_socket, allowed_networks))
    session = aiohttp.ClientSession(connector=connector, headers=_HEADERS, trust_env=False)
    try:
        # aiohttp's `max_redirects` includes the redirect that it refuses to follow.
        async with session, asyncio.timeout(timeout), session.get(url, max_redirects=MAX_REDIRECTS + 1) as response:
            if response.status != 200 or response.content_type not in _HTML_CONTENT_TYPES:
                return None
            page = _decode_body(await _read_body(response.content, max_bytes), response.charset)
            return await _parse_card(page, str(response.url))
    except aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError:
        return None


def is_allowed_address(
    address: IPv4Address | IPv6Address, allowed_networks: Sequence[IPv4Network | IPv6Network] = ()
) -> bool:
    """Returns whether `address`, or the IPv4 address that it embeds, is public or in `allowed_networks`."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        address = IPv4Address(address.packed[-4:])
    if any(address in network for network in allowed_networks):
        return True
    if isinstance(address, IPv6Address) and address not in _IPV6_UNICAST:
        return False
    return (
        address.is_global
        and not address.is_multicast
        and not any(address in network for network in _NON_PUBLIC_NETWORKS)
    )


def _create_guarded_socket(
    allowed_networks: Sequence[IPv4Network | IPv6Network], target: aiohttp.AddrInfoType
) -> socket.socket:
    family, kind, protocol, _, (host, *_) = target
    # `ip_address` raises ValueError for a notation that only libc parses, such as 0177.1, which also rejects `host`.
    if not is_allowed_address(ip_address(host), allowed_networks):
        raise PermissionError(f"{host} is not a public address")
    return socket.socket(family, kind, protocol)


async def _read_body(content: aiohttp.StreamReader, max_bytes: int) -> bytes:
    # aiohttp decompresses the stream in bounded chunks, so `max_bytes` also limits a compression bomb.
    try:
        return await content.readexactly(max_bytes)
    except asyncio.IncompleteReadError as error:
        return error.partial


def _decode_body(body: bytes, header_charset: str | None) -> str:
    meta = _META_CHARSET.search(body, 0, 2048)
    encoding = webencodings.lookup(header_charset or "") or (meta and webencodings.lookup(meta[1].decode()))
    page: str = webencodings.decode(body, encoding or webencodings.UTF8)[0]
    return page


async def _parse_card(page: str, page_url: str) -> Card | None:
    parser = _CardParser()
    # HTMLParser raises AssertionError on some malformed declarations. The metadata before them is still used.
    with suppress(AssertionError):
        for start in range(0, len(page), _PARSE_CHUNK_SIZE):
            parser.feed(page[start : start + _PARSE_CHUNK_SIZE])
            await asyncio.sleep(0)  # Yields to the event loop, so that the timeout can cancel this task.
        # The parser buffers the input that follows a long element until it is closed.
        parser.close()
    meta = parser.meta
    title = _normalize_text(meta.get("og:title") or parser.title, MAX_TITLE_LENGTH)
    description = _normalize_text(meta.get("og:description") or meta.get("description", ""), MAX_DESCRIPTION_LENGTH)
    image_url = _resolve_image_url(meta.get("og:image", ""), page_url)
    return Card(title, description, image_url) if title or description or image_url else None


def _normalize_text(text: str, limit: int) -> str:
    line = " ".join(_CONTROL_CHARACTERS.sub("", text).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def _resolve_image_url(reference: str, page_url: str) -> str:
    try:
        url = urljoin(page_url, reference) if reference else ""
    except ValueError:
        return ""
    return url if is_web_url(url) else ""


class _CardParser(HTMLParser):
    """Collects the page's title and the first value of each meta property."""

    def __init__(self) -> None:
        super().__init__()
        self.meta: dict[str, str] = {}
        self.title = ""
        self._in_title = False
        self._in_body = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_body |= tag == "body"
        # A title element in the body belongs to an inline SVG.
        self._in_title = tag == "title" and not self.title and not self._in_body
        if tag == "meta":
            values = dict(attrs)
            name = values.get("property") or values.get("name")
            if name and (content := (values.get("content") or "").strip()):
                self.meta.setdefault(name.lower(), content)

    def handle_endtag(self, tag: str) -> None:
        self._in_title = False

    def handle_data(self, data: str) -> None:
        if self._in_title:
            self.title += data
