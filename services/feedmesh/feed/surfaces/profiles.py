"""GetProfileView: one account with its counts and its relationship to the viewer."""

import asyncio

from feedmesh.concurrency.circuit_breaker import call_with_timeout
from feedmesh.core.validation import check_id, check_optional_id
from feedmesh.feed.hydration.entities import FeedContext
from feedmesh.feed.surfaces import Surface, SurfaceDependencies
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.post_pb2 import LoadAuthorRequest
from feedmesh.v1.relation_pb2 import LoadFollowCountsRequest
from feedmesh.v1.resources_pb2 import Profile, Relationship
from feedmesh.visibility.surfaces import is_profile_redacted


class ProfileViewSurface(Surface):
    def __init__(self, dependencies: SurfaceDependencies) -> None:
        super().__init__(dependencies)
        self._counts_timeout_seconds = dependencies.settings.optional_budget_ms / 1000

    async def get_profile_view(self, request: pb.GetProfileViewRequest) -> pb.GetProfileViewResponse:
        viewer_id, user_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.user_id, "user_id")
        context, counts = await asyncio.gather(
            self._load_context(viewer_id, user_id),
            call_with_timeout(self._counts_timeout_seconds, self._load_counts(user_id)),
        )
        profile = context.accounts[user_id].parse_profile()
        if is_profile_redacted(context, user_id):
            profile = Profile(user_id=user_id, username=profile.username, suspended=True)
        return pb.GetProfileViewResponse(
            profile=profile,
            counts=counts,
            relationship=_build_relationship(context, user_id),
            degraded=[pb.SOURCE_COUNTERS] if counts is None else [],
        )

    async def _load_context(self, viewer_id: int, user_id: int) -> FeedContext:
        viewer = await self._hydrator.load_viewer(viewer_id)
        return await self._hydrator.load_visibility_context(viewer, user_ids=[user_id])

    async def _load_counts(self, user_id: int) -> pb.ProfileCounts:
        follows, author = await asyncio.gather(
            self._mesh.call(LoadFollowCountsRequest(user_id=user_id)),
            self._mesh.call(LoadAuthorRequest(author_id=user_id)),
        )
        return pb.ProfileCounts(followers=follows.followers, following=follows.following, posts=author.public_posts)


def build_profile_item(context: FeedContext, user_id: int) -> pb.ProfileItem:
    profile = context.accounts[user_id].parse_profile()
    return pb.ProfileItem(profile=profile, relationship=_build_relationship(context, user_id))


def _build_relationship(context: FeedContext, user_id: int) -> Relationship | None:
    """Returns the viewer's relationship to `user_id`, or None for an anonymous viewer."""
    return (
        context.relationships[user_id].build_message(context.viewer_id, user_id, context.now)
        if context.viewer_id
        else None
    )
