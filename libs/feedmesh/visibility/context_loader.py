"""Loads the inputs of the visibility rules: posts, accounts and relationships.

The feed, post and notification services all use it. They differ in the source of posts and accounts: the caches, the
local store, or RPCs.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from feedmesh.rpc.mesh import Mesh
from feedmesh.visibility.account_lookups import load_relationships
from feedmesh.visibility.ancestors import load_ancestors
from feedmesh.visibility.entities import AccountState, LoadedAccounts, PostState
from feedmesh.visibility.relationships import RelationshipState
from feedmesh.visibility.rules import Controls, VisibilityContext

# Three levels are loaded: the entries, their repost targets, and the posts that those quote. No deeper level is shown.
_EMBEDDING_DEPTH = 3

# Loads entities by id, omitting those that do not exist. It must make no call for an empty set of ids.
type EntitySource[E] = Callable[[set[int]], Awaitable[Mapping[int, E]]]


@dataclass(slots=True)
class VisibilityRequest[P: PostState]:
    """The posts and accounts that the rules will evaluate for one viewer."""

    viewer_id: int
    post_ids: Collection[int]
    user_ids: Collection[int]
    # The viewer's known relationships, by the other account's id. The loader adds the missing ones to this dictionary.
    relationships: dict[int, RelationshipState]
    controls: Controls[P] | None = None


class VisibilityLoader[P: PostState, A: AccountState]:
    """Loads visibility contexts for one read or one batch of reads. Each entity is loaded at most once per instance."""

    def __init__(
        self,
        mesh: Mesh,
        post_source: EntitySource[P],
        account_source: EntitySource[A],
        *,
        include_embedded: bool = False,
    ) -> None:
        """With `include_embedded`, reposted posts, quoted posts and parent authors are also loaded, for feed items."""
        self._mesh = mesh
        self._post_source = post_source
        self._account_source = account_source
        self._include_embedded = include_embedded
        # The id of a post that does not exist maps to None.
        self._posts: dict[int, P | None] = {}
        self._requested_user_ids: set[int] = set()
        self._accounts = LoadedAccounts[A]({}, self._requested_user_ids)
        self.loaded_relationship_count = 0

    async def load_contexts(self, requests: Sequence[VisibilityRequest[P]]) -> list[VisibilityContext[P, A]]:
        """Returns a context for each request. It loads posts first, then accounts and relationships concurrently."""
        dependencies = await self._load_dependencies({post_id for request in requests for post_id in request.post_ids})
        related_ids = []
        for request in requests:
            if len(requests) > 1:
                # All dependencies are already loaded, so this call only selects those of `request`.
                dependencies = await self._load_dependencies(set(request.post_ids))
            user_ids = {post.author_id for post in dependencies}.union(request.user_ids)
            if self._include_embedded:
                user_ids.update([post.parent_author_id for post in dependencies])
            related_ids.append(user_ids)
        await self._load_accounts(requests, related_ids)
        now = time.time()
        return [
            VisibilityContext(
                request.viewer_id, self._posts, self._accounts, request.relationships, now, request.controls
            )
            for request in requests
        ]

    async def prefetch_entities(self, request: VisibilityRequest[P]) -> None:
        """Loads the posts and accounts that `request` lists concurrently, without their dependencies.

        If `request.user_ids` includes the posts' authors, `load_contexts` then makes calls only for replies.
        """
        await asyncio.gather(
            self._load_accounts([request], [set(request.user_ids)]), self._load_posts(set(request.post_ids))
        )

    def get_requested_ids(self) -> set[int]:
        """Returns the ids of all posts and accounts requested so far, including those that do not exist."""
        return self._requested_user_ids.union(self._posts)

    async def _load_dependencies(self, post_ids: set[int]) -> list[P]:
        """Returns the posts that the rules read for `post_ids`, including those posts themselves."""
        posts = self._posts
        dependencies: list[P] = []
        for _ in range(_EMBEDDING_DEPTH if self._include_embedded else 1):
            await self._load_posts(post_ids)
            level = [post for post_id in post_ids if (post := posts[post_id])]
            dependencies += level
            if not (post_ids := {post.repost_of_id or post.quote_of_id for post in level} - {0}):
                break
        return dependencies + await load_ancestors(dependencies, posts, self._post_source)

    async def _load_posts(self, post_ids: set[int]) -> None:
        if missing_ids := post_ids.difference(self._posts):
            loaded_posts = await self._post_source(missing_ids)
            self._posts.update(dict.fromkeys(missing_ids))
            self._posts.update(loaded_posts)

    async def _load_accounts(self, requests: Sequence[VisibilityRequest[P]], related_ids: Sequence[set[int]]) -> None:
        """Loads the viewers' accounts and, for each request, its `related_ids` with the viewer's relationships."""
        user_ids = {request.viewer_id for request in requests}.union(*related_ids) - self._requested_user_ids - {0}
        missing_ids_by_viewer = defaultdict[int, set[int]](set)
        for request, other_ids in zip(requests, related_ids, strict=True):
            missing_ids_by_viewer[request.viewer_id] |= other_ids.difference(request.relationships) - {0}
        accounts, relationships = await asyncio.gather(
            self._account_source(user_ids), load_relationships(self._mesh, missing_ids_by_viewer)
        )
        self._accounts.update(accounts)
        self._requested_user_ids |= user_ids
        for request in requests:
            viewer_id = request.viewer_id
            request.relationships.update(
                {other_id: relationships[viewer_id, other_id] for other_id in missing_ids_by_viewer[viewer_id]}
            )
        self.loaded_relationship_count += sum(map(len, missing_ids_by_viewer.values()))
