"""The RPC handlers of relation.proto, which validate requests and build responses."""

import time
from functools import partial

from feedmesh.core.paging import Pager, build_positions, check_scan_limit
from feedmesh.core.validation import check_count, check_future_time, check_id, check_ids, check_text
from feedmesh.relation.edges import (
    BLOCKING,
    FOLLOWED_BY,
    FOLLOWING,
    LISTING,
    MUTING,
    REQUESTED,
    REQUESTED_BY,
)
from feedmesh.relation.lists import ListManager
from feedmesh.relation.relationships import (
    RelationshipWriter,
    Transition,
    accept_request,
    block_account,
    build_addition,
    build_removal,
    follow_account,
)
from feedmesh.relation.requests import (
    AccountPageRequest,
    AccountPairRequest,
    check_account_pair,
    filter_existing_ids,
    load_neighbour_page,
)
from feedmesh.relation.store.edges import EdgeStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import relation_pb2 as pb
from feedmesh.v1.resources_pb2 import Relationship
from feedmesh.v1.sync_pb2 import Lookup
from feedmesh.visibility.account_lookups import require_profiles
from feedmesh.visibility.relationships import build_relationships


class RelationServicer:
    def __init__(self, relationship_writer: RelationshipWriter) -> None:
        self._relationship_writer = relationship_writer

    async def follow(self, request: pb.FollowRequest) -> pb.FollowResponse:
        return pb.FollowResponse(relationship=await self._apply_transition(request, follow_account))

    async def unfollow(self, request: pb.UnfollowRequest) -> pb.UnfollowResponse:
        return pb.UnfollowResponse(
            relationship=await self._apply_transition(request, build_removal(FOLLOWING, REQUESTED))
        )

    async def block(self, request: pb.BlockRequest) -> pb.BlockResponse:
        return pb.BlockResponse(relationship=await self._apply_transition(request, block_account))

    async def unblock(self, request: pb.UnblockRequest) -> pb.UnblockResponse:
        return pb.UnblockResponse(relationship=await self._apply_transition(request, build_removal(BLOCKING)))

    async def mute(self, request: pb.MuteRequest) -> pb.MuteResponse:
        if request.HasField("expires_at"):
            check_future_time(request.expires_at, "expires_at")
        return pb.MuteResponse(
            relationship=await self._apply_transition(
                request, build_addition(MUTING, request.expires_at.ToMilliseconds())
            )
        )

    async def unmute(self, request: pb.UnmuteRequest) -> pb.UnmuteResponse:
        return pb.UnmuteResponse(relationship=await self._apply_transition(request, build_removal(MUTING)))

    async def accept_follow(self, request: pb.AcceptFollowRequest) -> pb.AcceptFollowResponse:
        return pb.AcceptFollowResponse(relationship=await self._apply_transition(request, accept_request))

    async def reject_follow(self, request: pb.RejectFollowRequest) -> pb.RejectFollowResponse:
        return pb.RejectFollowResponse(relationship=await self._apply_transition(request, build_removal(REQUESTED_BY)))

    async def remove_follower(self, request: pb.RemoveFollowerRequest) -> pb.RemoveFollowerResponse:
        return pb.RemoveFollowerResponse(relationship=await self._apply_transition(request, build_removal(FOLLOWED_BY)))

    async def _apply_transition(self, request: AccountPairRequest, transition: Transition) -> Relationship:
        check_account_pair(request)
        return await self._relationship_writer.apply_transition(request.user_id, request.target_id, transition)


