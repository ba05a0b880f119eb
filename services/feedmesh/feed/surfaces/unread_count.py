"""The number of home entries above the viewer's read marker: GetUnreadCount and MarkRead."""

from feedmesh.core.ids import get_first_id_at, get_now_ms
from feedmesh.core.validation import check_id, check_optional_id
from feedmesh.feed.pipeline.pagination import build_initial_state
from feedmesh.feed.pipeline.read_mask import ENTRY_ID_MASK
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.surfaces import Surface, SurfaceDependencies
from feedmesh.feed.surfaces.home import HomeSource
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.fanout_pb2 import LoadReadMarkerRequest, StoreReadMarkerRequest
from feedmesh.v1.post_pb2 import LoadPostsRequest
from feedmesh.visibility.account_lookups import require_profiles
from feedmesh.visibility.rules import VisibilityContext

_MAX_UNREAD_COUNT = 100


class UnreadCountSurface(Surface):
    def __init__(self, dependencies: SurfaceDependencies) -> None:
        super().__init__(dependencies)
        self._source = HomeSource(dependencies.mesh, dependencies.tasks)

    async def get_unread_count(self, request: pb.GetUnreadCountRequest) -> pb.GetUnreadCountResponse:
        viewer_id = check_id(request.viewer_id, "viewer_id")
        marker = await self._mesh.call(LoadReadMarkerRequest(viewer_id=viewer_id))
        unread_request = FeedRequest(
            self._source,
            VisibilityContext.get_home_exclusion,
            viewer_id,
            _MAX_UNREAD_COUNT,
            ENTRY_ID_MASK,
            lower_bound_id=marker.entry_id,
            skipped_author_id=viewer_id,
            rule_excludes_muted=True,
        )
        state = await self._pipeline.fill_page(build_initial_state(unread_request))
        return pb.GetUnreadCountResponse(count=len(state.items), capped=state.has_more)

    async def mark_read(self, request: pb.MarkReadRequest) -> pb.MarkReadResponse:
        viewer_id, entry_id = check_id(request.viewer_id, "viewer_id"), check_optional_id(request.entry_id, "entry_id")
        # The marker never decreases, so an id in the future would keep the count at zero.
        max_id = get_first_id_at(get_now_ms() + 1) - 1
        await require_profiles(self._mesh, viewer_id)
        # An existing entry's id can be ahead of the clock if the clock has stepped back.
        if entry_id > max_id and (await self._mesh.call(LoadPostsRequest(ids=[entry_id]))).posts:
            max_id = entry_id
        await self._mesh.call(StoreReadMarkerRequest(viewer_id=viewer_id, entry_id=min(entry_id or max_id, max_id)))
        return pb.MarkReadResponse()
