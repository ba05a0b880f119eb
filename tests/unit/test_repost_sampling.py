"""The search for reposts on earlier pages misses none, and stops hydrating the reposts of a decided post."""

from types import SimpleNamespace

from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.read_mask import ENTRY_ID_MASK
from feedmesh.feed.pipeline.repost_deduplication import find_reposted_post_ids
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.sources import FixedIdSource
from feedmesh.v1.post_reposts_pb2 import FindRepostEntriesResponse


async def search_reposts(repost_counts, hidden_entry_ids=()):
    """Returns the post ids found and the number of reposts hydrated. `repost_counts` is by post id."""
    post_ids = dict(enumerate((post_id for post_id, count in repost_counts.items() for _ in range(count)), start=1))
    hydrated_ids = []

    async def find_entries(search):
        searched_ids = set(search.post_ids)
        entry_ids = [entry_id for entry_id, post_id in post_ids.items() if post_id in searched_ids]
        return FindRepostEntriesResponse(entry_ids=entry_ids[: search.limit])

    async def filter_reposts(entry_ids):
        hydrated_ids.extend(entry_ids)
        return {post_ids[entry_id] for entry_id in entry_ids if entry_id not in hidden_entry_ids}

    request = FeedRequest(FixedIdSource(()), None, 1, 20, ENTRY_ID_MASK, ScrollCursor(1, (), len(post_ids), True))
    reposted_ids = await find_reposted_post_ids(
        SimpleNamespace(call=find_entries), request, list(repost_counts), filter_reposts
    )
    return reposted_ids, len(hydrated_ids)


async def test_a_viral_post_does_not_prevent_finding_a_single_repost():
    reposted_ids, hydrated_count = await search_reposts({1: 120_000, 2: 1, 3: 0, 4: 300}, range(120_002, 120_302))

    assert reposted_ids == {1, 2}
    assert hydrated_count <= 551


async def test_one_visible_repost_is_found_among_many_hidden_ones():
    reposted_ids, _ = await search_reposts({1: 50_000}, hidden_entry_ids=range(1, 50_000))

    assert reposted_ids == {1}


async def test_each_repost_is_hydrated_once_if_all_are_hidden():
    assert await search_reposts({1: 5000}, hidden_entry_ids=range(1, 5001)) == (set(), 5000)
