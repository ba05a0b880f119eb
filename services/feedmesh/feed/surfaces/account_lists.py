"""Lists of accounts: an account's followers and followees, and a post's likers and reposters."""

from collections.abc import Callable
from typing import NamedTuple

from feedmesh.core.errors import ErrorReason, ServiceError
from feedmesh.core.paging import MAX_EXAMINED_ENTRIES, Pager
from feedmesh.core.validation import check_id, check_optional_id
from feedmesh.feed.hydration.entities import FeedContext
from feedmesh.feed.hydration.hydrator import HydrationRequest, ViewerSnapshot
from feedmesh.feed.pipeline.sources import SliceRequestBuilder
from feedmesh.feed.surfaces import Surface
from feedmesh.feed.surfaces.post_lookup import require_visible_post
from feedmesh.feed.surfaces.profiles import build_profile_item
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.counter_pb2 import LoadReactionsRequest
from feedmesh.v1.events_pb2 import MARK_KIND_LIKE, MARK_KIND_REPOST
from feedmesh.v1.post_pb2 import LoadChildrenRequest
from feedmesh.v1.relation_pb2 import EDGE_KIND_FOLLOWED_BY, EDGE_KIND_FOLLOWING, EdgeKind, LoadNeighboursRequest
from feedmesh.visibility.surfaces import is_account_listable, is_activity_listable

# Accounts fetched beyond the page size: one detects whether the list continues, and the rest replace excluded ones.
_OVERFETCH_COUNT = 5
# The error reason and message for each exclusion of the account whose list is requested.
_ACCESS_ERRORS: dict[int, tuple[ErrorReason, str]] = {
    pb.EXCLUSION_BLOCKED: ("BLOCKED", "one of the two accounts has blocked the other"),
    pb.EXCLUSION_SUSPENDED: ("ACCOUNT_SUSPENDED", "the account is suspended"),
    pb.EXCLUSION_PRIVATE_ACCOUNT: ("ACCOUNT_PRIVATE", "only the account's followers may see this"),
}


class AccountPage(NamedTuple):
    people: list[pb.ProfileItem]
    next_page_token: str


class AccountListsSurface(Surface):
    async def list_follower_profiles(self, request: pb.ListFollowerProfilesRequest) -> pb.ListFollowerProfilesResponse:
        page = await self._load_follow_page(request, EDGE_KIND_FOLLOWED_BY)
        return pb.ListFollowerProfilesResponse(people=page.people, next_page_token=page.next_page_token)

    async def list_following_profiles(
        self, request: pb.ListFollowingProfilesRequest
    ) -> pb.ListFollowingProfilesResponse:
        page = await self._load_follow_page(request, EDGE_KIND_FOLLOWING)
        return pb.ListFollowingProfilesResponse(people=page.people, next_page_token=page.next_page_token)

    async def list_likers(self, request: pb.ListLikersRequest) -> pb.ListLikersResponse:
        viewer_id, post_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.post_id, "post_id")
        pager = Pager(request, f"likers {post_id} for {viewer_id}")
        viewer = await self._hydrator.load_viewer(viewer_id)
        context = await self._hydrator.load_visibility_context(viewer, [post_id])
        _require_visible_activity(context, require_visible_post(context, post_id).author_id)

        def build_request(position: int, limit: int) -> LoadReactionsRequest:
            return LoadReactionsRequest(kind=MARK_KIND_LIKE, post_id=post_id, before=position, limit=limit)

        page = await self._load_account_page(viewer, pager, build_request, is_activity_listable)
        return pb.ListLikersResponse(people=page.people, next_page_token=page.next_page_token)

    async def list_reposters(self, request: pb.ListRepostersRequest) -> pb.ListRepostersResponse:
        viewer_id, post_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.post_id, "post_id")
        pager = Pager(request, f"reposters {post_id} for {viewer_id}")
        viewer = await self._hydrator.load_viewer(viewer_id)
        context = await self._hydrator.load_visibility_context(viewer, [post_id])
        if not context.can_repost(require_visible_post(context, post_id)):
            return pb.ListRepostersResponse()

        def build_request(position: int, limit: int) -> LoadChildrenRequest:
            return LoadChildrenRequest(post_id=post_id, kind=MARK_KIND_REPOST, cursor=position, limit=limit)

        page = await self._load_account_page(viewer, pager, build_request, is_activity_listable)
        return pb.ListRepostersResponse(people=page.people, next_page_token=page.next_page_token)

    async def _load_follow_page(
        self, request: pb.ListFollowerProfilesRequest | pb.ListFollowingProfilesRequest, kind: EdgeKind.ValueType
    ) -> AccountPage:
        viewer_id, user_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.user_id, "user_id")
        pager = Pager(request, f"neighbours {user_id} {kind} for {viewer_id}")
        viewer = await self._hydrator.load_viewer(viewer_id)
        _require_visible_activity(await self._hydrator.load_visibility_context(viewer, user_ids=[user_id]), user_id)

        def build_request(position: int, limit: int) -> LoadNeighboursRequest:
            return LoadNeighboursRequest(user_id=user_id, kind=kind, before=position, limit=limit)

        return await self._load_account_page(viewer, pager, build_request, is_account_listable)

    async def _load_account_page(
        self,
        viewer: ViewerSnapshot,
        pager: Pager,
        build_request: SliceRequestBuilder,
        is_listable: Callable[[FeedContext, int], bool],
    ) -> AccountPage:
        """Returns a page of accounts, which is partial and has a token if MAX_EXAMINED_ENTRIES is reached."""
        people: list[pb.ProfileItem] = []
        position = last_shown_position = pager.cursor
        examined_count = 0
        while examined_count < MAX_EXAMINED_ENTRIES:
            limit = min(max(pager.size + _OVERFETCH_COUNT, examined_count), MAX_EXAMINED_ENTRIES - examined_count)
            rows = (await self._mesh.call(build_request(position, limit))).slice
            (context,) = await self._hydrator.load_contexts([HydrationRequest(viewer, user_ids=rows.ids[:])])
            for user_id, position in zip(rows.ids, rows.positions, strict=True):
                if is_listable(context, user_id):
                    if len(people) == pager.size:
                        return AccountPage(people, pager.encode_token(last_shown_position))
                    last_shown_position = position
                    people.append(build_profile_item(context, user_id))
            if len(rows.ids) < limit:
                return AccountPage(people, "")
            examined_count += len(rows.ids)
        return AccountPage(people, pager.encode_token(position))


def _require_visible_activity(context: FeedContext, user_id: int) -> None:
    if reason := context.get_activity_exclusion(user_id):
        raise ServiceError(*_ACCESS_ERRORS[reason])
