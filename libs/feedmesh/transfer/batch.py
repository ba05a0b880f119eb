"""Validation, conflict resolution and commit of a batch of imported rows."""

from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from contextlib import suppress
from itertools import batched
from operator import attrgetter

from feedmesh.core.errors import AccountNotFoundError, InvalidFieldError, ServiceError
from feedmesh.core.ids import EPOCH_MS, get_now_ms
from feedmesh.core.validation import check_count, check_enum
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.change_timestamps import EntityKey, encode_change_timestamp
from feedmesh.v1.profile_transfer_pb2 import FindAccountsRequest
from feedmesh.v1.resources_pb2 import Refusal
from feedmesh.v1.transfer_pb2 import Row, RowBatch, RowOutcome

# The maximum number of accounts in one call to the profile service.
MAX_ACCOUNTS_PER_CALL = 20_000
_MIN_TIME_US = EPOCH_MS * 1000
_MAX_TIME_US = 253_402_300_799_000_000  # The last second of the year 9999.


class _DryRunRollback(Exception):
    """Raised to roll back the transaction of a dry run."""


class ImportBatch:
    """The rows of one import request. Each validation step removes the rows that it rejects from `rows`."""

    def __init__(self, request: RowBatch, kinds: Collection[int], max_row_count: int) -> None:
        check_enum(request.kind, "batch.kind", kinds)
        check_count(request.rows, "batch.rows", max_row_count)
        self.request = request
        self.kind = request.kind
        # Maps each row's index in `request.rows` to the row.
        self.rows = dict(enumerate(request.rows))
        self.imported_count = self.superseded_count = self.restricted_author_count = 0
        self._refusals: list[Refusal] = []
        self._now_us = (get_now_ms() + 1) * 1000
        self.validate_rows(self._check_times)

    def validate_rows(self, check_row: Callable[[Row], object]) -> None:
        """Rejects and removes the rows for which `check_row` raises ServiceError."""
        for index, row in list(self.rows.items()):
            try:
                check_row(row)
            except ServiceError as error:
                self.reject_row(index, error)
                del self.rows[index]

    def reject_row(self, index: int, error: ServiceError) -> None:
        self._refusals.append(error.to_refusal(index))

    def skip_self_follows(self) -> None:
        for index in [index for index, row in self.rows.items() if row.user_id == row.target_id > 0]:
            self._refusals.append(Refusal(index=index, reason="SELF_FOLLOW", message="an account cannot follow itself"))
            del self.rows[index]

    async def require_accounts(self, mesh: Mesh, *fields: str, is_exempt: Callable[[Row], bool] | None = None) -> None:
        """Rejects the rows that refer to a missing account in one of `fields`, unless `is_exempt` is true for them."""
        getters = list(map(attrgetter, fields))
        user_ids = {user_id for get_id in getters for user_id in map(get_id, self.rows.values())}
        missing_ids = await find_missing_accounts(mesh, user_ids, self.request.create_profiles, self.request.dry_run)

        def check_row(row: Row) -> None:
            for get_id in getters:
                if get_id(row) in missing_ids and not (is_exempt and is_exempt(row)):
                    raise (
                        AccountNotFoundError(get_id(row))
                        if get_id(row) > 0
                        else InvalidFieldError("an account id", "must be positive")
                    )

        if missing_ids:
            self.validate_rows(check_row)

    def get_latest_rows[K: Hashable](self, get_key: Callable[[Row], K]) -> dict[K, tuple[int, Row]]:
        """Maps each key to the (index, row) with the latest timestamp. Ties are resolved to the highest index."""
        latest_rows: dict[K, tuple[int, Row]] = {}
        for index, row in self.rows.items():
            key = get_key(row)
            if key not in latest_rows or get_row_timestamp(row) >= get_row_timestamp(latest_rows[key][1]):
                latest_rows[key] = index, row
        return latest_rows

    async def commit_rows[D](
        self,
        run_transaction: Callable[[Callable[[D], Awaitable[None]]], Awaitable[None]],
        apply_rows: Callable[[D], Awaitable[None]],
    ) -> RowOutcome:
        """Calls `apply_rows` within `run_transaction`, which may retry it. A dry run is rolled back."""
        initial_refusal_count = len(self._refusals)

        async def run_attempt(context: D) -> None:
            del self._refusals[initial_refusal_count:]
            self.imported_count = self.superseded_count = 0
            await apply_rows(context)
            if self.request.dry_run:
                raise _DryRunRollback

        if self.rows:
            with suppress(_DryRunRollback):
                await run_transaction(run_attempt)
        refusals = sorted(self._refusals, key=attrgetter("index"))
        return RowOutcome(
            imported=self.imported_count,
            superseded=self.superseded_count,
            refusals=refusals,
            restricted_author_count=self.restricted_author_count,
        )

    def _check_times(self, row: Row) -> None:
        if row.created_us or row.changed_us or row.edited_us:
            times = {"created_at": row.created_us, "changed_at": row.changed_us, "edited_at": row.edited_us}
            for name, time_us in times.items():
                if time_us and not _MIN_TIME_US <= time_us <= self._now_us:
                    raise InvalidFieldError(name, "must be from the year 2000 until now")
        if not 0 <= row.expires_us <= _MAX_TIME_US:
            raise InvalidFieldError("expires_at", "is not a valid time")


