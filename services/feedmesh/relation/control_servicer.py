"""The RPC handlers of relation_controls.proto, which validate requests and build responses."""

from functools import partial

from feedmesh.core.paging import Pager
from feedmesh.core.validation import check_future_time, check_id
from feedmesh.relation.controls import ControlWriter, build_keyword_control, build_tag_control
from feedmesh.relation.edges import (
    HIDING_REPOSTS,
)
from feedmesh.relation.lists import ListManager
from feedmesh.relation.relationships import (
    RelationshipWriter,
    build_addition,
    build_removal,
)
from feedmesh.relation.requests import (
    AccountPageRequest,
    check_account_pair,
    load_neighbour_page,
)
from feedmesh.relation.store.controls import load_control_page, load_controls
from feedmesh.relation.store.edges import EdgeStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.v1 import relation_controls_pb2 as pb
from feedmesh.visibility.account_lookups import require_profiles


class ControlServicer:
    def __init__(
        self,
        control_writer: ControlWriter,
        relationship_writer: RelationshipWriter,
        lists: ListManager,
        store: EdgeStore,
        database: Database,
        mesh: Mesh,
    ) -> None:
        self._control_writer = control_writer
        self._relationship_writer = relationship_writer
        self._lists = lists
        self._store = store
        self._database = database
        self._mesh = mesh

    async def set_tag_follow(self, request: pb.SetTagFollowRequest) -> pb.SetTagFollowResponse:
        await self._set_control(build_tag_control(request.user_id, request.tag), request.following)
        return pb.SetTagFollowResponse()

    async def list_followed_tags(self, request: pb.ListFollowedTagsRequest) -> pb.ListFollowedTagsResponse:
        controls, token = await self._load_page(request, pb.CONTROL_KIND_TAG)
        return pb.ListFollowedTagsResponse(tags=[control.text for control in controls], next_page_token=token)

    async def set_reposts_hidden(self, request: pb.SetRepostsHiddenRequest) -> pb.SetRepostsHiddenResponse:
        check_account_pair(request)
        transition = build_addition(HIDING_REPOSTS) if request.hidden else build_removal(HIDING_REPOSTS)
        return pb.SetRepostsHiddenResponse(
            relationship=await self._relationship_writer.apply_transition(
                request.user_id, request.target_id, transition
            )
        )

    async def list_reposts_hidden(self, request: pb.ListRepostsHiddenRequest) -> pb.ListRepostsHiddenResponse:
        user_ids, token = await load_neighbour_page(self._store, self._mesh, request, HIDING_REPOSTS)
        return pb.ListRepostsHiddenResponse(user_ids=user_ids, next_page_token=token)

    async def set_keyword_filter(self, request: pb.SetKeywordFilterRequest) -> pb.SetKeywordFilterResponse:
        if request.HasField("expires_at"):
            check_future_time(request.expires_at, "expires_at")
        await self._set_control(
            build_keyword_control(request.user_id, request.keyword, request.expires_at.ToMilliseconds()), True
        )
        return pb.SetKeywordFilterResponse()

    async def delete_keyword_filter(self, request: pb.DeleteKeywordFilterRequest) -> pb.DeleteKeywordFilterResponse:
        await self._set_control(build_keyword_control(request.user_id, request.keyword), False)
        return pb.DeleteKeywordFilterResponse()

    async def list_keyword_filters(self, request: pb.ListKeywordFiltersRequest) -> pb.ListKeywordFiltersResponse:
        controls, token = await self._load_page(request, pb.CONTROL_KIND_KEYWORD)
        response = pb.ListKeywordFiltersResponse(next_page_token=token)
        for control in controls:
            keyword_filter = response.filters.add(keyword=control.text)
            if control.expires_ms:
                keyword_filter.expires_at.FromMilliseconds(control.expires_ms)
        return response

    async def load_controls(self, request: pb.LoadControlsRequest) -> pb.LoadControlsResponse:
        return pb.LoadControlsResponse(controls=await load_controls(self._database, request.viewer_ids))

    async def load_list_members(self, request: pb.LoadListMembersRequest) -> pb.LoadListMembersResponse:
        return pb.LoadListMembersResponse(user_ids=await self._lists.load_member_ids(request.user_id, request.list_id))

    async def _set_control(self, control: pb.Control, is_enabled: bool) -> None:
        await require_profiles(self._mesh, check_id(control.user_id, "user_id"))
        await self._control_writer.set_control(control, is_enabled)

    async def _load_page(self, request: AccountPageRequest, kind: int) -> tuple[list[pb.Control], str]:
        pager = Pager(request, f"controls {check_id(request.user_id, 'user_id')} {kind}")
        await require_profiles(self._mesh, request.user_id)
        return await pager.load_page(partial(load_control_page, self._database, request.user_id, kind))