class ListServicer:
    def __init__(self, lists: ListManager, store: EdgeStore, mesh: Mesh) -> None:
        self._lists = lists
        self._store = store
        self._mesh = mesh

    async def batch_get_relationships(
        self, request: pb.BatchGetRelationshipsRequest
    ) -> pb.BatchGetRelationshipsResponse:
        user_id = check_id(request.user_id, "user_id")
        check_ids(request.target_ids, "target_ids", 100)
        target_ids = await filter_existing_ids(self._mesh, user_id, request.target_ids)
        states = build_relationships(await self._store.load_edges([Lookup(viewer_id=user_id, ids=target_ids)]))
        now = time.time()
        return pb.BatchGetRelationshipsResponse(
            relationships=[
                states[user_id, target_id].build_message(user_id, target_id, now) for target_id in request.target_ids
            ]
        )

    async def list_followers(self, request: pb.ListFollowersRequest) -> pb.ListFollowersResponse:
        user_ids, token = await self._load_page(request, FOLLOWED_BY)
        return pb.ListFollowersResponse(user_ids=user_ids, next_page_token=token)

    async def list_following(self, request: pb.ListFollowingRequest) -> pb.ListFollowingResponse:
        user_ids, token = await self._load_page(request, FOLLOWING)
        return pb.ListFollowingResponse(user_ids=user_ids, next_page_token=token)

    async def list_follow_requests(self, request: pb.ListFollowRequestsRequest) -> pb.ListFollowRequestsResponse:
        user_ids, token = await self._load_page(request, REQUESTED_BY)
        return pb.ListFollowRequestsResponse(user_ids=user_ids, next_page_token=token)

    async def list_blocked(self, request: pb.ListBlockedRequest) -> pb.ListBlockedResponse:
        user_ids, token = await self._load_page(request, BLOCKING)
        return pb.ListBlockedResponse(user_ids=user_ids, next_page_token=token)

    async def list_muted(self, request: pb.ListMutedRequest) -> pb.ListMutedResponse:
        user_ids, token = await self._load_page(request, MUTING)
        return pb.ListMutedResponse(user_ids=user_ids, next_page_token=token)

    async def list_list_members(self, request: pb.ListListMembersRequest) -> pb.ListListMembersResponse:
        user_ids, token = await self._load_page(request, LISTING, check_id(request.list_id, "list_id"))
        if not user_ids:
            await self._lists.require_list(request.user_id, request.list_id)
        return pb.ListListMembersResponse(user_ids=user_ids, next_page_token=token)

    async def create_list(self, request: pb.CreateListRequest) -> pb.CreateListResponse:
        check_text(request.name, "name", 100, required=True)
        await require_profiles(self._mesh, check_id(request.user_id, "user_id"))
        return pb.CreateListResponse(list=await self._lists.create_list(request.user_id, request.name))

    async def delete_list(self, request: pb.DeleteListRequest) -> pb.DeleteListResponse:
        check_id(request.list_id, "list_id")
        await require_profiles(self._mesh, check_id(request.user_id, "user_id"))
        await self._lists.delete_list(request.user_id, request.list_id)
        return pb.DeleteListResponse()

    async def set_list_member(self, request: pb.SetListMemberRequest) -> pb.SetListMemberResponse:
        check_account_pair(request)
        check_id(request.list_id, "list_id")
        await require_profiles(self._mesh, request.user_id, request.target_id)
        await self._lists.set_member(request.user_id, request.list_id, request.target_id, request.member)
        return pb.SetListMemberResponse()

    async def list_lists(self, request: pb.ListListsRequest) -> pb.ListListsResponse:
        pager = Pager(request, f"lists {check_id(request.user_id, 'user_id')}")
        await require_profiles(self._mesh, request.user_id)
        lists, token = await pager.load_page(partial(self._lists.load_page, request.user_id))
        return pb.ListListsResponse(lists=lists, next_page_token=token)

    async def _load_page(self, request: AccountPageRequest, kind: int, list_id: int = 0) -> tuple[list[int], str]:
        return await load_neighbour_page(self._store, self._mesh, request, kind, list_id)


class InternalServicer:
    def __init__(self, store: EdgeStore) -> None:
        self._store = store

    async def sync_relations(self, request: pb.SyncRelationsRequest) -> pb.SyncRelationsResponse:
        return await self._store.load_versions(request.viewer_ids)

    async def load_edges(self, request: pb.LoadEdgesRequest) -> pb.LoadEdgesResponse:
        return pb.LoadEdgesResponse(edges=await self._store.load_edges(request.lookups))

    async def load_followees(self, request: pb.LoadFolloweesRequest) -> pb.LoadFolloweesResponse:
        return await self._store.load_followees(request.viewer_id, request.with_mutuals)

    async def load_audiences(self, request: pb.LoadAudiencesRequest) -> pb.LoadAudiencesResponse:
        audiences = await self._store.load_audiences(request.author_ids, request.max_followers)
        return pb.LoadAudiencesResponse(audiences=audiences)

    async def scan_followers(self, request: pb.ScanFollowersRequest) -> pb.ScanFollowersResponse:
        return await self._store.scan_followers(request.author_id, request.after, check_scan_limit(request.limit))

    async def load_neighbours(self, request: pb.LoadNeighboursRequest) -> pb.LoadNeighboursResponse:
        rows = await self._store.load_neighbours(
            request.user_id, request.kind, 0, request.before, check_scan_limit(request.limit)
        )
        return pb.LoadNeighboursResponse(slice=build_positions(rows))

    async def load_newest_follows(self, request: pb.LoadNewestFollowsRequest) -> pb.LoadNewestFollowsResponse:
        check_count(request.user_ids, "user_ids", 100)
        follows = await self._store.load_newest_follows(request.user_ids, check_scan_limit(request.limit))
        return pb.LoadNewestFollowsResponse(follows=follows)

    async def load_follow_counts(self, request: pb.LoadFollowCountsRequest) -> pb.LoadFollowCountsResponse:
        return await self._store.load_follow_counts(request.user_id)
