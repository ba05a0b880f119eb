"""Search, filters, tags and people search use the same tokenisation."""

import asyncio

from feedmesh.v1.relation_controls_pb2 import ListKeywordFiltersRequest
from feedmesh.v1.resources_pb2 import Card
from feedmesh.v1.search_pb2 import SearchFilter
from tests.harness.account import sort_newest_first
from tests.harness.discovery import generate_word, get_tag_feed, list_trending_tags, search_people, search_posts


async def assert_matches(deployment, expected_by_keyword, other_texts=()):
    """Assert that each keyword finds, and as a filter hides, exactly its texts. A text may be a `Card`."""
    author = await deployment.create_account()
    texts = [*(text for texts in expected_by_keyword.values() for text in texts), *other_texts]
    posts = [
        await (author.create_post(card=text) if isinstance(text, Card) else author.create_post(text)) for text in texts
    ]
    readers = await asyncio.gather(*(deployment.create_account() for _ in expected_by_keyword))
    for reader, keyword in zip(readers, expected_by_keyword, strict=True):
        await reader.follow(author)
        await reader.add_filter(keyword)
    await deployment.settle()
    for reader, (keyword, expected) in zip(readers, expected_by_keyword.items(), strict=True):
        found_ids = await search_posts(deployment, keyword, filter=SearchFilter(author_id=author.id))
        visible_ids = await reader.get_home_ids()
        assert [text for text, post in zip(texts, posts, strict=True) if post.id in found_ids] == expected
        assert [text for text, post in zip(texts, posts, strict=True) if post.id not in visible_ids] == expected


async def test_turkish_dotted_and_dotless_i_match_in_either_case(engine):
    await assert_matches(engine.deployment, {"istanbul": ["İstanbul'da"], "Diyarbakır": ["DİYARBAKIR"]})


async def test_optional_marks_and_tatweel_are_ignored(engine):
    await assert_matches(engine.deployment, {"شكرا": ["شكراً"], "جميل": ["جمـــيل"], "שָׁלוֹם": ["שלום"]})


async def test_meaningful_symbols_are_required_and_decorative_symbols_are_ignored(engine):
    expected = {"C++": ["I use C++."], "18+": ["18+ only"], "👍🏽": ["ok👍🏽"], "acme": ["Acme™", "🔥$ACME🔥"]}
    await assert_matches(engine.deployment, expected, ["vitamin C", "C#", "May 18", "👍🏿"])


async def test_filters_that_differ_in_symbols_are_stored_separately(deployment):
    reader = await deployment.create_account()
    for keyword in ("C++", "C#", "C", "c++"):
        await reader.add_filter(keyword)
    filters = await deployment.fetch_all(ListKeywordFiltersRequest(user_id=reader.id), "filters")
    assert [stored.keyword for stored in filters] == ["C", "C#", "C++"]


async def test_card_host_matches(engine):
    cards = [Card(url="https://www.example.org/a"), Card(url="https://t.co/a", display_url="example.org/a…")]
    await assert_matches(engine.deployment, {"example.org": cards}, [Card(url="https://example.com/?from=example.org")])


async def test_url_query_and_fragment_do_not_match(engine):
    other_texts = ["https://example.org/bus?ref=ai", "https://example.org/bus#ai"]
    await assert_matches(engine.deployment, {"AI": ["https://ai.example.org/"]}, other_texts)


async def test_quotation_marks_of_any_language_delimit_a_phrase(engine):
    deployment, word = engine.deployment, generate_word()
    author = await deployment.create_account()
    adjacent, _ = await author.create_post(f"green {word}"), await author.create_post(f"{word} is green")
    await deployment.settle()
    for opening, closing in ("„“", "«»", "「」", "‘’"):
        assert await search_posts(deployment, f"{opening}green {word}{closing}") == [adjacent.id]


async def test_tags_and_people_are_matched_in_the_normal_form(engine):
    deployment, word = engine.deployment, generate_word()
    reader, author = (
        await deployment.create_account(),
        await deployment.create_account(display_name=f"İpek مُحَمَّد {word}"),
    )
    await reader.follow_tag(f"IZMIR{word}")
    posts = [await author.create_post(f"#İzmir{word} #ızmır{word}"), await author.create_post(f"#izmir{word}")]
    await deployment.settle()
    assert await get_tag_feed(deployment, f"izmir{word}") == await reader.get_home_ids() == sort_newest_first(posts)
    assert await search_people(deployment, f"{word} محمد ip") == [author.id]


async def test_trending_tag_preserves_its_spelling(deployment):
    word = generate_word()
    author, *likers = await deployment.create_accounts("author fan fan fan")
    post = await author.create_post(f"#Kadın{word}")
    await asyncio.gather(*(liker.like(post) for liker in likers))
    await deployment.settle()
    assert f"kadın{word}" in await list_trending_tags(deployment)


async def test_hashtags_with_a_separator_between_them_are_both_indexed(deployment):
    word = generate_word()
    post = await (await deployment.create_account()).create_post(f"#{word}東京・#{word}大阪")
    assert await get_tag_feed(deployment, f"{word}東京") == await get_tag_feed(deployment, f"{word}大阪") == [post.id]
