"""Settings that every service and command shares. Each service extends them in its own settings.py."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, FilePath, field_validator, model_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from feedmesh.core.services import SERVICES as SERVICES
from feedmesh.core.services import ServiceAddresses

# Parses a list setting of the form "a,b". Usage: Annotated[list[T], NoDecode, COMMA_SEPARATED].
COMMA_SEPARATED = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)


class Settings(ServiceAddresses):
    model_config = SettingsConfigDict(env_prefix="FEEDMESH_", env_ignore_empty=True, hide_input_in_errors=True)

    mysql_url: str = Field(
        default="", repr=False, description="The database: mysql://user:password@host:port/database."
    )
    redis_url: str = Field(default="", repr=False, description="The inbox cache: redis://:password@host:port.")
    nats_url: str = Field(default="", repr=False, description="The event bus: nats://user:password@host:port.")

    listen: str = Field(default="", description="The host:port to listen on; defaults to the service's address.")
    token: str | None = Field(
        default=None,
        min_length=16,
        repr=False,
        description="The bearer token that this process sends and, without a callers file, accepts.",
    )
    token_file: FilePath | None = Field(
        default=None, description="A file that contains the bearer token; reloaded every second."
    )
    client_token: str | None = Field(
        default=None,
        min_length=16,
        repr=False,
        description="An additional accepted token with only the `client` role, for example for the gateway.",
    )
    callers_file: FilePath | None = Field(
        default=None, description="A TOML file of callers' roles and token digests; reloaded every second."
    )
    tls_cert: FilePath | None = Field(default=None, description="This process's certificate chain; enables TLS.")
    tls_key: FilePath | None = Field(default=None, description="The certificate's private key.")
    tls_ca: FilePath | None = Field(
        default=None, description="The trusted CA certificates; if set, outgoing calls use TLS."
    )
    tls_mutual: bool = Field(
        default=False, description="Whether callers must present a certificate signed by a trusted CA."
    )
    tls_server_name: str = Field(
        default="", description="The name to verify in services' certificates, instead of the host name."
    )
    reflection: bool = Field(
        default=True, description="Whether gRPC server reflection is enabled; it requires no token."
    )

    caller_calls_per_second: float = Field(
        default=0, ge=0, description="The rate limit per caller and process; 0 disables it."
    )
    user_calls_per_second: float = Field(
        default=0, ge=0, description="The rate limit per user, RPC and process; 0 disables it."
    )
    max_connection_calls: int = Field(
        default=512, ge=2, description="The maximum number of concurrent calls per connection."
    )
    max_running_calls: int = Field(
        default=4096, ge=1, description="The maximum number of concurrent calls per public RPC."
    )
    max_pending_calls: int = Field(
        default=20_000,
        ge=1,
        description="The maximum number of calls queued for a handler; gRPC cancels further calls.",
    )
    max_open_streams: int = Field(default=10_000, ge=1, description="The maximum number of open streams per process.")
    max_viewer_streams: int = Field(
        default=16, ge=1, description="The maximum number of open streams per viewer, RPC and process."
    )
    slow_reader_seconds: float = Field(
        default=10, gt=0, description="The timeout for sending a stream message to a client that is not reading."
    )

    metrics_endpoint: bool = Field(default=True, description="Whether the Prometheus endpoint is enabled.")
    metrics_host: str = Field(default="127.0.0.1", description="The address that the Prometheus endpoint listens on.")
    metrics_ports: Annotated[dict[str, Annotated[int, Field(ge=0, le=65_535)]], NoDecode] = Field(
        default={}, description="Metrics ports by service, such as feed=9464,post=9465; other services use a free port."
    )

    default_deadline_seconds: float = Field(default=30, gt=0, description="The timeout of a call that has no deadline.")
    drain_seconds: float = Field(
        default=0.25, ge=0, description="How long new calls are accepted after SIGTERM, while callers switch replicas."
    )
    stop_grace_seconds: float = Field(
        default=5, ge=0, description="The timeout for running calls to finish after the drain period."
    )
    mysql_connections: int = Field(
        default=16, ge=2, le=1000, description="The size of each service's MySQL connection pool."
    )
    event_retention_seconds: int = Field(default=86_400, ge=120, description="How long events are retained for replay.")
    trace_sample: float = Field(
        default=0.01, ge=0, le=1, description="The fraction of calls without a trace context that start a trace."
    )

    def get_bearer_token(self) -> str | None:
        return _read_token(self.token_file) if self.token_file else self.token

    @field_validator("metrics_ports", mode="before")
    @classmethod
    def _split_ports(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        ports = dict(pair.partition("=")[::2] for pair in value.replace(",", " ").split())
        if not ports.keys() <= set(SERVICES):
            raise ValueError("must use service names as keys, such as feed=9464,post=9465")
        return ports

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("set both FEEDMESH_TLS_CERT and FEEDMESH_TLS_KEY, or neither")
        if self.tls_mutual and not (self.tls_cert and self.tls_ca):
            raise ValueError("FEEDMESH_TLS_MUTUAL requires FEEDMESH_TLS_CERT and FEEDMESH_TLS_CA")
        if self.token and self.token_file:
            raise ValueError("set FEEDMESH_TOKEN or FEEDMESH_TOKEN_FILE, not both")
        self.get_bearer_token()
        return self


def _read_token(path: Path) -> str:
    token = path.read_bytes().strip()
    if not re.fullmatch(rb"[!-~]{16,}", token):
        raise ValueError("FEEDMESH_TOKEN_FILE must contain 16 or more printable ASCII characters without whitespace")
    return token.decode()
