"""Fetches and caches the JSON Web Key Set (JWKS) of a token issuer."""

import asyncio
import time
from typing import Any

import aiohttp
import jwt
import structlog

from feedmesh.core.errors import UnavailableError

_REFRESH_INTERVAL_SECONDS = 300
# The minimum interval between fetches for unknown key ids, so that forged key ids cannot overload the issuer.
_MIN_FETCH_INTERVAL_SECONDS = 10
_FETCH_TIMEOUT_SECONDS = 5


class JwksCache:
    """An issuer's signing keys, by key id. Unlike PyJWKClient, it never blocks the event loop."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: dict[str | None, Any] = {}
        self._fetch_started_at = float("-inf")
        self._fetch_task: asyncio.Task[None] | None = None

    async def get_key(self, key_id: str | None) -> Any:
        """Returns the key. Raises InvalidKeyError for an unknown `key_id`, or UnavailableError if none is cached."""
        now = time.monotonic()
        interval = _REFRESH_INTERVAL_SECONDS if key_id in self._keys else _MIN_FETCH_INTERVAL_SECONDS
        if now - self._fetch_started_at > interval:
            self._fetch_started_at, self._fetch_task = now, asyncio.create_task(self._fetch_keys())
        if key_id not in self._keys and self._fetch_task:
            await asyncio.shield(self._fetch_task)
        if not self._keys:
            raise UnavailableError("the token issuer")
        if key_id not in self._keys:
            raise jwt.InvalidKeyError
        return self._keys[key_id]

    async def _fetch_keys(self) -> None:
        timeout = aiohttp.ClientTimeout(_FETCH_TIMEOUT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, raise_for_status=True) as session,
                session.get(self._url, allow_redirects=False) as response,
            ):
                key_set = jwt.PyJWKSet.from_json(await response.text())
        except (aiohttp.ClientError, TimeoutError, ValueError, AttributeError, jwt.PyJWTError) as error:
            structlog.get_logger().error("JWKS fetch failed; keeping the cached keys", cause=type(error).__name__)
        else:
            self._keys = {key.key_id: key.key for key in key_set.keys if key.public_key_use in (None, "sig")}
