"""Page, refresh and resume tokens: messages of cursors.proto, encrypted and authenticated with AES-GCM-SIV.

A token is base64url(version, nonce, ciphertext). The associated data is the version, the cursor's message type and the
query, so a token is valid only for the query that produced it.
"""

import base64
import os
from collections.abc import Awaitable, Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV
from google.protobuf.message import Message

from feedmesh.core.errors import ServiceError

TOKEN_VERSION = 1
_VERSION_PREFIX = bytes([TOKEN_VERSION])
_NONCE_BYTES = 12
_MAX_TOKEN_LENGTH = 8192


class TokenKey:
    """The deployment's token encryption key. It is loaded lazily, so that a service can start without MySQL."""

    fetch_secret: Callable[[], Awaitable[bytes]]
    cipher: AESGCMSIV | None = None

    async def load_cipher(self) -> None:
        if self.cipher is None:
            self.cipher = AESGCMSIV(await self.fetch_secret())


# The key is the same for the whole deployment, so the services of one process share it. ServiceRuntime sets
# `fetch_secret`.
TOKEN_KEY = TokenKey()


def encode_token(query: str, cursor: Message) -> str:
    assert TOKEN_KEY.cipher, "TOKEN_KEY.load_cipher must be awaited before a token is encoded"
    nonce = os.urandom(_NONCE_BYTES)
    ciphertext = TOKEN_KEY.cipher.encrypt(
        nonce, cursor.SerializeToString(), _build_associated_data(query, type(cursor))
    )
    return _encode_base64(_VERSION_PREFIX + nonce + ciphertext)


def decode_token[C: Message](query: str, token: str, cursor_type: type[C], field: str = "page_token") -> C:
    """Returns an empty cursor for an empty `token`. Raises INVALID_TOKEN, naming `field`, for an invalid one."""
    if not token:
        return cursor_type()
    try:
        data = base64.urlsafe_b64decode(token[:_MAX_TOKEN_LENGTH] + "==")
        # The decoder ignores non-alphabet characters and unused bits, so `token` must equal the canonical encoding.
        if TOKEN_KEY.cipher and data.startswith(_VERSION_PREFIX) and _encode_base64(data) == token:
            nonce, ciphertext = data[1 : 1 + _NONCE_BYTES], data[1 + _NONCE_BYTES :]
            plaintext = TOKEN_KEY.cipher.decrypt(nonce, ciphertext, _build_associated_data(query, cursor_type))
            return cursor_type.FromString(plaintext)
    except ValueError, InvalidTag:
        pass
    raise ServiceError("INVALID_TOKEN", f"{field} is malformed or belongs to another query", field=field)


def _build_associated_data(query: str, cursor_type: type[Message]) -> bytes:
    return _VERSION_PREFIX + f"{cursor_type.__name__} {query}".encode()


def _encode_base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
