"""The post_names table, which finds a post by its external id or, if it was imported without one, by time and text."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from feedmesh.core.ids import hash_name
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import build_pair_condition, format_int_list, parse_int_list
from feedmesh.v1.resources_pb2 import Post


class ImportKey(NamedTuple):
    """The lookup key of a post: the `name` and `identity` columns of post_names."""

    name_hash: int
    # The hash of the name together with the author's id, because two authors may use the same name.
    identity_hash: int


class ExternalIdMatch(NamedTuple):
    newest_post_id: int
    author_count: int


def get_import_key(post: Post) -> ImportKey:
    return get_external_id_key(post.author_id, post.external_id) if post.external_id else get_content_key(post)


def get_external_id_key(author_id: int, external_id: str) -> ImportKey:
    return _build_key(author_id, _format_external_name(external_id))


def get_content_key(post: Post) -> ImportKey:
    """Returns the key that `post` has if it is imported without an external id."""
    return _build_key(post.author_id, f"at {post.created_at.ToMicroseconds()} {post.text}")


async def find_newest_post_ids(executor: QueryExecutor, keys: Iterable[ImportKey]) -> dict[ImportKey, int]:
    """Returns the newest post id for each of `keys`, because an external id can be reused after a deletion."""
    return dict(await find_all_post_ids(executor, keys))


async def find_all_post_ids(executor: QueryExecutor, keys: Iterable[ImportKey]) -> list[tuple[ImportKey, int]]:
    """Returns a (key, post id) pair for every post that has one of `keys`, oldest first within a key."""
    identities_by_name = defaultdict(list)
    for key in keys:
        identities_by_name[key.name_hash].append(key.identity_hash)
    # Nearly all keys of an import are new, and a query on the `name` column alone excludes them fastest.
    select = f"SELECT name FROM post_names WHERE name IN ({format_int_list(identities_by_name)}) GROUP BY name"
    used_names = parse_int_list(await executor.fetch_value(f"SELECT GROUP_CONCAT(name) FROM ({select}) AS used"))
    if not used_names:
        return []
    condition = build_pair_condition("name", "identity", ((name, identities_by_name[name]) for name in used_names))
    (columns,) = await executor.fetch_rows(
        f"SELECT GROUP_CONCAT(name), GROUP_CONCAT(identity), GROUP_CONCAT(post_id) FROM post_names WHERE {condition}"
    )
    rows = sorted(zip(*map(parse_int_list, columns), strict=True))
    return [(ImportKey(name, identity), post_id) for name, identity, post_id in rows]


async def find_external_ids(executor: QueryExecutor, external_ids: Collection[str]) -> dict[str, ExternalIdMatch]:
    """Returns the newest post id and the author count for each of `external_ids` that any author has used."""
    if not external_ids:
        return {}
    ids_by_hash = {hash_name(_format_external_name(external_id)): external_id for external_id in external_ids}
    rows = await executor.fetch_rows(
        "SELECT name, MAX(post_id), COUNT(DISTINCT identity) FROM post_names"
        f" WHERE name IN ({format_int_list(ids_by_hash)}) GROUP BY name"
    )
    return {ids_by_hash[name]: ExternalIdMatch(post_id, author_count) for name, post_id, author_count in rows}


def replace_import_key(transaction: Transaction, post_id: int, old_key: ImportKey, new_key: ImportKey) -> None:
    transaction.queue_statement("DELETE FROM post_names WHERE name = %s AND post_id = %s", old_key.name_hash, post_id)
    transaction.queue_insert("post_names (name, identity, post_id)", [(*new_key, post_id)], "post_id = post_id")


def _format_external_name(external_id: str) -> str:
    return f"external {external_id}"


def _build_key(author_id: int, name: str) -> ImportKey:
    return ImportKey(hash_name(name), hash_name(f"{author_id} {name}"))
