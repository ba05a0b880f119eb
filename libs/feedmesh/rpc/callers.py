"""Authenticates callers by bearer token, and authorises them by role."""

import tomllib
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import structlog
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from feedmesh.concurrency.rate_limiter import RateLimiter
from feedmesh.core.errors import ServiceError, StartupError
from feedmesh.rpc.roles import Role
from feedmesh.rpc.settings import Settings


class _CallerEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    roles: frozenset[Role] = Field(min_length=1)
    token_sha256: list[Annotated[str, Field(pattern="^[0-9a-f]{64}$")]]
    calls_per_second: float | None = Field(default=None, ge=0)


_CALLERS_FILE_SCHEMA = TypeAdapter(dict[str, _CallerEntry])


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    roles: frozenset[Role]
    rate_limiter: RateLimiter | None = None
    # Whether per-user rate limits are skipped. True for services, whose calls belong to an already counted request.
    is_exempt: bool = False


class CallerRegistry:
    """Looks up tokens by SHA-256 digest, so that neither the callers file nor the lookup time reveals a token."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file_text: str | None = None
        self._callers_by_digest: dict[str, Caller] = {}
        self._allows_anonymous = not (settings.callers_file or settings.get_bearer_token())
        self._default_caller = Caller(
            "default", frozenset({"service"}), _create_rate_limiter("default", settings.caller_calls_per_second)
        )
        client_rate_limiter = _create_rate_limiter("client", settings.caller_calls_per_second)
        self._client_caller = Caller("FEEDMESH_CLIENT_TOKEN", frozenset({"client"}), client_rate_limiter)
        if self._allows_anonymous and settings.client_token:
            raise StartupError("FEEDMESH_CLIENT_TOKEN requires FEEDMESH_TOKEN or FEEDMESH_CALLERS_FILE")
        self._load_callers()

    def authorize_call(self, authorization: str, role: Role) -> Caller:
        caller = self._default_caller if self._allows_anonymous else self._authenticate_caller(authorization)
        if "service" not in caller.roles and role not in caller.roles:
            raise ServiceError("CALLER_NOT_ALLOWED", f"this RPC needs the {role} role, which {caller.name} lacks")
        if caller.rate_limiter and role == "client":
            caller.rate_limiter.acquire_token(0)
        return caller

    def check_authorization(self, authorization: str, role: Role) -> None:
        """Raises ServiceError if the caller is no longer authorised. Does not count towards its rate limit."""
        if not self._allows_anonymous and not {"service", role} & self._authenticate_caller(authorization).roles:
            raise ServiceError("CALLER_NOT_ALLOWED", f"this caller no longer has the {role} role")

    async def reload_callers(self) -> None:
        try:
            self._load_callers()
        except StartupError as error:
            structlog.get_logger().error(
                "reloading the callers failed; keeping the previous configuration", cause=str(error)
            )

    def _authenticate_caller(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        caller = self._callers_by_digest.get(sha256(token.encode()).hexdigest())
        if not (caller and token and scheme.lower() == "bearer"):
            raise ServiceError("UNAUTHENTICATED", "send `authorization: Bearer TOKEN`")
        return caller

    def _load_callers(self) -> None:
        if self._settings.callers_file:
            self._load_callers_file(self._settings.callers_file)
        elif token := self._settings.get_bearer_token():
            self._set_callers({sha256(token.encode()).hexdigest(): self._default_caller})

    def _set_callers(self, callers_by_digest: dict[str, Caller]) -> None:
        """Replaces the accepted tokens with `callers_by_digest` and FEEDMESH_CLIENT_TOKEN."""
        if token := self._settings.client_token:
            caller = callers_by_digest.setdefault(sha256(token.encode()).hexdigest(), self._client_caller)
            if caller is not self._client_caller:
                raise StartupError(f"FEEDMESH_CLIENT_TOKEN must differ from the token of the caller {caller.name}")
        self._callers_by_digest = callers_by_digest

    def _load_callers_file(self, path: Path) -> None:
        try:
            text = path.read_text()
            if text == self._file_text:
                return
            self._file_text = text
            entries = _CALLERS_FILE_SCHEMA.validate_python(tomllib.loads(text))
        except ValidationError as error:
            # The message omits the invalid value, which may be a token that was entered instead of its digest.
            problem = error.errors()[0]
            location = ".".join(map(str, problem["loc"]))
            raise StartupError(f"FEEDMESH_CALLERS_FILE: {location}: {problem['msg']}") from None
        except (OSError, ValueError) as error:
            raise StartupError(f"FEEDMESH_CALLERS_FILE: {error}") from None
        if not entries:
            raise StartupError("FEEDMESH_CALLERS_FILE defines no caller")
        callers_by_digest: dict[str, Caller] = {}
        for name, entry in entries.items():
            is_exempt = "service" in entry.roles
            default = 0 if is_exempt else self._settings.caller_calls_per_second
            rate_limiter = _create_rate_limiter(
                name, default if entry.calls_per_second is None else entry.calls_per_second
            )
            caller = Caller(name, entry.roles, rate_limiter, is_exempt)
            for digest in entry.token_sha256:
                if callers_by_digest.setdefault(digest, caller) is not caller:
                    raise StartupError(
                        f"FEEDMESH_CALLERS_FILE: {name} and {callers_by_digest[digest].name} share a token"
                    )
        self._set_callers(callers_by_digest)


def _create_rate_limiter(name: str, calls_per_second: float) -> RateLimiter | None:
    return RateLimiter(calls_per_second, f"the caller {name}") if calls_per_second else None
