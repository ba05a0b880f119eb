"""Converts posts and profiles into index documents."""

from hashlib import blake2b

from feedmesh.events.posts import is_post_public
from feedmesh.search.geo import MICRODEGREES_PER_DEGREE
from feedmesh.search.store.engine import Document
from feedmesh.text.normalization import normalize_text
from feedmesh.text.words import get_card_urls, join_words
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Counters, Profile

_MAX_INT32 = 2**31 - 1


def encode_trait(name: str, value: object) -> str:
    """Returns a single token for the `traits` field that matches exactly `value`, whatever characters it contains."""
    return name + blake2b(str(value).encode(), digest_size=10).hexdigest()


def compute_author_hash(author: Profile) -> int:
    """Hashes every field of `author` on which a post's document depends. The `stamp` field stores the result."""
    indexed_values = author.user_id, author.username, author.display_name, author.private or author.suspended
    return int.from_bytes(blake2b(repr(indexed_values).encode(), digest_size=7).digest())


def compute_popularity(counters: Counters) -> int:
    """Returns a sort key that orders by likes, then by reposts."""
    return min(counters.likes, _MAX_INT32) << 31 | min(counters.reposts, _MAX_INT32)


def is_searchable(stored: StoredPost) -> bool:
    return is_post_public(stored) and not (stored.repost_of_id or stored.post.taken_down)


def build_post_document(stored: StoredPost, author: Profile, popularity: int) -> Document:
    post = stored.post
    document: Document = {"post_id": post.id, "author_id": post.author_id, "stamp": compute_author_hash(author)}
    if author.private or author.suspended:
        # This stub matches no search. It identifies the post for reindexing when the restriction is lifted.
        return document
    traits = ["public", *(encode_trait("mention", mention.user_id) for mention in post.mentions)]
    traits += [name for name, elements in (("media", post.media), ("links", post.links)) if elements]
    if post.channel:
        traits.append(encode_trait("channel", post.channel))
    if post.HasField("location"):
        document["latitude"] = round(post.location.latitude * MICRODEGREES_PER_DEGREE)
        document["longitude"] = round(post.location.longitude * MICRODEGREES_PER_DEGREE)
    return document | {
        "text": join_words(post.title, post.text, urls=get_card_urls(post.card) if post.card.url else ()),
        "tags": join_words(*(hashtag.tag for hashtag in post.hashtags)),
        "author": join_words(author.username, author.display_name),
        "traits": " ".join(traits),
        "revision": stored.revision,
        "created_us": post.created_at.ToMicroseconds(),
        "popularity": popularity,
    }


def build_profile_document(profile: Profile) -> Document | None:
    if profile.suspended or not (profile.username or profile.display_name):
        return None
    name = join_words(profile.username, profile.display_name)
    prefixes = {word[:end] for word in name.split() for end in range(1, len(word) + 1)}
    return {
        "user_id": profile.user_id,
        "revision": profile.version,
        "name": name,
        "beginnings": " ".join(sorted(prefixes)),
        "traits": encode_trait("username", normalize_text(profile.username)),
    }
