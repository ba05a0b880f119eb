"""Keyed digests of external ids, which identify an external id without storing it."""

from collections.abc import Collection
from hashlib import sha256
from typing import NamedTuple

from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import hash_name
from feedmesh.storage.mysql import QueryExecutor, Transaction

LOCAL_KEY_ID = 0
# The maximum number of digest keys. It bounds the cost of a lookup, which computes one digest per key.
MAX_KEYS = 16


class Digest(NamedTuple):
    value: int
    key_id: int


def compute_digest(secret: bytes, external_id: str) -> int:
    """Returns 63 bits of SHA-256 over `secret` and the id's hash. Truncation prevents length extension."""
    return int.from_bytes(sha256(b"%b%d" % (secret, hash_name(external_id))).digest()[:8]) >> 1


async def load_keys(executor: QueryExecutor) -> dict[int, bytes]:
    """Returns the secrets by key id."""
    return dict(await executor.fetch_rows("SELECT key_id, secret FROM profile_digest_keys"))


async def compute_local_digest(executor: QueryExecutor, external_id: str) -> Digest:
    return Digest(compute_digest((await load_keys(executor))[LOCAL_KEY_ID], external_id), LOCAL_KEY_ID)


async def compute_all_digests(executor: QueryExecutor, external_ids: Collection[str]) -> dict[int, str]:
    """Maps the digests of `external_ids`, under every stored key, to their external ids."""
    secrets = (await load_keys(executor)).values()
    return {compute_digest(secret, external_id): external_id for secret in secrets for external_id in external_ids}


def register_key(transaction: Transaction, keys: dict[int, bytes], secret: bytes) -> int:
    """Returns the key id of `secret`, which is stored and added to `keys` if it is new."""
    for key_id, stored_secret in keys.items():
        if stored_secret == secret:
            return key_id
    if len(keys) >= MAX_KEYS:
        raise ServiceError("LIMIT_REACHED", f"a deployment holds at most {MAX_KEYS} digest keys, including its own")
    key_id = max(keys) + 1
    keys[key_id] = secret
    transaction.queue_insert("profile_digest_keys (key_id, secret)", [(key_id, secret)])
    return key_id
