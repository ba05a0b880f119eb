"""Suggests accounts to follow from the two-hop neighbourhood of a viewer in the current follow graph."""

import asyncio
import heapq
import math
from collections import defaultdict

from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.discovery_pb2 import Suggested
from feedmesh.v1.relation_pb2 import (
    EDGE_KIND_FOLLOWED_BY,
    EDGE_KIND_FOLLOWING,
    LoadEdgesRequest,
    LoadNewestFollowsRequest,
)
from feedmesh.v1.sync_pb2 import Lookup

# Each hop reads only an account's newest follows, which bounds the cost for accounts of any degree.
_FIRST_HOP_LIMIT = 50
_SECOND_HOP_LIMIT = 500
_MAX_CANDIDATES = 1000
_MAX_SUGGESTIONS = 300
_MUTUAL_FOLLOW_WEIGHT = 2


class AccountRecommender:
    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh

    async def compute_suggestions(self, viewer_id: int) -> list[Suggested]:
        followee_ids = (await self._load_followees([viewer_id], _FIRST_HOP_LIMIT)).get(viewer_id, [])
        mutual_ids, second_hop = await asyncio.gather(
            self._filter_by_edge(viewer_id, followee_ids, EDGE_KIND_FOLLOWED_BY),
            self._load_followees(followee_ids, _SECOND_HOP_LIMIT),
        )
        scores, via_ids = defaultdict[int, float](float), defaultdict[int, list[int]](list)
        for via_id in sorted(second_hop, key=lambda user_id: user_id not in mutual_ids):
            # Adamic-Adar weighting: a follow's weight decreases with the number of accounts that its follower follows.
            weight = (_MUTUAL_FOLLOW_WEIGHT if via_id in mutual_ids else 1) / math.log(2 + len(second_hop[via_id]))
            for user_id in second_hop[via_id]:
                scores[user_id] += weight
                via_ids[user_id].append(via_id)
        candidate_ids = heapq.nlargest(
            _MAX_CANDIDATES, scores.keys() - {viewer_id, *followee_ids}, key=lambda user_id: (scores[user_id], -user_id)
        )
        if len(followee_ids) == _FIRST_HOP_LIMIT:
            # `followee_ids` may be truncated, so the viewer may already follow some of the candidates.
            followed_ids = await self._filter_by_edge(viewer_id, candidate_ids, EDGE_KIND_FOLLOWING)
            candidate_ids = [user_id for user_id in candidate_ids if user_id not in followed_ids]
        return [Suggested(user_id=user_id, via_ids=via_ids[user_id]) for user_id in candidate_ids[:_MAX_SUGGESTIONS]]

    async def _load_followees(self, user_ids: list[int], limit: int) -> dict[int, list[int]]:
        response = await self._mesh.call(LoadNewestFollowsRequest(user_ids=user_ids, limit=limit))
        return {follows.viewer_id: follows.ids[:] for follows in response.follows}

    async def _filter_by_edge(self, viewer_id: int, user_ids: list[int], edge_kind: int) -> set[int]:
        """Returns the members of `user_ids` to which the viewer has an edge of `edge_kind`."""
        edges = (await self._mesh.call(LoadEdgesRequest(lookups=[Lookup(viewer_id=viewer_id, ids=user_ids)]))).edges
        return {edge.other_id for edge in edges if edge.kind == edge_kind}
