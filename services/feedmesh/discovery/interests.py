"""Finds posts with the tags, and by the authors, that a viewer has engaged with."""

from collections import Counter
from itertools import chain, zip_longest

from cachetools import TTLCache

from feedmesh.discovery.store.engagements import EngagementStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.discovery_pb2 import LoadInterestsResponse
from feedmesh.v1.post_pb2 import TOPIC_TAG, EntryRange, LoadEntriesRequest

_MAX_ENGAGEMENTS = 200
# Both limits apply to tags and to authors separately.
_MAX_INTERESTS = 8
_MAX_POSTS = 60
_CACHE_TTL_SECONDS = 30
_CACHE_SIZE = 10_000


class InterestRecommender:
    def __init__(self, engagements: EngagementStore, mesh: Mesh) -> None:
        self._engagements = engagements
        self._mesh = mesh
        # Responses by viewer id, reused for the subsequent pages of a feed.
        self._cache = _create_cache()

    async def load_interests(self, viewer_id: int) -> LoadInterestsResponse:
        # If `clear_cache` runs during the computation, the stale result goes into the discarded cache.
        cache = self._cache
        if (interests := cache.get(viewer_id)) is None:
            interests = cache[viewer_id] = await self._compute_interests(viewer_id)
        return interests

    async def clear_cache(self) -> None:
        self._cache = _create_cache()

    async def _compute_interests(self, viewer_id: int) -> LoadInterestsResponse:
        history = await self._engagements.load_history(viewer_id, _MAX_ENGAGEMENTS, _MAX_INTERESTS)
        affinities = Counter(author_id for author_id in history.author_ids if author_id != viewer_id)
        top_author_ids = [author_id for author_id, _ in affinities.most_common(_MAX_INTERESTS)]
        request = LoadEntriesRequest(
            ranges=[
                EntryRange(subject_ids=history.tag_hashes, topics=[TOPIC_TAG], limit=_MAX_POSTS),
                EntryRange(subject_ids=top_author_ids, limit=_MAX_POSTS),
            ]
        )
        entry_lists = (await self._mesh.call(request)).lists if history.tag_hashes or affinities else ()
        interleaved_ids = chain.from_iterable(zip_longest(*(entries.entry_ids for entries in entry_lists)))
        engaged_ids = set(history.post_ids)
        post_ids = [post_id for post_id in dict.fromkeys(interleaved_ids) if post_id and post_id not in engaged_ids]
        return LoadInterestsResponse(post_ids=post_ids, affinities=affinities)


def _create_cache() -> TTLCache[int, LoadInterestsResponse]:
    return TTLCache(_CACHE_SIZE, _CACHE_TTL_SECONDS)
