"""Applies pending reactions and views to the counters.

An event only identifies the rows to read, so duplicated and reordered events do not affect the result.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from feedmesh.counter.store import aggregation
from feedmesh.counter.store.aggregation import MirroredReaction, PendingReaction
from feedmesh.counter.store.counters import LockedCounters, lock_counters, save_counters
from feedmesh.counter.store.views import claim_view_batches
from feedmesh.reactions.arithmetic import add_reaction, replace_reaction
from feedmesh.reactions.kinds import QUOTE, REPLY, REPOST
from feedmesh.storage.changelog import ChangeLog
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.v1.events_pb2 import Event, PostChange
from feedmesh.v1.resources_pb2 import Counters


@dataclass(frozen=True, kw_only=True)
class FlushRequest:
    # The (post id, member id) pairs whose stored reactions may be pending.
    changed_members: Sequence[tuple[int, int]] = ()
    mirrored_reactions: Sequence[MirroredReaction] = ()
    view_batch_ids: Collection[int] = ()
    # The posts whose counters are recomputed from all their reactions.
    recount_post_ids: Collection[int] = ()


def count_event_changes(event: Event) -> int:
    return len(event.marks) + len(event.posts) + len(event.view_batch_ids)


def build_mirrored_reactions(changes: Iterable[PostChange]) -> list[MirroredReaction]:
    """Returns the reposts, replies and quotes among `changes`, sorted in lock order."""
    return sorted(
        MirroredReaction(post_id, member_id, kind.number, int(is_counted), change.version)
        for change in changes
        for kind, post_id, member_id, is_counted in (
            (REPOST, change.repost_of_id, change.author_id, _is_counted(change)),
            (REPLY, change.reply_to_id, change.id, _is_counted(change)),
            (QUOTE, change.quote_of_id, change.id, change.public),
        )
        if post_id
    )


def _is_counted(change: PostChange) -> bool:
    """Returns `change.counted`, or `change.public` for an older retained event that the outbox replays without it.

    Reading the missing field as False would decrement the counters.
    """
    return change.counted if change.HasField("counted") else change.public


class CounterFlusher:
    def __init__(self, database: Database, change_log: ChangeLog) -> None:
        self._database = database
        self._change_log = change_log

    async def handle_events(self, events: Sequence[Event]) -> None:
        request = FlushRequest(
            changed_members=[(change.post_id, change.user_id) for event in events for change in event.marks],
            mirrored_reactions=build_mirrored_reactions(change for event in events for change in event.posts),
            view_batch_ids={batch_id for event in events for batch_id in event.view_batch_ids},
        )
        if request.changed_members or request.mirrored_reactions or request.view_batch_ids:
            await self._database.run_transaction(partial(self.flush_counters, request))

    async def flush_counters(self, request: FlushRequest, transaction: Transaction) -> int:
        """Applies `request` to the counters, and returns the number of posts whose counters changed."""
        member_ids_by_post = defaultdict(list)
        for post_id, member_id in request.changed_members:
            member_ids_by_post[post_id].append(member_id)
        for reaction in request.mirrored_reactions:
            member_ids_by_post[reaction.post_id].append(reaction.member_id)
        view_counts = await claim_view_batches(transaction, request.view_batch_ids)
        locked = await lock_counters(transaction, {*member_ids_by_post, *view_counts, *request.recount_post_ids})
        for post_id, view_count in view_counts.items():
            locked[post_id].counters.views += view_count
        if request.mirrored_reactions:
            aggregation.save_mirrored_reactions(transaction, request.mirrored_reactions)
        if request.recount_post_ids:
            await _recount_reactions(transaction, request.recount_post_ids, locked)
        if member_ids_by_post:
            _apply_reactions(await aggregation.claim_pending_by_member(transaction, member_ids_by_post), locked)
        return await save_counters(transaction, self._change_log, locked)


async def _recount_reactions(
    transaction: Transaction, post_ids: Collection[int], locked: Mapping[int, LockedCounters]
) -> None:
    """Recomputes every counter of `post_ids` except `views`, for which no individual rows are stored."""
    for post_id in post_ids:
        counters = locked[post_id].counters
        counters.CopyFrom(Counters(views=counters.views, poll_votes=[0] * len(counters.poll_votes)))
    for group in await aggregation.load_reaction_groups(transaction, post_ids):
        add_reaction(locked[group.post_id].counters, group.kind_number, group.counted_value, group.row_count)
    _apply_reactions(await aggregation.claim_pending_by_post(transaction, post_ids), locked)


def _apply_reactions(reactions: Iterable[PendingReaction], locked: Mapping[int, LockedCounters]) -> None:
    for reaction in reactions:
        counters = locked[reaction.post_id].counters
        replace_reaction(counters, reaction.kind_number, reaction.counted_value, reaction.value)
