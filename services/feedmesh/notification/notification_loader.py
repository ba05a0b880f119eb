"""Loads the current state that determines whether a viewer's notifications are visible."""

import asyncio
from collections import defaultdict
from collections.abc import Collection

from feedmesh.core.errors import AccountNotFoundError
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.posts import load_stored_posts
from feedmesh.v1 import notification_pb2 as pb
from feedmesh.v1.counter_pb2 import LoadCountersRequest
from feedmesh.v1.events_pb2 import MARK_KIND_LIKE
from feedmesh.v1.post_pb2 import LoadRepostsRequest
from feedmesh.v1.resources_pb2 import Post, Profile
from feedmesh.v1.sync_pb2 import Lookup
from feedmesh.visibility.account_lookups import build_lookups, load_profiles
from feedmesh.visibility.context_loader import VisibilityLoader, VisibilityRequest
from feedmesh.visibility.entities import AccountState, PostState
from feedmesh.visibility.notifications import NotificationAction
from feedmesh.visibility.relationships import NO_RELATIONSHIP
from feedmesh.visibility.rules import VisibilityContext


class NotificationLoader:
    """Accumulates the posts, profiles and reactions that one read loads. Nothing is cached between reads."""

    def __init__(self, mesh: Mesh, viewer_id: int) -> None:
        self.viewer_id = viewer_id
        self.posts: dict[int, Post] = {}
        self.profiles: dict[int, Profile] = {}
        # The likes and reposts that have not been undone.
        self.active_reactions: set[NotificationAction] = set()
        self._mesh = mesh
        self._relationships = {viewer_id: NO_RELATIONSHIP}
        self._visibility_loader = VisibilityLoader(mesh, self._load_posts, self._load_accounts)

    async def load_context(self, actions: Collection[NotificationAction]) -> VisibilityContext[PostState, AccountState]:
        """Returns the visibility context for `actions`, loaded in one round trip unless a post is a reply.

        Raises AccountNotFoundError if the viewer does not exist.
        """
        post_ids = {action.post_id for action in actions} - {0}
        actor_ids = {action.actor_id for action in actions}
        request = VisibilityRequest[PostState](self.viewer_id, post_ids, actor_ids, self._relationships)
        await asyncio.gather(
            self._visibility_loader.prefetch_entities(request),
            self._load_likes(_build_actor_lookups(actions, pb.NOTIFICATION_KIND_LIKE)),
            self._load_reposts(_build_actor_lookups(actions, pb.NOTIFICATION_KIND_REPOST)),
        )
        if self.viewer_id not in self.profiles:
            raise AccountNotFoundError(self.viewer_id)
        (context,) = await self._visibility_loader.load_contexts([request])
        return context

    def get_requested_ids(self) -> set[int]:
        """Returns the ids of the posts and accounts that the read depends on."""
        return self._visibility_loader.get_requested_ids()

    async def _load_accounts(self, user_ids: set[int]) -> dict[int, AccountState]:
        profiles = await load_profiles(self._mesh, user_ids)
        self.profiles.update(profiles)
        return {user_id: AccountState(profile) for user_id, profile in profiles.items()}

    async def _load_posts(self, post_ids: set[int]) -> dict[int, PostState]:
        stored_posts = await load_stored_posts(self._mesh, post_ids)
        self.posts.update({stored_post.post.id: stored_post.post for stored_post in stored_posts})
        return {post.id: post for post in map(PostState, stored_posts)}

    async def _load_likes(self, lookups: list[Lookup]) -> None:
        if lookups:
            response = await self._mesh.call(LoadCountersRequest(lookups=lookups))
            self.active_reactions.update(
                NotificationAction(self.viewer_id, pb.NOTIFICATION_KIND_LIKE, reaction.totals.post_id, reaction.user_id)
                for reaction in response.marks
                if reaction.kind == MARK_KIND_LIKE and reaction.value
            )

    async def _load_reposts(self, lookups: list[Lookup]) -> None:
        if lookups:
            response = await self._mesh.call(LoadRepostsRequest(lookups=lookups))
            self.active_reactions.update(
                NotificationAction(self.viewer_id, pb.NOTIFICATION_KIND_REPOST, post_id, lookup.viewer_id)
                for lookup in response.reposted
                for post_id in lookup.ids
            )


def _build_actor_lookups(actions: Collection[NotificationAction], kind: int) -> list[Lookup]:
    """Returns one lookup for each actor, with the post ids of that actor's `actions` of `kind`."""
    post_ids_by_actor = defaultdict[int, list[int]](list)
    for action in actions:
        if action.kind == kind:
            post_ids_by_actor[action.actor_id].append(action.post_id)
    return build_lookups(post_ids_by_actor)
