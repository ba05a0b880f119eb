"""Loads visibility contexts from the post store, for writes that require the caller to see a post."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from feedmesh.core.errors import AccountNotFoundError, PostNotFoundError
from feedmesh.post.store.post_store import PostStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Profile
from feedmesh.visibility.account_lookups import load_profiles
from feedmesh.visibility.context_loader import VisibilityLoader, VisibilityRequest
from feedmesh.visibility.entities import AccountState, PostState
from feedmesh.visibility.rules import VisibilityContext


@dataclass(frozen=True)
class VisibilitySnapshot:
    posts: Mapping[int, StoredPost]
    profiles: Mapping[int, Profile]
    contexts: Mapping[int, VisibilityContext[PostState, AccountState]]

    def require_account(self, user_id: int) -> Profile:
        if user_id not in self.profiles:
            raise AccountNotFoundError(user_id)
        return self.profiles[user_id]

    def require_visible_post(self, viewer_id: int, post_id: int) -> PostState:
        post = self.contexts[viewer_id].get_visible_post(post_id)
        if post is None:
            raise PostNotFoundError()
        return post


class SnapshotLoader:
    def __init__(self, store: PostStore, mesh: Mesh) -> None:
        self._store = store
        self._mesh = mesh

    async def load_snapshot(
        self,
        post_ids_by_viewer: Mapping[int, Collection[int]],
        user_ids: Collection[int] = (),
        usernames: Collection[str] = (),
    ) -> VisibilitySnapshot:
        """Returns the posts, profiles and visibility contexts for `post_ids_by_viewer`.

        The profiles of `user_ids` and `usernames` are loaded in the same RPC as those of the visibility check.
        """
        stored_posts: dict[int, StoredPost] = {}
        profiles: dict[int, Profile] = {}

        async def load_posts(post_ids: set[int]) -> dict[int, PostState]:
            loaded_posts = await self._store.load_posts(post_ids)
            stored_posts.update(loaded_posts)
            return {post_id: PostState(stored_post) for post_id, stored_post in loaded_posts.items()}

        async def load_accounts(required_ids: set[int]) -> dict[int, AccountState]:
            profiles.update(await load_profiles(self._mesh, required_ids.union(user_ids), usernames))
            return {user_id: AccountState(profile) for user_id, profile in profiles.items()}

        requests = [
            VisibilityRequest[PostState](viewer_id, post_ids, user_ids=(), relationships={})
            for viewer_id, post_ids in post_ids_by_viewer.items()
        ]
        contexts = await VisibilityLoader(self._mesh, load_posts, load_accounts).load_contexts(requests)
        return VisibilitySnapshot(stored_posts, profiles, {context.viewer_id: context for context in contexts})
