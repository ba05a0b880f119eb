"""Mentions, hashtags, links, length and language, tested through the API."""

import pytest

from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, Mention
from tests.harness.deployment import NONEXISTENT_ID, generate_username
from tests.harness.errors import expect_error

FAMILY_EMOJI = "👨\u200d👩\u200d👧\u200d👦"


@pytest.fixture(scope="module")
async def author(deployment):
    return await deployment.create_account()


def get_entity_texts(post, entities):
    return [post.text[entity.start : entity.end] for entity in entities]


async def test_entities_are_extracted_between_chinese_characters(deployment, author):
    bob = await deployment.create_account("bob")

    thanks = await author.create_post(f"谢谢{bob.at}帮忙")
    topic = await author.create_post("#话题#正文")
    link = await author.create_post("看https://example.com/a，好")

    assert list(thanks.mentions) == [Mention(user_id=bob.id, username=bob.at[1:], start=2, end=2 + len(bob.at))]
    assert [(entity.tag, entity.start, entity.end) for entity in topic.hashtags] == [("话题", 0, 4)]
    assert [entity.url for entity in link.links] == get_entity_texts(link, link.links) == ["https://example.com/a"]


@pytest.mark.parametrize("tag", ["می\u200cخواهم", "ドラゴン・ボール", "हिन्दी"], ids=["persian", "japanese", "hindi"])
async def test_hashtag_includes_joiners_and_combining_marks(author, tag):
    post = await author.create_post(f"#{tag} and more")

    assert [entity.tag for entity in post.hashtags] == [tag]


async def test_hashtag_normalization_folds_width_and_case_but_not_accents(author):
    async def get_hashtag_url(tag):
        post = await author.create_post(f"#{tag}")
        assert [entity.tag for entity in post.hashtags] == [tag]
        return post.html.split('href="')[1].split('"')[0]

    assert await get_hashtag_url("ＮＥＷＳ") == await get_hashtag_url("news")
    assert await get_hashtag_url("schön") == await get_hashtag_url("scho\u0308n") != await get_hashtag_url("schon")


@pytest.mark.parametrize("grapheme", [FAMILY_EMOJI, "\r\n"], ids=["family", "crlf"])
async def test_text_length_limit_counts_graphemes(author, grapheme):
    text = FAMILY_EMOJI + grapheme * 498 + FAMILY_EMOJI

    assert (await author.create_post(text)).text == text
    with expect_error("INVALID_FIELD", "text"):
        await author.create_post(text + FAMILY_EMOJI)


async def test_offsets_count_code_points(deployment, author):
    a = await deployment.create_account()

    post = await author.create_post(f"{FAMILY_EMOJI} {a.at.upper()} 😀 #Tag 😀 https://example.com/#part")

    assert get_entity_texts(post, [*post.mentions, *post.hashtags, *post.links]) == [
        a.at.upper(),
        "#Tag",
        "https://example.com/#part",
    ]
    assert [(entity.user_id, entity.username) for entity in post.mentions] == [(a.id, a.at[1:].upper())]


async def test_html_links_entities_and_escapes_other_text(deployment, author):
    a = await deployment.create_account()

    post = await author.create_post(
        f'<script>&amp; {a.at} #tag https://example.com/?a=1&b="onclick= javascript:alert(1)'
    )

    assert post.html.count("<a ") == post.html.count("</a>") == 3
    assert "&lt;script&gt;&amp;amp;" in post.html
    assert '"onclick' not in post.html
    assert 'href="javascript' not in post.html


async def test_unknown_username_stays_unbound_after_it_is_registered(deployment, author):
    name = generate_username("late")
    post = await author.create_post(f"@{name}", visibility=VISIBILITY_DIRECT)

    late = await deployment.create_account(username=name)

    assert (list(post.mentions), "<a" in post.html) == ([], False)
    assert not await late.can_see(post)


async def test_mention_stays_bound_to_account_after_username_is_reassigned(deployment, author):
    a, new_owner = await deployment.create_accounts("a new_owner")
    post = await author.create_post(a.at, visibility=VISIBILITY_DIRECT)

    await a.update_profile(username=generate_username("renamed"))
    await new_owner.update_profile(username=a.profile.username)
    edited = await author.edit_post(post, f"still for {a.at}")
    later = await author.create_post(a.at)

    assert (await a.can_see(post), await new_owner.can_see(post)) == (True, False)
    assert [entity.user_id for entity in (*edited.mentions, *later.mentions)] == [a.id, new_owner.id]


@pytest.mark.parametrize("username", ["张三", ""], ids=["named", "by_display_name"])
async def test_explicit_mention_binds_name_to_account(deployment, author, username):
    a = await deployment.create_account(username="", display_name="张三")
    mentions = [Mention(user_id=a.id, username=username)]

    post = await author.create_post("你好@张三再见", visibility=VISIBILITY_DIRECT, mentions=mentions)

    assert list(post.mentions) == [Mention(user_id=a.id, username="张三", start=2, end=5)]
    assert await a.can_see(post)


async def test_explicit_mention_requires_existing_account(author):
    with expect_error("ACCOUNT_NOT_FOUND"):
        await author.create_post("@张三", mentions=[Mention(user_id=NONEXISTENT_ID, username="张三")])


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The weather is lovely today and we are going to the park with the children", "en"),
        ("今天天气很好，我们一起去公园散步吧", "zh"),
        ("今日はとてもいい天気ですね", "ja"),
        ("12345 😀", "und"),
    ],
    ids=["en", "zh", "ja", "und"],
)
async def test_language_is_detected_when_absent(author, text, language):
    assert (await author.create_post(text)).language.split("-")[0] == language
