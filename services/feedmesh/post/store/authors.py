"""Queries of post_authors, whose rows serve as author locks, and post_account_states, which mirrors profile flags."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import NamedTuple

from feedmesh.storage.locks import lock_rows_and_query
from feedmesh.storage.mysql import QueryExecutor, Row, Transaction
from feedmesh.storage.sql import format_int_list, format_int_rows
from feedmesh.visibility.derived_state import AccountFlags


@dataclass(slots=True)
class AuthorRow:
    """A row of post_authors. The field names equal the column names."""

    version: int
    newest_entry_id: int
    highest_reposted_id: int
    public_posts: int
    # The Unix time, in microseconds, at which the token bucket of the publish rate limit is full again.
    allowance_us: int


class AuthorSummary(NamedTuple):
    version: int = 0
    public_post_count: int = 0


_COLUMNS = tuple(field.name for field in fields(AuthorRow))
_ASSIGNMENTS = ", ".join(f"{column} = VALUES({column})" for column in _COLUMNS)
_get_column_values = attrgetter(*_COLUMNS)


async def lock_author_rows(
    transaction: Transaction, author_ids: Collection[int]
) -> tuple[dict[int, AuthorRow], dict[int, AccountFlags]]:
    """Locks the authors' rows, inserting any that are missing, and loads their account flags in the same round trip."""
    author_rows, flag_rows = await lock_rows_and_query(
        transaction, "post_authors", "author_id", _COLUMNS, author_ids, _build_flags_query(author_ids)
    )
    return {author_id: AuthorRow(*values) for author_id, *values in author_rows}, _parse_flag_rows(flag_rows)


def save_author_rows(transaction: Transaction, authors: Mapping[int, AuthorRow]) -> None:
    if authors:
        rows = format_int_rows((author_id, *_get_column_values(authors[author_id])) for author_id in sorted(authors))
        transaction.queue_statement(
            f"INSERT INTO post_authors (author_id, {', '.join(_COLUMNS)}) VALUES {rows}"
            f" ON DUPLICATE KEY UPDATE {_ASSIGNMENTS}"
        )


def delete_unused_author_rows(transaction: Transaction, author_ids: Collection[int]) -> None:
    """Deletes the rows that `lock_author_rows` has inserted for accounts that were already erased."""
    transaction.queue_statement(
        f"DELETE FROM post_authors WHERE author_id IN ({format_int_list(author_ids)}) AND version = 0"
    )


async def load_author_summary(executor: QueryExecutor, author_id: int) -> AuthorSummary:
    row = await executor.fetch_row("SELECT version, public_posts FROM post_authors WHERE author_id = %s", author_id)
    return AuthorSummary(*row) if row else AuthorSummary()


async def load_account_flags(executor: QueryExecutor, author_ids: Collection[int]) -> dict[int, AccountFlags]:
    """Returns the stored flags of `author_ids` by id. An omitted account is neither private nor suspended."""
    return _parse_flag_rows(await executor.fetch_rows(_build_flags_query(author_ids)))


def save_account_flags(transaction: Transaction, flags_by_author: Mapping[int, AccountFlags]) -> None:
    transaction.queue_insert(
        "post_account_states (author_id, profile_version, private, suspended)",
        [(author_id, *flags) for author_id, flags in sorted(flags_by_author.items())],
        "profile_version = VALUES(profile_version), private = VALUES(private), suspended = VALUES(suspended)",
    )


def _build_flags_query(author_ids: Collection[int]) -> str:
    return (
        "SELECT author_id, profile_version, private, suspended FROM post_account_states"
        f" WHERE author_id IN ({format_int_list(author_ids)})"
    )


def _parse_flag_rows(rows: Iterable[Row]) -> dict[int, AccountFlags]:
    return {
        author_id: AccountFlags(version, bool(private), bool(suspended))
        for author_id, version, private, suspended in rows
    }
