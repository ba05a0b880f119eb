"""TLS credentials for gRPC. A process uses the same certificate as a server and as a client."""

from pathlib import Path

import grpc

from feedmesh.rpc.settings import Settings


def load_server_credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    return grpc.ssl_server_credentials(
        [(settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())],
        _read_optional_file(settings.tls_ca) if settings.tls_mutual else None,
        require_client_auth=settings.tls_mutual,
    )


def load_channel_credentials(settings: Settings) -> grpc.ChannelCredentials | None:
    if not (settings.tls_ca or settings.tls_cert):
        return None
    return grpc.ssl_channel_credentials(
        _read_optional_file(settings.tls_ca),
        _read_optional_file(settings.tls_key),
        _read_optional_file(settings.tls_cert),
    )


def _read_optional_file(path: Path | None) -> bytes | None:
    return path.read_bytes() if path else None
