"""Post and people search, on Tantivy or, if TEST_OPENSEARCH is set, on OpenSearch."""

import asyncio
import subprocess

import pytest

from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.v1.feed_pb2 import SearchPostsRequest
from feedmesh.v1.resources_pb2 import Location, Media
from feedmesh.v1.search_pb2 import Circle, FindPostsRequest, SearchFilter
from tests.harness.account import get_post_ids, sort_newest_first
from tests.harness.discovery import generate_word, search_people, search_posts
from tests.harness.errors import expect_error, get_outcome
from tests.harness.waiting import retry_transient_errors, wait_until

LATEST, POPULAR = "SEARCH_ORDER_LATEST", "SEARCH_ORDER_POPULAR"


async def test_chinese_word_matches_only_adjacent_characters(engine):
    deployment = engine.deployment
    b = await deployment.create_account()
    texts = "我们的数据库很快", "数学的根据在仓库", "这些数据，库里没有", "新しいデータベースをＰｙｔｈｏｎで使う"
    chinese, _, _, japanese = [(await b.create_post(text)).id for text in texts]
    await deployment.settle()
    author_filter = SearchFilter(author_id=b.id)
    assert await search_posts(deployment, "数据库", filter=author_filter) == [chinese]
    assert await search_posts(deployment, "很快，数据库", filter=author_filter) == [chinese]
    assert await search_posts(deployment, "データベース python", filter=author_filter) == [japanese]


async def test_quotes_delimit_a_phrase_and_other_query_syntax_is_literal(engine):
    deployment, word = engine.deployment, generate_word()
    b = await deployment.create_account()
    adjacent, separated = (await b.create_post(f"{word} red OR fox")).id, (await b.create_post(f"fox {word} is red")).id
    await deployment.settle()
    assert await search_posts(deployment, f"{word} red") == [adjacent, separated]
    assert await search_posts(deployment, f'"{word.upper()} red"') == [adjacent]
    assert await search_posts(deployment, f"{word} OR fox") == [adjacent]
    assert await search_posts(deployment, f'+{word} -fox* (red^ "', order=LATEST) == [separated, adjacent]
    for unmatched_query in (f"text:{word}", "*", "*:*", word[:-1] + "*"):
        assert await search_posts(deployment, unmatched_query) == []


@pytest.mark.parametrize("page_size", [1, 20])
async def test_relevance_ranks_tags_above_text_above_author_name(engine, page_size):
    deployment, word = engine.deployment, generate_word()
    b, named_author = await deployment.create_account(), await deployment.create_account(display_name=f"Ann {word}")
    tag, title, text = (
        await b.create_post(f"#{word}"),
        await b.create_post("body", title=word),
        await b.create_post(word),
    )
    name = await named_author.create_post("unrelated")
    await deployment.settle()
    assert await search_posts(deployment, word, page_size=page_size) == [tag.id, text.id, title.id, name.id]
    assert await search_posts(deployment, word, page_size=page_size, order=LATEST) == sort_newest_first(
        [tag, title, text, name]
    )
    assert await search_posts(deployment, f"unrelated {word}") == [name.id]
    await named_author.update_profile(display_name=f"Ann {word}x")
    await deployment.settle()
    assert await search_posts(deployment, f"{word}x") == [name.id]
    assert name.id not in await search_posts(deployment, word)


async def test_popular_order_is_by_likes_then_reposts_without_duplicates_after_changes(engine):
    deployment, word = engine.deployment, generate_word()
    a, b, c = await deployment.create_accounts("a b c")
    most_liked, reposted, liked, *unranked_ids = [(await b.create_post(word)).id for _ in range(12)]
    await asyncio.gather(a.like(most_liked), c.like(most_liked), a.like(reposted), a.repost(reposted), a.like(liked))
    await deployment.settle()
    assert await search_posts(deployment, word, order=POPULAR, page_size=2) == [
        most_liked,
        reposted,
        liked,
        *unranked_ids[::-1],
    ]
    first = await deployment.call(SearchPostsRequest(query=word, order=POPULAR, page_size=2))
    await asyncio.gather(a.like(most_liked, False), c.like(most_liked, False))
    await deployment.settle()
    assert await search_posts(deployment, word, order=POPULAR, page_token=first.next_page_token) == [
        liked,
        *unranked_ids[::-1],
    ]


async def test_each_filter_returns_only_matching_posts(engine):
    deployment, word = engine.deployment, generate_word()
    a, b = await deployment.create_accounts("a b")
    media = await b.create_post(word, media=[Media(type="MEDIA_TYPE_IMAGE", url="https://example.com/a.png")])
    link = await b.create_post(f"{word} https://example.com/")
    mention = await a.create_post(f"{word} {b.at}", channel="Local news")
    near, _corner, across_antimeridian = [
        await b.create_post(word, location=Location(latitude=latitude, longitude=longitude))
        for latitude, longitude in ((0.05, 179.99), (0.08, 179.91), (0, -179.98))
    ]
    await deployment.settle()
    for filter_fields, posts in (
        ({"has_media": True}, [media]),
        ({"has_links": True}, [link]),
        ({"author_id": a.id}, [mention]),
        ({"mentioned_id": b.id}, [mention]),
        ({"channel": "Local news"}, [mention]),
        ({"channel": "Local"}, []),
        ({"since": link.created_at, "until": near.created_at}, [link, mention]),
        ({"near": Circle(latitude=0, longitude=179.99, radius_meters=10_000)}, [near, across_antimeridian]),
    ):
        assert await search_posts(
            deployment, word, filter=SearchFilter(**filter_fields), page_size=1
        ) == sort_newest_first(posts), filter_fields
    assert await search_posts(deployment, "", filter=SearchFilter(author_id=a.id)) == [mention.id]


