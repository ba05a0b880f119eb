"""The relationship of one account to another, computed from the edges between them."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from feedmesh.v1 import relation_pb2 as pb
from feedmesh.v1.resources_pb2 import Relationship


@dataclass(frozen=True, slots=True)
class RelationshipState:
    following: bool = False
    followed_by: bool = False
    requested: bool = False
    requested_by: bool = False
    blocking: bool = False
    blocked_by: bool = False
    # The mute's expiry in Unix seconds: 0 if there is no mute, infinity if it never expires.
    muted_until: float = 0
    hiding_reposts: bool = False
    # The ids of the other account's lists that have this account as a member.
    list_ids: tuple[int, ...] = ()

    def build_message(self, user_id: int, target_id: int, now: float) -> Relationship:
        relationship = Relationship(
            user_id=user_id,
            target_id=target_id,
            following=self.following,
            followed_by=self.followed_by,
            requested=self.requested,
            requested_by=self.requested_by,
            blocking=self.blocking,
            blocked_by=self.blocked_by,
            muting=self.muted_until > now,
            hiding_reposts=self.hiding_reposts,
        )
        if now < self.muted_until < math.inf:
            relationship.mute_expires_at.FromMilliseconds(round(self.muted_until * 1000))
        return relationship


NO_RELATIONSHIP = RelationshipState()

# An edge's kind, list id and expiry in Unix milliseconds. It is a plain tuple because one is built for every edge.
type EdgeFields = tuple[int, int, int]


def build_relationships(edges: Iterable[pb.Edge]) -> defaultdict[tuple[int, int], RelationshipState]:
    """Returns the relationships by (user id, other account id). A pair without edges maps to NO_RELATIONSHIP."""
    edges_by_pair: defaultdict[tuple[int, int], list[EdgeFields]] = defaultdict(list)
    for edge in edges:
        edges_by_pair[edge.user_id, edge.other_id].append((edge.kind, edge.list_id, edge.expires_ms))
    return defaultdict(
        lambda: NO_RELATIONSHIP, {pair: build_relationship(tuple(fields)) for pair, fields in edges_by_pair.items()}
    )


# Nearly all pairs of accounts have one of a few distinct relationships, so the cache lets them share instances.
@lru_cache(maxsize=1024)
def build_relationship(edges: tuple[EdgeFields, ...]) -> RelationshipState:
    expiry_by_kind = {kind: expires_ms / 1000 or math.inf for kind, _, expires_ms in edges}
    return RelationshipState(
        following=pb.EDGE_KIND_FOLLOWING in expiry_by_kind,
        followed_by=pb.EDGE_KIND_FOLLOWED_BY in expiry_by_kind,
        requested=pb.EDGE_KIND_REQUESTED in expiry_by_kind,
        requested_by=pb.EDGE_KIND_REQUESTED_BY in expiry_by_kind,
        blocking=pb.EDGE_KIND_BLOCKING in expiry_by_kind,
        blocked_by=pb.EDGE_KIND_BLOCKED_BY in expiry_by_kind,
        muted_until=expiry_by_kind.get(pb.EDGE_KIND_MUTING, 0),
        hiding_reposts=pb.EDGE_KIND_HIDING_REPOSTS in expiry_by_kind,
        list_ids=tuple(list_id for kind, list_id, _ in edges if kind == pb.EDGE_KIND_LISTED_BY),
    )
