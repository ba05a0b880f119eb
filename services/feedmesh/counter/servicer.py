"""The RPC handlers of counter.proto."""

from functools import partial
from typing import Any

from feedmesh.core.paging import build_positions, check_scan_limit
from feedmesh.core.validation import check_count, check_id, check_optional_id, check_range, check_text
from feedmesh.counter.reaction_writer import MAX_POLL_OPTIONS, ReactionWriter
from feedmesh.counter.reconciler import CounterReconciler
from feedmesh.counter.store.reactions import ReactionUpdate
from feedmesh.counter.store.reader import CounterReader
from feedmesh.counter.view_recorder import ViewRecorder
from feedmesh.reactions.arithmetic import encode_vote
from feedmesh.reactions.kinds import BOOLEAN_KINDS, VOTE, ReactionKind
from feedmesh.v1 import counter_pb2 as pb


class CounterServicer:
    def __init__(self, reaction_writer: ReactionWriter, view_recorder: ViewRecorder) -> None:
        self._reaction_writer = reaction_writer
        self._view_recorder = view_recorder
        # Defines the handlers set_like, set_bookmark and so on: one for each boolean kind of the descriptor table.
        for kind in BOOLEAN_KINDS:
            setattr(self, f"set_{kind.name}", partial(self._set_boolean_reaction, kind))

    async def set_vote(self, request: pb.SetVoteRequest) -> pb.SetVoteResponse:
        check_count(request.options, "options", MAX_POLL_OPTIONS)
        for option in request.options:
            check_range(option, "options", 0, MAX_POLL_OPTIONS - 1)
        await self._set_reaction(VOTE, request.user_id, request.post_id, encode_vote(request.options))
        return pb.SetVoteResponse()

    async def record_views(self, request: pb.RecordViewsRequest) -> pb.RecordViewsResponse:
        check_count(request.views, "views", 1000)
        check_text(request.request_id, "request_id", 128)
        for view in request.views:
            check_optional_id(view.viewer_id, "views.viewer_id")
            check_id(view.post_id, "views.post_id")
        await self._view_recorder.record_views(request)
        return pb.RecordViewsResponse()

    async def _set_boolean_reaction(self, kind: ReactionKind, request: Any) -> Any:
        """Handles a `request` of `kind.request_type`, and returns an empty `kind.response_type`."""
        await self._set_reaction(kind, request.user_id, request.post_id, int(getattr(request, kind.state_field)))
        return kind.response_type()

    async def _set_reaction(self, kind: ReactionKind, user_id: int, post_id: int, value: int) -> None:
        update = ReactionUpdate(check_id(user_id, "user_id"), check_id(post_id, "post_id"), kind.number, value)
        await self._reaction_writer.set_reaction(update)


class AdminServicer:
    def __init__(self, reconciler: CounterReconciler) -> None:
        self._reconciler = reconciler

    async def reconcile(self, request: pb.ReconcileRequest) -> pb.ReconcileResponse:
        return await self._reconciler.reconcile_batch(check_optional_id(request.cursor, "cursor"))


class InternalServicer:
    def __init__(self, reader: CounterReader) -> None:
        self._reader = reader

    async def sync_counters(self, request: pb.SyncCountersRequest) -> pb.SyncCountersResponse:
        changes, viewers = await self._reader.load_changes(request.cursor, request.viewer_ids)
        return pb.SyncCountersResponse(changes=changes, viewers=viewers)

    async def load_counters(self, request: pb.LoadCountersRequest) -> pb.LoadCountersResponse:
        return await self._reader.load_counters(request.post_ids, request.lookups)

    async def load_reactions(self, request: pb.LoadReactionsRequest) -> pb.LoadReactionsResponse:
        check_scan_limit(request.limit)
        return pb.LoadReactionsResponse(slice=build_positions(await self._reader.list_reactions(request)))
