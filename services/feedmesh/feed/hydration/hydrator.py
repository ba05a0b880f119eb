"""Hydrates the required entities: posts, profiles and relationships. A read fails if their services do not respond."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from feedmesh.core.errors import AccountNotFoundError
from feedmesh.feed.hydration.caches import ChangeLogCache, ViewerCache
from feedmesh.feed.hydration.controls import ControlsCache, ViewerControls
from feedmesh.feed.hydration.entities import CachedAccount, CachedPost, FeedContext
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.posts import load_stored_posts
from feedmesh.v1.post_pb2 import SyncPostsRequest
from feedmesh.v1.profile_pb2 import SyncProfilesRequest
from feedmesh.v1.relation_pb2 import SyncRelationsRequest
from feedmesh.v1.sync_pb2 import ViewerVersions
from feedmesh.visibility.account_lookups import load_profiles
from feedmesh.visibility.context_loader import VisibilityLoader, VisibilityRequest
from feedmesh.visibility.relationships import RelationshipState
from feedmesh.visibility.rules import VisibilityContext


class ViewerSnapshot(NamedTuple):
    """A viewer's versions and cached state, validated after the read began."""

    id: int
    relationships: dict[int, RelationshipState]
    follows_version: int
    posts_version: int
    highest_reposted_id: int
    controls: ViewerControls | None


class HydrationRequest(NamedTuple):
    """The ids to load for one viewer. The viewer's profile and the posts' dependencies are always loaded too."""

    viewer: ViewerSnapshot
    post_ids: Collection[int] = ()
    user_ids: Collection[int] = ()


def index_viewer_versions(viewers: ViewerVersions) -> defaultdict[int, tuple[int, int]]:
    """Maps each viewer id to its elements of `viewers.versions` and `viewers.marks`; the default is (0, 0).

    `marks` holds a second per-viewer value that depends on the service, such as `follows_version` or
    `highest_reposted_id`. The pairs are plain tuples because they are built for every page.
    """
    pairs = zip(viewers.versions[:], viewers.marks[:], strict=True)
    return defaultdict(lambda: (0, 0), zip(viewers.user_ids[:], pairs, strict=True))


def require_accounts(context: FeedContext, user_ids: Iterable[int] = ()) -> None:
    for user_id in (context.viewer_id, *user_ids):
        if user_id and user_id not in context.accounts:
            raise AccountNotFoundError(user_id)


class Hydrator:
    def __init__(self, mesh: Mesh, cache_bytes: int) -> None:
        self._mesh = mesh
        self._posts = ChangeLogCache[CachedPost](cache_bytes * 2 // 3)
        self._accounts = ChangeLogCache[CachedAccount](cache_bytes // 6)
        self._relationships = ViewerCache[RelationshipState](cache_bytes // 7)
        self._controls = ControlsCache(mesh, cache_bytes // 42)

    async def sync_caches(self, viewer_ids: Collection[int]) -> dict[int, ViewerSnapshot]:
        """Applies the services' change logs. Afterwards the caches reflect every write that preceded the call."""
        profiles, relations, posts = await asyncio.gather(
            self._mesh.call(SyncProfilesRequest(cursor=self._accounts.cursor)),
            self._mesh.call(SyncRelationsRequest(viewer_ids=viewer_ids)),
            self._mesh.call(SyncPostsRequest(cursor=self._posts.cursor, viewer_ids=viewer_ids)),
        )
        self._accounts.apply_changes(profiles.changes)
        self._posts.apply_changes(posts.changes)
        relation_versions = index_viewer_versions(relations.viewers)
        post_versions = index_viewer_versions(posts.viewers)
        controls = await self._controls.load_controls(relations.controls) if relations.controls else {}
        viewers = {}
        for viewer_id in viewer_ids:
            relations_version, follows_version = relation_versions[viewer_id]
            posts_version, highest_reposted_id = post_versions[viewer_id]
            relationships = self._relationships.get_viewer_entries(viewer_id, relations_version)
            viewers[viewer_id] = ViewerSnapshot(
                viewer_id, relationships, follows_version, posts_version, highest_reposted_id, controls.get(viewer_id)
            )
        return viewers

    def get_cached_context(self, viewer: ViewerSnapshot, now: float) -> FeedContext:
        """Returns a context that reads the caches directly. It is valid only until the next await.

        Reading an entity that is not cached raises CacheMissError.
        """
        return VisibilityContext(
            viewer.id, self._posts.entries, self._accounts.entries, viewer.relationships, now, viewer.controls
        )

    async def load_contexts(self, requests: Collection[HydrationRequest]) -> list[FeedContext]:
        """Returns a complete context for each request. An account that does not exist is not in `context.accounts`."""
        loader = VisibilityLoader(self._mesh, self._load_posts, self._load_accounts, include_embedded=True)
        contexts = await loader.load_contexts(
            [
                VisibilityRequest(viewer.id, post_ids, (viewer.id, *user_ids), viewer.relationships, viewer.controls)
                for viewer, post_ids, user_ids in requests
            ]
        )
        self._relationships.record_growth(loader.loaded_relationship_count)
        return contexts

    async def load_viewer(self, viewer_id: int) -> ViewerSnapshot:
        return (await self.sync_caches([viewer_id]))[viewer_id]

    async def load_visibility_context(
        self, viewer: ViewerSnapshot, post_ids: Collection[int] = (), user_ids: Collection[int] = ()
    ) -> FeedContext:
        """Loads one context. Raises AccountNotFoundError if `viewer` or any of `user_ids` does not exist."""
        (context,) = await self.load_contexts([HydrationRequest(viewer, post_ids, user_ids)])
        require_accounts(context, user_ids)
        return context

    async def _load_posts(self, post_ids: set[int]) -> dict[int, CachedPost]:
        posts, missing_ids = self._posts.get_entries(post_ids)
        if missing_ids:
            store_posts = self._posts.begin_cache_fill()
            loaded_posts = {post.id: post for post in map(CachedPost, await load_stored_posts(self._mesh, missing_ids))}
            store_posts(loaded_posts)
            posts.update(loaded_posts)
        return posts

    async def _load_accounts(self, user_ids: set[int]) -> dict[int, CachedAccount]:
        accounts, missing_ids = self._accounts.get_entries(user_ids)
        if missing_ids:
            store_accounts = self._accounts.begin_cache_fill()
            profiles = await load_profiles(self._mesh, missing_ids)
            loaded_accounts = {user_id: CachedAccount(profile) for user_id, profile in profiles.items()}
            store_accounts(loaded_accounts)
            accounts.update(loaded_accounts)
        return accounts
