"""Authenticates requests. The JWT is the only source of the acting user's id."""

import re
import time
from typing import Any, NamedTuple

import jwt
from cachetools import LRUCache
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from feedmesh.gateway.envelope import HttpError
from feedmesh.gateway.jwks import JwksCache
from feedmesh.gateway.settings import KEY_SETTINGS, ServiceSettings

_CONSOLE_KEY_ID = "feedmesh-console"
_CONSOLE_TOKEN_TTL_SECONDS = 86_400
_CLOCK_SKEW_SECONDS = 5
# Verifying a signature costs about as much CPU as the rest of a request, so verified tokens are cached briefly.
_CACHE_TTL_SECONDS = 30
_MAX_CACHED_TOKENS = 10_000


class UnauthenticatedError(HttpError):
    def __init__(self, message: str = "send `Authorization: Bearer JWT`") -> None:
        super().__init__(401, "UNAUTHENTICATED", message, headers={"WWW-Authenticate": "Bearer"})


class _Claims(NamedTuple):
    subject: str
    expires_at: float


class _CacheEntry(NamedTuple):
    user_id: int
    expires_at: float


class JwtAuthenticator:
    def __init__(self, settings: ServiceSettings) -> None:
        """Raises ValueError unless `settings` has exactly one valid source of verification keys."""
        if sum(bool(getattr(settings, name)) for name in KEY_SETTINGS) != 1:
            raise ValueError("set one of " + ", ".join(f"FEEDMESH_{name.upper()}" for name in KEY_SETTINGS))
        if settings.jwt_jwks_url and not settings.jwt_audience:
            raise ValueError("set FEEDMESH_JWT_AUDIENCE, because a JWKS also verifies the tokens of other applications")
        self._settings = settings
        self._algorithm = "HS256" if settings.jwt_secret else settings.jwt_algorithm
        self._jwks = JwksCache(str(settings.jwt_jwks_url)) if settings.jwt_jwks_url else None
        self._static_key: Any = None if self._jwks else self._load_static_key()
        self._console_key = jwt.Key.from_secret(settings.console_key) if settings.console_key else None
        self._cache = LRUCache[str, _CacheEntry](_MAX_CACHED_TOKENS)

    async def authenticate_user(self, authorization: str | None) -> int:
        """Returns the user id in the `authorization` header, or 0 if the header is absent.

        An invalid token raises UnauthenticatedError; it is never treated as an anonymous request.
        """
        if authorization is None:
            return 0
        if (entry := self._cache.get(authorization)) and time.time() < entry.expires_at:
            return entry.user_id
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.isascii():
            raise UnauthenticatedError
        try:
            claims = await self._verify_token(token)
        except jwt.ExpiredSignatureError:
            raise UnauthenticatedError("the token has expired") from None
        except jwt.MissingRequiredClaimError as error:
            raise UnauthenticatedError(f"the token has no {error.claim} claim") from None
        except jwt.PyJWTError, TypeError, ValueError, OverflowError:
            raise UnauthenticatedError("the token is malformed, or its signature or claims are invalid") from None
        if not re.fullmatch("[1-9][0-9]{0,18}", claims.subject) or (user_id := int(claims.subject)) >= 2**63:
            raise UnauthenticatedError(f"the token's {self._settings.jwt_user_claim} claim is not an account id")
        self._cache[authorization] = _CacheEntry(user_id, min(claims.expires_at, time.time() + _CACHE_TTL_SECONDS))
        return user_id

    def create_console_token(self, user_id: int) -> str:
        assert self._console_key
        claims = {"sub": str(user_id), "exp": int(time.time()) + _CONSOLE_TOKEN_TTL_SECONDS}
        return jwt.encode(claims, self._console_key, "HS256", {"kid": _CONSOLE_KEY_ID})

    async def _verify_token(self, token: str) -> _Claims:
        settings, key_id = self._settings, jwt.get_unverified_header(token).get("kid")
        if self._console_key and key_id == _CONSOLE_KEY_ID:
            claims = jwt.decode(token, self._console_key, ["HS256"], {"require": ["exp", "sub"]})
            return _Claims(claims["sub"], int(claims["exp"]))
        claims = jwt.decode(
            token,
            jwt.Key.load(await self._jwks.get_key(key_id), self._algorithm) if self._jwks else self._static_key,
            [self._algorithm],
            {"require": ["exp", settings.jwt_user_claim], "verify_sub": False},
            audience=settings.jwt_audience,
            issuer=settings.jwt_issuer,
            leeway=_CLOCK_SKEW_SECONDS,
        )
        return _Claims(str(claims[settings.jwt_user_claim]), int(claims["exp"]))

    def _load_static_key(self) -> Any:
        path = self._settings.jwt_public_key
        try:
            key: Any = load_pem_public_key(path.read_bytes()) if path else self._settings.jwt_secret
            return jwt.Key.load(key, self._algorithm)
        except jwt.PyJWTError, TypeError, ValueError:
            name = "PUBLIC_KEY" if path else "SECRET"
            raise ValueError(f"FEEDMESH_JWT_{name} does not contain a valid {self._algorithm} key") from None
