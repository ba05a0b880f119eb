"""GetListFeed: the entries of the members of one of the viewer's lists."""

from collections.abc import Collection
from typing import override

from feedmesh.core.validation import check_id
from feedmesh.feed.pipeline.request import build_feed_request
from feedmesh.feed.pipeline.sources import EntryIdBatch, Source, SourceQuery, load_entry_ranges
from feedmesh.feed.surfaces import Surface
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.feed_controls_pb2 import GetListFeedRequest
from feedmesh.v1.post_pb2 import EntryRange
from feedmesh.v1.relation_controls_pb2 import LoadListMembersRequest
from feedmesh.visibility.surfaces import get_list_feed_exclusion


class ListMemberSource(Source):
    """The source for one GetListFeed request. The first `fetch_batch` call loads `member_ids`."""

    def __init__(self, mesh: Mesh, list_id: int) -> None:
        self._mesh = mesh
        self._list_id = list_id
        self.member_ids: Collection[int] = ()

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        if not self.member_ids:
            request = LoadListMembersRequest(user_id=query.viewer_id, list_id=self._list_id)
            self.member_ids = set((await self._mesh.call(request)).user_ids)
        entry_range = EntryRange(subject_ids=self.member_ids, before=query.position, limit=query.limit)
        return (await load_entry_ranges(self._mesh, [entry_range]))[0]

    @override
    async def load_author_ids(self, viewer_id: int) -> Collection[int]:
        return self.member_ids


class ListFeedSurface(Surface):
    async def get_list_feed(self, request: GetListFeedRequest) -> EncodedPage:
        viewer_id, list_id = check_id(request.viewer_id, "viewer_id"), check_id(request.list_id, "list_id")
        source = ListMemberSource(self._mesh, list_id)
        feed_request = build_feed_request(
            request,
            source,
            lambda context, entry: get_list_feed_exclusion(context, entry, source.member_ids),
            f"list {list_id} of {viewer_id}",
            rule_excludes_muted=True,
        )
        return (await self._pipeline.load_page(feed_request)).to_message()
