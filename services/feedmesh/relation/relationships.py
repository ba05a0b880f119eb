"""State transitions of the edges between two accounts: follow, block, mute and their inverses."""

import time
from collections.abc import Callable, Container, Mapping

from feedmesh.core.errors import AccountSuspendedError, ServiceError
from feedmesh.events.outbox import Outbox
from feedmesh.relation.edges import (
    BLOCKED_BY,
    BLOCKING,
    FOLLOWED_BY,
    FOLLOWING,
    REQUESTED,
    REQUESTED_BY,
    build_edge_key,
)
from feedmesh.relation.store.edges import load_expiry_times
from feedmesh.relation.store.timestamps import (
    CHANGE_TIMESTAMPS,
)
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.v1.events_pb2 import EdgeChange, Event
from feedmesh.v1.resources_pb2 import Profile, Relationship
from feedmesh.visibility.account_lookups import require_profiles
from feedmesh.visibility.relationships import build_relationship


class EdgeSet:
    """The edges between two accounts, keyed by their kind relative to the acting account."""

    def __init__(self, expiry_times: Mapping[int, int]) -> None:
        # Unix milliseconds by edge kind; 0 if the edge does not expire.
        self.expiry_times = dict(expiry_times)
        # The kinds that were set or removed, even without effect. Their change timestamps are updated.
        self.written_kinds: set[int] = set()

    def __contains__(self, kind: int) -> bool:
        return kind in self.expiry_times

    def set_edge(self, kind: int, expires_ms: int = 0) -> None:
        self.written_kinds.add(kind)
        self.expiry_times[kind] = expires_ms

    def remove_edges(self, *kinds: int) -> None:
        self.written_kinds.update(kinds)
        for kind in kinds:
            self.expiry_times.pop(kind, None)

    def consume_request(self, kind: int) -> bool:
        """Removes a request without updating its change timestamp. Returns whether it existed."""
        return self.expiry_times.pop(kind, None) is not None


# Mutates the edges, given the profiles of the acting account and the target.
type Transition = Callable[[EdgeSet, Profile, Profile], None]


def follow_account(edges: EdgeSet, user: Profile, target: Profile) -> None:
    if BLOCKING in edges or BLOCKED_BY in edges:
        raise build_blocked_error()
    if user.suspended:
        raise AccountSuspendedError(user.user_id)
    edges.consume_request(REQUESTED)
    edges.set_edge(REQUESTED if target.private and FOLLOWING not in edges else FOLLOWING)


def accept_request(edges: EdgeSet, _user: Profile, target: Profile) -> None:
    if not edges.consume_request(REQUESTED_BY) and FOLLOWED_BY not in edges:
        raise ServiceError("FOLLOW_REQUEST_NOT_FOUND", f"account {target.user_id} has no pending follow request")
    edges.set_edge(FOLLOWED_BY)


def block_account(edges: EdgeSet, _user: Profile, _target: Profile) -> None:
    edges.remove_edges(FOLLOWING, FOLLOWED_BY, REQUESTED, REQUESTED_BY)
    edges.set_edge(BLOCKING)


def build_addition(kind: int, expires_ms: int = 0) -> Transition:
    return lambda edges, _user, _target: edges.set_edge(kind, expires_ms)


def build_removal(*kinds: int) -> Transition:
    return lambda edges, _user, _target: edges.remove_edges(*kinds)


def build_blocked_error() -> ServiceError:
    return ServiceError("BLOCKED", "one of the two accounts has blocked the other")


def build_follow_limit_error(user_id: int, max_follows: int) -> ServiceError:
    return ServiceError("LIMIT_REACHED", f"account {user_id} follows {max_follows:,} accounts, which is the limit")


class RelationshipWriter:
    def __init__(
        self, database: Database, outbox: Outbox, mesh: Mesh, max_follows: int, on_request: Callable[[], None]
    ) -> None:
        """`on_request` is called after a new follow request is committed."""
        self._database = database
        self._outbox = outbox
        self._mesh = mesh
        self._max_follows = max_follows
        self._on_request = on_request

    async def apply_transition(self, user_id: int, target_id: int, transition: Transition) -> Relationship:
        user, target = await require_profiles(self._mesh, user_id, target_id)

        async def update_edges(transaction: Transaction) -> dict[int, int]:
            unit_of_work = await RelationUnitOfWork.lock_accounts(transaction, (user_id, target_id))
            old_edges = await load_expiry_times(transaction, user_id, target_id)
            edge_set = EdgeSet(old_edges)
            transition(edge_set, user, target)
            new_edges = edge_set.expiry_times
            for kind, _ in old_edges.items() - new_edges.items():
                unit_of_work.remove_edge(user_id, target_id, kind)
            added_edges = dict(new_edges.items() - old_edges.items())
            for kind, expires_ms in added_edges.items():
                follower_id = user_id if kind == FOLLOWING else target_id if kind == FOLLOWED_BY else 0
                if follower_id and unit_of_work.accounts[follower_id].following_count >= self._max_follows:
                    raise build_follow_limit_error(follower_id, self._max_follows)
                unit_of_work.add_edge(user_id, target_id, kind, expires_ms=expires_ms)
            # The creation time of an added edge serves as its change timestamp.
            keys = [build_edge_key(user_id, target_id, kind) for kind in edge_set.written_kinds - added_edges.keys()]
            CHANGE_TIMESTAMPS.touch_entities(transaction, keys)
            if _is_mutual(old_edges) != _is_mutual(new_edges):
                # Inbox admission can depend on whether a follow is mutual.
                unit_of_work.invalidate_inbox(user_id)
                unit_of_work.invalidate_inbox(target_id)
            if unit_of_work.save_changes():
                created_kinds = new_edges.keys() - old_edges.keys()
                change = EdgeChange(
                    user_id=user_id,
                    target_id=target_id,
                    followed=FOLLOWING in created_kinds,
                    requested=REQUESTED in created_kinds,
                    removed_follower=FOLLOWED_BY in old_edges and FOLLOWED_BY not in new_edges,
                )
                if change.requested:
                    transaction.commit_callbacks.append(self._on_request)
                self._outbox.add_event(transaction, user_id, Event(edges=[change]))
            return new_edges

        edges = await self._database.run_transaction(update_edges)
        state = build_relationship(tuple((kind, 0, expires_ms) for kind, expires_ms in edges.items()))
        return state.build_message(user_id, target_id, time.time())


def _is_mutual(kinds: Container[int]) -> bool:
    return FOLLOWING in kinds and FOLLOWED_BY in kinds