async def test_hidden_posts_are_excluded_from_results_and_total_immediately(engine):
    deployment, word = engine.deployment, generate_word()
    a, b, blocker, private_author = await deployment.create_accounts("a b blocker closing")
    await a.follow(b, private_author)
    visible, edited, restricted, deleted = [await b.create_post(word) for _ in range(4)]
    await blocker.create_post(word)
    private_post = await private_author.create_post(word)
    await deployment.settle()
    request = SearchPostsRequest(viewer_id=a.id, query=word, count_total=True)
    assert (await deployment.call(request)).total.count == 6

    await b.edit_post(edited, f"{word}x")
    await b.edit_post(restricted, visibility="VISIBILITY_FOLLOWERS")
    await b.delete_post(deleted)
    await blocker.block(a)
    await private_author.update_profile(private=True)
    page = await deployment.call(request)
    assert (get_post_ids(page.items), page.total.count, page.total.capped) == ([visible.id], 1, False)

    await deployment.settle()
    await private_author.update_profile(private=False)
    await deployment.settle()
    assert await search_posts(deployment, word, a) == [private_post.id, visible.id]
    assert await search_posts(deployment, f"{word}x") == [edited.id]


async def test_total_is_capped_and_posts_are_indexed_without_settling(engine):
    deployment, word = engine.deployment, generate_word()
    b = await deployment.create_account()
    posts = await asyncio.gather(*(b.create_post(word) for _ in range(101)))
    await wait_until(
        lambda: search_posts(deployment, word, page_size=40), lambda post_ids: post_ids == sort_newest_first(posts)
    )
    total = (await deployment.call(SearchPostsRequest(query=word, count_total=True))).total
    assert (total.count, total.capped) == (100, True)


async def test_people_search_matches_names_and_excludes_renamed_and_blocking_accounts(engine):
    deployment, word = engine.deployment, generate_word()
    a, exact = await deployment.create_account(), await deployment.create_account(username=word)
    word_match, prefix_match = (
        await deployment.create_account(display_name=f"张三 {word}"),
        await deployment.create_account(display_name=f"{word}son"),
    )
    await deployment.settle()
    assert await search_people(deployment, f"@{word}", a, page_size=1) == [exact.id, word_match.id, prefix_match.id]
    assert await search_people(deployment, f"张三 {word[:-2]}") == [word_match.id]
    await word_match.update_profile(display_name="someone else")
    await prefix_match.block(a)
    assert await search_people(deployment, word, a) == [exact.id]


async def test_deleted_index_is_unavailable_until_rebuilt(engine):
    deployment, word = engine.deployment, generate_word()
    b = await deployment.create_account()
    old = await b.create_post(word)
    await deployment.settle()
    async with deployment.freeze_processes("post"):
        engine.delete_index()
        with expect_error("SOURCE_UNAVAILABLE") as error_info:
            await search_posts(deployment, word)
        assert "rebuilt" in error_info.value.message
    new = await b.create_post(word)
    assert old.id in await retry_transient_errors(lambda: search_posts(deployment, word))
    await deployment.settle()
    assert await search_posts(deployment, word) == [new.id, old.id]


async def test_search_succeeds_during_reindex_and_every_replica_finds_every_post(engine):
    deployment, word = engine.deployment, generate_word()
    b = await deployment.create_account()
    posts = [await b.create_post(word)]
    await deployment.settle()
    command = [*FEEDMESH_COMMAND, "reindex", "--data", str(deployment.stack.data)]
    reindex_task = asyncio.create_task(asyncio.to_thread(subprocess.run, command, capture_output=True, text=True))
    while not reindex_task.done():
        assert await search_posts(deployment, word) == [posts[0].id]
        await asyncio.wait([reindex_task], timeout=0.05)
    assert "reindexed" in reindex_task.result().stdout, reindex_task.result().stderr

    async with deployment.run_replica("search") as other:
        posts += [await b.create_post(word) for _ in range(4)]
        for replica in (deployment, other):
            await replica.settle()
            hits = (await replica.call(FindPostsRequest(query=word, limit=10))).hits
            assert [hit.id for hit in hits] == sort_newest_first(posts)


async def test_invalid_search_requests_are_rejected(engine):
    deployment = engine.deployment
    for field, fields in (
        ("query", {"query": " "}),
        ("query", {"query": "a" * 501}),
        ("query", {"query": "a " * 65}),
        ("order", {"query": "a", "order": 9}),
        ("radius", {"filter": SearchFilter(near=Circle(radius_meters=float("nan")))}),
    ):
        with expect_error("INVALID_FIELD", field):
            await deployment.call(SearchPostsRequest(**fields))
    assert await get_outcome(deployment.call(SearchPostsRequest(query="a", page_token="junk"))) == "INVALID_TOKEN"
