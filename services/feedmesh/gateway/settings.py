"""The gateway's settings."""

from typing import Annotated, Literal

from pydantic import AnyHttpUrl, Field, FilePath, field_validator
from pydantic_settings import NoDecode

from feedmesh.rpc.settings import COMMA_SEPARATED, Settings

# The sources of JWT verification keys. Exactly one must be set.
KEY_SETTINGS = ("jwt_secret", "jwt_public_key", "jwt_jwks_url")

# The demo account that the console selects first.
DEMO_USERNAME = "demo_reader"
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")


class ServiceSettings(Settings):
    default_deadline_seconds: float = Field(default=5, gt=0, description="The timeout of each RPC to a service.")
    max_body_bytes: int = Field(default=128 * 1024, ge=1024, description="The maximum size of a request body.")
    public_attributes: Annotated[list[str], NoDecode, COMMA_SEPARATED] = Field(
        default=[], description="The keys of a post's `attributes` that responses include; `*` matches every key."
    )
    jwt_secret: str | None = Field(default=None, min_length=32, repr=False, description="The secret of HS256 tokens.")
    jwt_public_key: FilePath | None = Field(default=None, description="A PEM file with the issuer's public key.")
    jwt_jwks_url: AnyHttpUrl | None = Field(default=None, description="The URL of the issuer's JSON Web Key Set.")
    jwt_algorithm: Literal["RS256", "PS256", "ES256", "ES384", "EdDSA"] = Field(
        default="RS256", description="The only algorithm that is accepted with a public key or a JWKS."
    )
    jwt_audience: str | None = Field(default=None, description="The `aud` that tokens must have; required with a JWKS.")
    jwt_issuer: str | None = Field(default=None, description="The `iss` that tokens must have.")
    jwt_user_claim: str = Field(default="sub", description="The claim that contains the account id.")
    console_key: str | None = Field(
        default=None,
        min_length=32,
        repr=False,
        description="Set by `feedmesh dev`. Enables the console, in which this key can impersonate any user.",
    )
    console_token: str | None = Field(
        default=None, repr=False, description="Set by `feedmesh dev`. The token for the console's operator RPCs."
    )

    @field_validator("jwt_jwks_url")
    @classmethod
    def _require_tls(cls, url: AnyHttpUrl | None) -> AnyHttpUrl | None:
        if url and url.scheme != "https" and url.host not in LOOPBACK_HOSTS:
            raise ValueError("must be an https URL, unless its host is a loopback address")
        return url
