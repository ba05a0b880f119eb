"""The row kinds that the relation service imports and exports."""

from feedmesh.relation.edges import BLOCKING, FOLLOWING, HIDING_REPOSTS, LISTING, MUTING, REQUESTED
from feedmesh.v1 import transfer_pb2 as pb
from feedmesh.v1.relation_controls_pb2 import CONTROL_KIND_KEYWORD, CONTROL_KIND_TAG

EDGE_KINDS: dict[int, int] = {
    pb.ROW_KIND_FOLLOWS: FOLLOWING,
    pb.ROW_KIND_FOLLOW_REQUESTS: REQUESTED,
    pb.ROW_KIND_BLOCKS: BLOCKING,
    pb.ROW_KIND_MUTES: MUTING,
    pb.ROW_KIND_LIST_MEMBERS: LISTING,
    pb.ROW_KIND_HIDDEN_REPOSTS: HIDING_REPOSTS,
}
CONTROL_KINDS: dict[int, int] = {
    pb.ROW_KIND_FOLLOWED_TAGS: CONTROL_KIND_TAG,
    pb.ROW_KIND_KEYWORD_FILTERS: CONTROL_KIND_KEYWORD,
}
ROW_KINDS = (*EDGE_KINDS, *CONTROL_KINDS, pb.ROW_KIND_LISTS)
