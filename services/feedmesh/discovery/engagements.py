"""Records engagements: the reactions whose kind has `is_engagement`, and authors' uses of hashtags."""

from collections.abc import Collection, Iterator, Sequence

from feedmesh.core.ids import get_now_ms, get_timestamp_ms
from feedmesh.discovery.store.engagements import ENGAGEMENT_RETENTION_MS, Engagement, EngagementStore
from feedmesh.events.posts import is_post_public
from feedmesh.reactions.kinds import ACCOUNT_KINDS, LIKE, QUOTE, REPLY, REPOST
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_pb2 import LoadPostsRequest, StoredPost
from feedmesh.visibility.account_lookups import load_profiles

# The engagement kinds that are read from the counter service, by number. The others are read from posts.
ACCOUNT_ENGAGEMENT_KINDS = {kind.number: kind for kind in ACCOUNT_KINDS if kind.is_engagement}


def build_reaction_engagement(
    user_id: int, post_id: int, kind_number: int, created_ms: int, is_set: bool
) -> Engagement:
    """Returns an Engagement whose `entry_id` is 0 for a like and otherwise negative, so it never equals a post id."""
    return Engagement(user_id, post_id, LIKE.number - kind_number, created_ms, is_set)


def iter_post_engagements(stored: StoredPost) -> Iterator[Engagement]:
    """Yields the engagements that `stored` represents, each with `stored.post.id` as its `entry_id`."""
    post = stored.post
    targets = ((REPOST, stored.repost_of_id), (REPLY, post.reply_to_id), (QUOTE, post.quote_of_id))
    target_ids = [target_id for kind, target_id in targets if target_id and kind.is_engagement]
    if post.hashtags:
        # The use of a hashtag is recorded as the author's engagement with the post itself.
        target_ids.append(post.id)
    for target_id in target_ids:
        is_active = is_post_public(stored) and not post.taken_down
        yield Engagement(post.author_id, target_id, post.id, get_timestamp_ms(post.id), is_active)


class EngagementRecorder:
    def __init__(self, store: EngagementStore, mesh: Mesh) -> None:
        self._store = store
        self._mesh = mesh

    async def record_engagements(
        self, engagements: Sequence[Engagement], loaded_posts: Collection[StoredPost] = ()
    ) -> None:
        """Saves the unexpired `engagements`. Posts in `loaded_posts` are not requested from the post service again."""
        cutoff_ms = get_now_ms() - ENGAGEMENT_RETENTION_MS
        if recent := sorted(engagement for engagement in engagements if engagement.created_ms > cutoff_ms):
            post_ids = {engagement.post_id for engagement in recent if engagement.is_active}
            await self._store.save_engagements(recent, await self._load_public_authors(post_ids, loaded_posts))

    async def _load_public_authors(self, post_ids: set[int], loaded_posts: Collection[StoredPost]) -> dict[int, int]:
        """Maps each of `post_ids` that is public, and whose author is unrestricted, to its author's id."""
        posts = [stored for stored in loaded_posts if stored.post.id in post_ids]
        if missing_ids := post_ids.difference(stored.post.id for stored in posts):
            posts += (await self._mesh.call(LoadPostsRequest(ids=missing_ids))).posts
        author_ids = {stored.post.id: stored.post.author_id for stored in posts if is_post_public(stored)}
        profiles = await load_profiles(self._mesh, set(author_ids.values()))
        unrestricted_ids = {
            user_id for user_id, profile in profiles.items() if not (profile.private or profile.suspended)
        }
        return {post_id: author_id for post_id, author_id in author_ids.items() if author_id in unrestricted_ids}