class ImportConflictResolver:
    """Applies last-writer-wins to the rows of one transaction, and collects the change timestamps to be saved."""

    def __init__(self, batch: ImportBatch, stored_timestamps: Mapping[EntityKey, int]) -> None:
        self._batch = batch
        self.stored_timestamps = stored_timestamps
        self.timestamps: dict[EntityKey, int] = {}

    def accept_row(self, key: EntityKey, row: Row, created_ms: int | None, *, differs: bool) -> bool:
        """Returns whether to apply `row`: it `differs` from the stored entity `key`, and is not older.

        `created_ms` is the stored entity's creation time, None if there is no such entity, and always 0 for a kind
        that does not store creation times.
        """
        timestamp = get_row_timestamp(row)
        if timestamp < self.stored_timestamps.get(key, 0) or (
            created_ms and timestamp < encode_change_timestamp(created_ms * 1000)
        ):
            self._batch.superseded_count += differs
            return False
        # The creation time is an implicit change timestamp, so only a removal or a later change stores one.
        if created_ms is None:
            created_ms = row.created_us // 1000
        if timestamp and (row.deleted or timestamp >= encode_change_timestamp((created_ms + 1) * 1000)):
            self.timestamps[key] = timestamp
        self._batch.imported_count += differs
        return differs

    def reject_row(self, key: EntityKey, index: int, error: ServiceError) -> None:
        """Rejects a row for which `accept_row` returned True, and reverts its timestamp and its count."""
        self.timestamps.pop(key, None)
        self._batch.imported_count -= 1
        self._batch.reject_row(index, error)


def get_row_timestamp(row: Row) -> int:
    return encode_change_timestamp(max(row.changed_us, row.created_us, row.edited_us), row.deleted)


async def find_missing_accounts(
    mesh: Mesh, user_ids: Collection[int], create: bool = False, dry_run: bool = False
) -> set[int]:
    missing_ids = set[int]()
    for id_batch in batched(user_ids, MAX_ACCOUNTS_PER_CALL, strict=False):
        response = await mesh.call(FindAccountsRequest(user_ids=id_batch, create=create, dry_run=dry_run))
        missing_ids.update(response.missing_ids)
    return missing_ids


def build_reference_error(reference: str, ambiguous_references: Collection[str]) -> ServiceError:
    if reference in ambiguous_references:
        return InvalidFieldError("a reference", f"could mean several posts: {reference[:128]}")
    return ServiceError("POST_NOT_FOUND", f"post {reference[:128]} does not exist")


def format_post_reference(post_id: int) -> str:
    return f"feedmesh:{post_id}" if post_id else ""
