"""Detects imported posts that would close a cycle of replies and quotes, or exceed the depth limit."""

from collections.abc import Collection, Iterable

from feedmesh.post.store.posts import load_posts
from feedmesh.post.threads import MAX_STORED_ANCESTORS
from feedmesh.storage.mysql import QueryExecutor
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post
from feedmesh.visibility.ancestors import MAX_THREAD_DEPTH

# The query limit of `load_reachable_posts`, which bounds how long an import holds its author locks. One query loads 50
# levels of replies, enough in total for every thread, but only one level of quotes. A longer cycle is harmless,
# because readers expand only one quote.
_MAX_QUERY_COUNT = 50


class ReferenceGraph:
    """The parents and quoted posts that are reachable from a batch.

    A stored post may refer to an id that has no post yet, so a row that supplies its own id can close a cycle.
    """

    def __init__(self) -> None:
        self._targets: dict[int, tuple[int, ...]] = {}
        self._referenced_ids: set[int] = set()

    async def load_reachable_posts(self, executor: QueryExecutor, posts: Iterable[StoredPost]) -> None:
        frontier, requested_ids = list(posts), set[int]()
        for _ in range(_MAX_QUERY_COUNT):
            for stored in frontier:
                self.add_post(stored.post)
            post_ids = {
                post_id for stored in frontier for post_id in (*self._targets[stored.post.id], *stored.ancestor_ids)
            }
            post_ids = {post_id for post_id in post_ids - requested_ids if post_id not in self._targets}
            if not post_ids:
                return
            requested_ids |= post_ids
            frontier = list((await load_posts(executor, post_ids)).values())

    def add_post(self, post: Post) -> None:
        self._targets[post.id] = targets = _get_targets(post)
        self._referenced_ids.update(targets)

    def closes_cycle(self, post: Post) -> bool:
        pending_ids, visited_ids = list(_get_targets(post)), set[int]()
        if post.id not in self._referenced_ids:
            return post.id in pending_ids
        while pending_ids:
            if (post_id := pending_ids.pop()) == post.id:
                return True
            if post_id not in visited_ids:
                visited_ids.add(post_id)
                pending_ids += self._targets.get(post_id, ())
        return False


def _get_targets(post: Post) -> tuple[int, ...]:
    return tuple(filter(None, (post.reply_to_id, post.quote_of_id)))


async def load_depths(executor: QueryExecutor, posts: Collection[StoredPost]) -> dict[int, int]:
    """Returns the ancestor count of each post by id. Counting stops once it exceeds MAX_THREAD_DEPTH."""
    depths = dict.fromkeys((stored.post.id for stored in posts), 0)
    farthest_posts = {stored.post.id: stored for stored in posts}
    while farthest_posts:
        next_ids = {}
        for post_id, farthest in farthest_posts.items():
            depths[post_id] += len(farthest.ancestor_ids)
            if len(farthest.ancestor_ids) == MAX_STORED_ANCESTORS and depths[post_id] <= MAX_THREAD_DEPTH:
                next_ids[post_id] = farthest.ancestor_ids[0]
        ancestors = await load_posts(executor, set(next_ids.values()))
        farthest_posts = {post_id: ancestors[next_id] for post_id, next_id in next_ids.items() if next_id in ancestors}
    return depths
