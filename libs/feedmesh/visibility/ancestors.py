"""Bounded traversal of the ancestors of replies. It terminates on any stored data, including cycles."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, MutableMapping

from feedmesh.visibility.entities import PostState

# The maximum number of ancestors that CreatePost accepts. For a deeper imported reply, only the nearest
# MAX_THREAD_DEPTH ancestors and the root are checked.
MAX_THREAD_DEPTH = 1000


def iterate_ancestors[P: PostState](post: PostState, posts: Mapping[int, P | None]) -> Iterator[P]:
    """Yields the ancestors that determine the audience of `post`, nearest first, up to the first missing one."""
    visited_ids, parent_id = {0, post.id}, post.parent_id
    for _ in range(MAX_THREAD_DEPTH):
        if parent_id in visited_ids or (parent := posts[parent_id]) is None:
            return
        yield parent
        visited_ids.add(parent_id)
        parent_id = parent.parent_id
    if post.root_id not in visited_ids and (root := posts[post.root_id]):
        yield root


async def load_ancestors[P: PostState](
    descendants: Iterable[P | None],
    posts: MutableMapping[int, P | None],
    load_posts: Callable[[set[int]], Awaitable[Mapping[int, P | None]]],
) -> list[P]:
    """Returns every ancestor that `iterate_ancestors` yields for `descendants`.

    Those absent from `posts` are requested from `load_posts`, 50 levels per call, and added to `posts`.
    An id that `load_posts` does not return maps to None.
    """
    level = [post for post in descendants if post and post.parent_id]
    ancestors: list[P] = []
    visited_ids, root_ids = {0}, {post.root_id for post in level} - {0}
    required_ids = root_ids
    for _ in range(MAX_THREAD_DEPTH):
        parent_ids = {post.parent_id for post in level} - visited_ids
        if not parent_ids:
            break
        if any(post_id not in posts for post_id in parent_ids | required_ids):
            prefetch_ids = required_ids.union(parent_ids, *(post.ancestor_ids for post in level))
            missing_ids = {post_id for post_id in prefetch_ids if post_id not in posts}
            loaded_posts = await load_posts(missing_ids)
            posts.update({post_id: loaded_posts.get(post_id) for post_id in missing_ids})
        required_ids = set()
        visited_ids |= parent_ids
        level = [parent for parent_id in parent_ids if (parent := posts[parent_id])]
        ancestors += level
    return ancestors + [root for root_id in root_ids - visited_ids if (root := posts[root_id])]
