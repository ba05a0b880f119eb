"""Generates seeded follow graphs and posts, and loads them through the import RPCs."""

import gzip
import itertools
import time

from feedmesh.v1.post_pb2 import CreatePostRequest, ImportedPost, ImportPostsRequest
from feedmesh.v1.profile_pb2 import ImportProfilesRequest
from feedmesh.v1.relation_pb2 import ImportFollowsRequest
from feedmesh.v1.resources_pb2 import MEDIA_TYPE_IMAGE, VISIBILITY_PUBLIC, Profile
from tests.benchmarks.load import run_concurrently

_TIMEOUT_SECONDS = 1800
_SAMPLE_TEXT = "the harbour ferry leaves at nine and returns before dark with news of weather markets music and rain"
WORDS = _SAMPLE_TEXT.split()


def generate_graph(rng, account_count):
    """Returns (follower id, followee id) pairs: 20 to 60 samples per account from a long-tailed distribution."""
    ids = range(1, account_count + 1)
    weights = list(itertools.accumulate(rank**-0.6 for rank in ids))
    followees = ({*rng.choices(ids, cum_weights=weights, k=rng.randint(20, 60))} - {i} for i in ids)
    return [
        (i, followee_id) for i, followee_ids in zip(ids, followees, strict=True) for followee_id in sorted(followee_ids)
    ]


def read_graph(path, mutual):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        edges = {tuple(int(word) + 1 for word in line.split()[:2]) for line in lines if line[0] not in "#%"}
    return sorted((a, b) for a, b in (edges | {edge[::-1] for edge in edges} if mutual else edges) if a != b)


def generate_rich_post(rng, author_id, account_count):
    """Returns a CreatePostRequest with 256 characters, 1 to 6 mentions, 1 to 6 links and 1 to 5 images."""
    parts = [f"@user{rng.randint(1, account_count)}" for _ in range(rng.randint(1, 6))]
    parts += [f"https://example.com/{rng.getrandbits(24):06x}" for _ in range(rng.randint(1, 6))]
    text = " ".join([*parts, *rng.choices(WORDS, k=70)])[:256]
    request = CreatePostRequest(author_id=author_id, text=text, visibility=VISIBILITY_PUBLIC)
    for _ in range(rng.randint(1, 5)):
        url = f"https://example.com/media/{rng.getrandbits(64):016x}.jpg"
        request.media.add(type=MEDIA_TYPE_IMAGE, url=url, width=1200, height=800)
    return request


def generate_plain_post(author_id):
    return CreatePostRequest(author_id=author_id, text="The ferry leaves at nine.", visibility=VISIBILITY_PUBLIC)


def split_batches(items, size):
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


async def load_profiles(deployment, user_ids, named=True):
    def build_profile(i):
        avatar_url = f"https://example.com/avatars/{i}.png"
        return Profile(user_id=i, username=f"user{i}", display_name=f"Account {i}", avatar_url=avatar_url)

    profiles = (build_profile(i) if named else Profile(user_id=i) for i in user_ids)
    await _send_requests(
        deployment, (ImportProfilesRequest(profiles=batch) for batch in split_batches(profiles, 10_000))
    )


async def load_follows(deployment, follows):
    def build_request(batch):
        follower_ids, followee_ids = zip(*batch, strict=True)
        return ImportFollowsRequest(follower_ids=follower_ids, followee_ids=followee_ids)

    await _send_requests(deployment, map(build_request, split_batches(follows, 10_000)))


async def load_posts(deployment, requests, count):
    """Imports the first `count` of `requests` in order, with `created_at` evenly spaced over the last week."""
    week_us = 7 * 86_400_000_000
    start = time.time_ns() // 1000 - week_us

    def build_imported_post(index, request):
        post = ImportedPost(post=request)
        post.created_at.FromMicroseconds(start + index * week_us // count)
        return post

    posts = itertools.starmap(build_imported_post, enumerate(itertools.islice(requests, count)))
    await _send_requests(deployment, (ImportPostsRequest(posts=batch) for batch in split_batches(posts, 1000)))


async def _send_requests(deployment, requests):
    async def send_request(request):
        assert not (await deployment.call(request, timeout=_TIMEOUT_SECONDS)).refusals

    await run_concurrently(requests, send_request, callers=2)
    await deployment.mesh.settle(_TIMEOUT_SECONDS)
