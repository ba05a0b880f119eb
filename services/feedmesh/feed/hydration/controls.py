"""Caches viewers' followed tags and keyword filters by version. A viewer without controls requires no RPC."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from feedmesh.feed.hydration.caches import ViewerCache
from feedmesh.feed.hydration.entities import CachedPost
from feedmesh.rpc.mesh import Mesh
from feedmesh.text.entities import get_tag_id, normalize_tag
from feedmesh.text.words import normalize_keyword
from feedmesh.v1.relation_controls_pb2 import CONTROL_KIND_KEYWORD, CONTROL_KIND_TAG, Control, LoadControlsRequest

# The approximate size of one control, in ViewerCache entries.
_ENTRIES_PER_CONTROL = 3


class ViewerControls:
    def __init__(self, controls: Sequence[Control]) -> None:
        self.tags = frozenset(normalize_tag(control.text) for control in controls if control.kind == CONTROL_KIND_TAG)
        self.tag_ids = [get_tag_id(control.text) for control in controls if control.kind == CONTROL_KIND_TAG]
        self.count = len(controls)
        self._keywords = [
            (f" {normalize_keyword(control.text)} ", control.expires_ms / 1000 or math.inf)
            for control in controls
            if control.kind == CONTROL_KIND_KEYWORD
        ]

    def has_followed_tag(self, post: CachedPost) -> bool:
        return bool(self.tags) and not self.tags.isdisjoint(post.get_tags())

    def matches_keyword_filter(self, post: CachedPost, now: float) -> bool:
        words = post.get_words() if self._keywords else ""
        return any(keyword in words and now < expiry for keyword, expiry in self._keywords)


class ControlsCache:
    def __init__(self, mesh: Mesh, cache_bytes: int) -> None:
        self._mesh = mesh
        self._cache = ViewerCache[ViewerControls | None](cache_bytes, _count_cache_entries)

    async def load_controls(self, versions: Mapping[int, int]) -> dict[int, ViewerControls | None]:
        """Returns the controls by viewer id. `versions` maps each viewer id to the current version of its controls."""
        entries_by_viewer = {
            viewer_id: self._cache.get_viewer_entries(viewer_id, version) for viewer_id, version in versions.items()
        }
        if missing_ids := [viewer_id for viewer_id, entries in entries_by_viewer.items() if not entries]:
            controls_by_viewer = defaultdict(list)
            for control in (await self._mesh.call(LoadControlsRequest(viewer_ids=missing_ids))).controls:
                controls_by_viewer[control.user_id].append(control)
            for viewer_id in missing_ids:
                entries, controls = entries_by_viewer[viewer_id], controls_by_viewer[viewer_id]
                entries[viewer_id] = ViewerControls(controls) if controls else None
                self._cache.record_growth(_count_cache_entries(entries))
        return {viewer_id: entries[viewer_id] for viewer_id, entries in entries_by_viewer.items()}


def _count_cache_entries(entries: Mapping[int, ViewerControls | None]) -> int:
    return sum(_ENTRIES_PER_CONTROL * controls.count for controls in entries.values() if controls)
