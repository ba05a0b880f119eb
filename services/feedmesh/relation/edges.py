"""The kinds and keys of edges between accounts."""

from feedmesh.v1 import relation_pb2 as pb

FOLLOWING, FOLLOWED_BY = pb.EDGE_KIND_FOLLOWING, pb.EDGE_KIND_FOLLOWED_BY
REQUESTED, REQUESTED_BY = pb.EDGE_KIND_REQUESTED, pb.EDGE_KIND_REQUESTED_BY
BLOCKING, BLOCKED_BY = pb.EDGE_KIND_BLOCKING, pb.EDGE_KIND_BLOCKED_BY
LISTING, LISTED_BY = pb.EDGE_KIND_LISTING, pb.EDGE_KIND_LISTED_BY
MUTING, HIDING_REPOSTS = pb.EDGE_KIND_MUTING, pb.EDGE_KIND_HIDING_REPOSTS

_OUTGOING_BY_INCOMING: dict[int, int] = {
    FOLLOWED_BY: FOLLOWING,
    REQUESTED_BY: REQUESTED,
    BLOCKED_BY: BLOCKING,
    LISTED_BY: LISTING,
}
# An edge of these kinds is also stored for the other account, with the reverse kind.
REVERSE_KINDS = _OUTGOING_BY_INCOMING | {outgoing: incoming for incoming, outgoing in _OUTGOING_BY_INCOMING.items()}

# (source account id, target account id, outgoing kind, list id), which is also the key of the edge's change timestamp.
# It is a plain tuple because the import loop builds several for each row.
type EdgeKey = tuple[int, int, int, int]


def build_edge_key(user_id: int, other_id: int, kind: int, list_id: int = 0) -> EdgeKey:
    """Returns the same key for both stored directions of an edge."""
    if kind in _OUTGOING_BY_INCOMING:
        return other_id, user_id, _OUTGOING_BY_INCOMING[kind], list_id
    return user_id, other_id, kind, list_id
