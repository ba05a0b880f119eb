"""JWT authentication, and access control for the console."""

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.algorithms import ECAlgorithm

from feedmesh.gateway import authentication, jwks
from feedmesh.gateway.envelope import HttpError
from feedmesh.gateway.settings import ServiceSettings
from tests.harness.commands import build_environment, get_command_error, run_feedmesh
from tests.harness.replica import find_free_address, run_replica
from tests.harness.waiting import get_future_time, wait_until_after
from tests.integration.gateway.http import GatewayClient, create_jwt, get_jwt_secret

SECRET = "a secret that is long enough for HS256, and for HS384 as well"
CONSOLE_REFUSED = (403, "CONSOLE_REFUSED")


def generate_private_key():
    return ec.generate_private_key(ec.SECP256R1())


async def get_user_id(authenticator, bearer):
    try:
        return await authenticator.authenticate_user(f"Bearer {bearer}")
    except HttpError:
        return None


async def test_invalid_token_is_rejected_rather_than_anonymous(deployment, http):
    user = await deployment.create_account()
    invalid_tokens = [
        "nonsense",
        create_jwt(SECRET, user.id),
        create_jwt(None, user.id, "none"),
        create_jwt(http.secret, user.id, exp=None),
        create_jwt(http.secret, user.id, exp=1),
        create_jwt(http.secret, user.id, aud="another application"),
        *(create_jwt(http.secret, subject) for subject in (0, -1, "bob", 2**63)),
    ]

    assert (await http(f"GET /users/{user.id}", user)).data["profile"]["user_id"] == str(user.id)
    for bearer in invalid_tokens:
        assert (await http(f"GET /users/{user.id}", bearer=bearer)).error_status == (401, "UNAUTHENTICATED")


async def test_public_key_enforces_algorithm_issuer_and_user_claim(tmp_path):
    key, path = generate_private_key(), tmp_path / "key.pem"
    path.write_bytes(key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    settings = ServiceSettings(jwt_public_key=path, jwt_algorithm="ES256", jwt_issuer="us", jwt_user_claim="uid")
    authenticator = authentication.JwtAuthenticator(settings)

    assert await get_user_id(authenticator, create_jwt(key, "x", "ES256", iss="us", uid=7)) == 7
    assert await get_user_id(authenticator, create_jwt(key, "x", "ES256", iss="them", uid=7)) is None
    assert await get_user_id(authenticator, create_jwt(SECRET, "x", iss="us", uid=7)) is None
    with pytest.raises(ValueError, match="does not contain a valid RS256 key"):
        authentication.JwtAuthenticator(ServiceSettings(jwt_public_key=path))


async def test_jwks_rotation_is_detected_with_rate_limited_fetches(monkeypatch):
    keys, jwks_requests = {"old": generate_private_key()}, []

    async def serve_jwks(request):
        jwks_requests.append(request)
        public_keys = [ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": kid} for kid, key in keys.items()]
        return web.json_response({"keys": public_keys})

    app = web.Application()
    app.router.add_get("/", serve_jwks)
    async with TestServer(app) as issuer:
        settings = ServiceSettings(jwt_jwks_url=str(issuer.make_url("/")), jwt_algorithm="ES256", jwt_audience="app")
        authenticator = authentication.JwtAuthenticator(settings)
        assert await get_user_id(authenticator, create_jwt(keys["old"], 7, "ES256", {"kid": "old"}, aud="app")) == 7
        assert await get_user_id(authenticator, create_jwt(keys["old"], 7, "ES256", {"kid": "old"})) is None

        keys["new"] = generate_private_key()
        rotated_token = create_jwt(keys["new"], 8, "ES256", {"kid": "new"}, aud="app")
        assert [await get_user_id(authenticator, rotated_token) for _ in range(3)] == [None] * 3
        assert len(jwks_requests) == 1
        monkeypatch.setattr(jwks, "_MIN_FETCH_INTERVAL_SECONDS", 0)
        assert await get_user_id(authenticator, rotated_token) == 8


async def test_cached_token_expires(monkeypatch):
    monkeypatch.setattr(authentication, "_CLOCK_SKEW_SECONDS", 0)
    authenticator = authentication.JwtAuthenticator(ServiceSettings(jwt_secret=SECRET))
    expiry = get_future_time(seconds=2)
    short_lived_token = create_jwt(SECRET, 7, exp=expiry)

    assert await get_user_id(authenticator, short_lived_token) == 7
    await wait_until_after(expiry)
    assert await get_user_id(authenticator, short_lived_token) is None


@pytest.mark.parametrize(
    ("settings", "expected_error"),
    [
        ({}, "set one of FEEDMESH_JWT_SECRET"),
        ({"jwt_secret": "short"}, "FEEDMESH_JWT_SECRET"),
        (
            {"jwt_secret": SECRET, "console_key": SECRET, "listen": "127.0.0.2:0"},
            "the console can impersonate any user",
        ),
    ],
)
def test_gateway_does_not_start_with_insecure_settings(settings, expected_error):
    assert expected_error in get_command_error(run_feedmesh("serve", "gateway", env=build_environment(**settings)))


async def test_console_requires_key_loopback_host_and_same_origin(deployment, stack, http):
    user = await deployment.create_account()
    key = {"X-Console-Key": get_jwt_secret(stack, "console")}

    async def create_session(headers):
        return await http("POST /console/session", headers=headers, json={"user": user.at})

    assert (await http("GET /feed/home", bearer=(await create_session(key)).data["token"])).data == []
    assert (await create_session({})).error_status == CONSOLE_REFUSED
    assert (await create_session({"X-Console-Key": "wrong"})).error_status == CONSOLE_REFUSED
    assert (await create_session(key | {"Origin": "http://127.0.0.1:1"})).error_status == CONSOLE_REFUSED
    assert (await create_session(key | {"Host": "rebound.example:80"})).error_status == CONSOLE_REFUSED
    assert (await http(f"GET /users/{user.id}", headers={"Host": "rebound.example"})).error_status == CONSOLE_REFUSED


async def test_console_is_disabled_without_console_key(deployment, stack, http):
    user, address = await deployment.create_account(), find_free_address()
    key = {"X-Console-Key": get_jwt_secret(stack, "console")}
    console_token = (await http("POST /console/session", headers=key, json={"user": user.at})).data["token"]
    async with run_replica(stack, "gateway", address, {"FEEDMESH_JWT_SECRET": SECRET}):
        production_gateway = GatewayClient(address, SECRET)

        assert (await production_gateway("GET /feed/home", user)).data == []
        assert (await production_gateway("GET /feed/home", bearer=console_token)).status == 401
        assert (await production_gateway("POST /console/session", headers=key, json={"user": user.at})).status == 404
        async with aiohttp.request("GET", production_gateway.url) as page:
            assert page.status == 404
