"""Assigns ids to imported posts and reposts, from their creation times."""

import random
from collections.abc import Collection

from feedmesh.core.ids import SERIAL_COUNT, compose_id
from feedmesh.post.store.posts import find_used_ids
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.v1.post_pb2 import StoredPost

# An author's first serial is a hash of the author's id, because many account ids have the same low bits. Both
# constants are primes, and the modulus is less than half of SERIAL_COUNT, so that an author's serials rarely wrap
# around.
_SERIAL_MULTIPLIER = 7919
_SERIAL_MODULUS = 16381
# After this many id collisions, the timestamp in an entry's id is incremented by 1 ms.
_ATTEMPTS_PER_MILLISECOND = 3


async def assign_entry_ids(unit: PostUnitOfWork, entries: Collection[StoredPost]) -> None:
    """Sets an unused id in each of `entries`, and keeps an id that is already set unless it is in use.

    An author's entries of the same millisecond keep their order in `entries`, unless their ids collide.
    """
    serials = {
        author_id: author_id * _SERIAL_MULTIPLIER % _SERIAL_MODULUS + author.version
        for author_id, author in unit.authors.items()
    }
    # In a collision, the id from a row takes precedence over a generated one.
    pending_posts = sorted((stored.post for stored in entries), key=lambda post: not post.id)
    used_ids: set[int] = set()
    attempt = 0
    while pending_posts:
        for post in pending_posts:
            if attempt or not post.id:
                serials[post.author_id] += 1
                serial = random.randrange(SERIAL_COUNT) if attempt else serials[post.author_id] % SERIAL_COUNT
                unix_ms = post.created_at.ToMilliseconds() + attempt // _ATTEMPTS_PER_MILLISECOND
                post.id = compose_id(unix_ms, serial, post.author_id, imported=True)
        used_ids.update(await find_used_ids(unit.transaction, (post.id for post in pending_posts)))
        colliding_posts = []
        for post in pending_posts:
            if post.id in used_ids:
                colliding_posts.append(post)
            used_ids.add(post.id)
        pending_posts, attempt = colliding_posts, attempt + 1
