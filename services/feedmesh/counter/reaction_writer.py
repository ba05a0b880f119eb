"""Validates, stores and publishes reactions. Concurrent calls share one visibility check and one commit."""

import time
from collections.abc import Sequence
from functools import partial

from feedmesh.concurrency.batcher import RequestBatcher
from feedmesh.core.errors import (
    AccountNotFoundError,
    AccountSuspendedError,
    InvalidFieldError,
    PostNotFoundError,
    ServiceError,
)
from feedmesh.counter.store.reactions import (
    CHANGE_TIMESTAMPS,
    UNSET_REACTION,
    ReactionUpdate,
    lock_reactions,
    save_reactions,
)
from feedmesh.events.outbox import Outbox
from feedmesh.reactions.kinds import KINDS_BY_NUMBER
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.v1.post_pb2 import CheckVisibilityRequest, VisibilityResult
from feedmesh.v1.resources_pb2 import Poll
from feedmesh.v1.sync_pb2 import Lookup

MAX_POLL_OPTIONS = 10


class ReactionWriter:
    def __init__(self, database: Database, outbox: Outbox, id_generator: IdGenerator, mesh: Mesh) -> None:
        self._database = database
        self._outbox = outbox
        self._id_generator = id_generator
        self._mesh = mesh
        self._batcher = RequestBatcher("set marks", self._process_batch)

    async def set_reaction(self, update: ReactionUpdate) -> None:
        await self._batcher.submit_request(update)

    async def _process_batch(self, updates: Sequence[ReactionUpdate]) -> list[ServiceError | None]:
        """Returns, for each of `updates`, its error, or None if it was accepted."""
        lookups = [Lookup(viewer_id=update.user_id, ids=[update.post_id]) for update in updates]
        response = await self._mesh.call(CheckVisibilityRequest(lookups=lookups))
        errors = list(map(_get_update_error, updates, response.results, strict=True))
        # Of several accepted updates with the same key, the last one wins.
        accepted = {update.key: update for update, error in zip(updates, errors, strict=True) if not error}
        if accepted:
            await self._database.run_transaction(partial(self._store_updates, sorted(accepted.values())))
        return errors

    async def _store_updates(self, updates: Sequence[ReactionUpdate], transaction: Transaction) -> None:
        stored = await lock_reactions(transaction, [update.key for update in updates])
        changed = [update for update in updates if update.value != stored.get(update.key, UNSET_REACTION).value]
        # The position of a newly set reaction encodes its time, so only the other updates need a change timestamp.
        newly_set = {update for update in changed if update.value}
        CHANGE_TIMESTAMPS.touch_entities(transaction, [update.key for update in updates if update not in newly_set])
        if changed:
            positions = [await self._id_generator.generate_id() if update.value else 0 for update in changed]
            self._outbox.add_event(transaction, changed[0].user_id, save_reactions(transaction, changed, positions))


def get_options_error(bitmask: int, poll: Poll) -> ServiceError | None:
    """Returns the error if `poll` does not allow the options in `bitmask`."""
    if bitmask.bit_length() > len(poll.options):
        return InvalidFieldError("options", f"must be below {len(poll.options)}")
    if bitmask.bit_count() > 1 and not poll.multiple:
        return InvalidFieldError("options", "must be one, as the poll allows only one choice")
    return None


def _get_update_error(update: ReactionUpdate, visibility: VisibilityResult) -> ServiceError | None:
    is_vote = KINDS_BY_NUMBER[update.kind_number].is_poll_vote
    if not visibility.known:
        return AccountNotFoundError(update.user_id)
    # Clearing a boolean reaction is allowed even if the post is no longer visible to the account.
    if not update.value and not is_vote:
        return None
    if not visibility.post_ids:
        return PostNotFoundError()
    if is_vote and (error := _get_vote_error(update, visibility)):
        return error
    return AccountSuspendedError(update.user_id) if visibility.suspended and update.value else None


def _get_vote_error(update: ReactionUpdate, visibility: VisibilityResult) -> ServiceError | None:
    if update.post_id not in visibility.polls:
        return InvalidFieldError("post_id", "has no poll")
    poll = visibility.polls[update.post_id]
    if error := get_options_error(update.value, poll):
        return error
    if poll.HasField("closes_at") and poll.closes_at.ToNanoseconds() <= time.time_ns():
        return ServiceError("POLL_CLOSED", "the poll has closed")
    return None
