"""An HTTP client that calls the gateway as an end user."""

import json
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
import jwt


def get_jwt_secret(stack, name):
    return (stack.data / "config" / f"{name}.password").read_text()


def create_jwt(key, subject, algorithm="HS256", headers=None, **claims):
    claims = {"sub": str(subject), "exp": int(time.time()) + 3600} | claims
    claims = {name: value for name, value in claims.items() if value is not None}
    signing_key = None if key is None else jwt.Key.load(key, algorithm)
    return jwt.encode(claims, signing_key, algorithm, headers)


@dataclass
class GatewayResponse:
    status: int
    headers: object
    body: dict

    @property
    def data(self):
        assert (self.status, self.body["success"]) == (200, True), self.body
        return self.body["data"]

    @property
    def meta(self):
        return self.body["meta"]

    @property
    def error_status(self):
        assert self.body["success"] is False, self.body
        return self.status, self.body["error"]["code"]

    @property
    def invalid_field(self):
        assert self.status == 400, self.body
        return self.body["error"]["details"]["field"]


class GatewayClient:
    def __init__(self, address, secret=None):
        self.url = f"http://{address}"
        self.secret = secret

    async def __call__(self, request_line, user=None, **options):
        """Sends `request_line` ("METHOD /path") as the account `user`. For a stream, returns the first event."""
        async with self.open_request(request_line, user, **options) as response:
            is_stream = response.content_type == "text/event-stream"
            body = (await read_next_event(response))["data"] if is_stream else await response.json()
            return GatewayResponse(response.status, response.headers, body)

    @asynccontextmanager
    async def open_request(self, request_line, user=None, *, bearer=None, headers=None, **options):
        method, path = request_line.split(" ", 1)
        bearer = create_jwt(self.secret, user.id) if user else bearer
        headers = (headers or {}) | ({"Authorization": f"Bearer {bearer}"} if bearer else {})
        url = self.url + (path if path.startswith("/console") else f"/api/v1{path}")
        async with aiohttp.request(method, url, headers=headers, **options) as response:
            yield response


async def read_next_event(response):
    """Returns the fields of the next server-sent event, or None at the end of the stream."""
    while block := (await response.content.readuntil(b"\n\n")).decode():
        if not block.startswith(":"):
            fields = dict(request_line.split(": ", 1) for request_line in block.strip().split("\n"))
            return fields | {"data": json.loads(fields["data"])}
    return None
