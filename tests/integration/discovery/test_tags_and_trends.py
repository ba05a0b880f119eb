import asyncio

from feedmesh.v1.discovery_pb2 import ReindexDiscoveryRequest
from feedmesh.v1.post_pb2 import RestorePostRequest, TakeDownPostRequest
from tests.harness.account import sort_newest_first
from tests.harness.discovery import generate_word, get_tag_feed, list_trending_post_ids, list_trending_tags


async def test_edit_moves_a_post_between_tag_feeds_immediately(deployment):
    old, retained, new = generate_word(), generate_word(), generate_word()
    b = await deployment.create_account()
    post = await b.create_post(f"#{old} #{retained}")
    await deployment.settle()
    assert await get_tag_feed(deployment, old) == [post.id]
    await b.edit_post(post, f"#{new} #{retained}")
    assert (await get_tag_feed(deployment, old), await get_tag_feed(deployment, retained)) == ([], [post.id])
    assert await get_tag_feed(deployment, new) == [post.id]


async def test_tag_matching_ignores_width_and_case(deployment):
    word = generate_word()
    b = await deployment.create_account()
    news = [await b.create_post(f"#{tag}{word}") for tag in ("ＮＥＷＳ", "news", "News")]
    accented, both = await b.create_post(f"#schön{word}"), await b.create_post(f"#schon{word} #news{word}")
    await deployment.settle()
    assert await get_tag_feed(deployment, f"#NEWS{word}", page_size=1) == sort_newest_first(news, [both])
    assert await get_tag_feed(deployment, f"schön{word}") == [accented.id]


async def test_trend_requires_several_accounts_and_a_public_post(deployment):
    organic_tag, spam_tag, hidden = generate_word(), generate_word(), generate_word()
    b, c, spammer, *likers = await deployment.create_accounts("b c spammer fan fan fan fan")
    await asyncio.gather(*(liker.follow(c) for liker in likers))
    high_score, low_score, spam = (
        await b.create_post(f"#{organic_tag}"),
        await b.create_post(),
        await spammer.create_post(f"#{spam_tag}"),
    )
    private = await c.create_post(f"#{hidden}", visibility="VISIBILITY_FOLLOWERS")
    await asyncio.gather(*(liker.like(post) for liker in likers for post in (high_score, private)))
    await asyncio.gather(likers[0].like(low_score), likers[1].repost(low_score), likers[2].create_reply(low_score))
    await asyncio.gather(c.like(spam), c.repost(spam), *(c.create_reply(spam, f"#{spam_tag}") for _ in range(5)))
    await deployment.settle()

    async def list_relevant_trends():
        trending_ids = await list_trending_post_ids(deployment, likers[0], page_size=1)
        return [post_id for post_id in trending_ids if post_id in (high_score.id, low_score.id, spam.id, private.id)]

    assert await list_relevant_trends() == [high_score.id, low_score.id]
    tags = await list_trending_tags(deployment, likers[0], page_size=1)
    assert (tags.get(organic_tag), tags.get(spam_tag), tags.get(hidden)) == (5, None, None)
    await likers[0].like(low_score, False)
    await deployment.settle()
    await b.delete_post(high_score)
    assert await list_relevant_trends() == []
    assert organic_tag not in await list_trending_tags(deployment)


async def test_older_engagements_weigh_less_and_reindex_restores_deleted_rows(deployment):
    tag = generate_word()
    b, *likers = await deployment.create_accounts("b fan fan fan fan")
    older, newer = await b.create_post(f"#{tag}"), await b.create_post()
    await asyncio.gather(*(liker.like(older) for liker in likers), *(liker.like(newer) for liker in likers[1:]))
    await deployment.settle()

    async def list_relevant_trends():
        await deployment.settle()
        return [post_id for post_id in await list_trending_post_ids(deployment) if post_id in (older.id, newer.id)]

    await deployment.record.query(
        f"UPDATE discovery_engagements SET at_ms = at_ms - 21600000 WHERE post_id = {older.id}"
    )
    assert await list_relevant_trends() == [newer.id, older.id]
    for table in ("discovery_engagements", "discovery_tags"):
        await deployment.record.query(f"DELETE FROM {table} WHERE post_id IN ({older.id}, {newer.id})")
    assert (await list_relevant_trends(), tag in await list_trending_tags(deployment)) == ([], False)
    await deployment.call(ReindexDiscoveryRequest(cursor=older.id - 1))
    assert (await list_relevant_trends(), tag in await list_trending_tags(deployment)) == ([older.id, newer.id], True)


async def test_taken_down_post_does_not_count_towards_a_trending_tag(deployment):
    tag = generate_word()
    b, *likers = await deployment.create_accounts("b fan fan fan")
    spam, _ = await b.create_post(f"#{tag}"), await b.create_post(f"#{tag}")
    await asyncio.gather(*(liker.like(spam) for liker in likers))
    for request, accounts in ((TakeDownPostRequest, None), (RestorePostRequest, 4)):
        await deployment.call(request(post_id=spam.id, actor="moderator", reason="spam"))
        await deployment.settle()
        assert (await list_trending_tags(deployment)).get(tag) == accounts


async def test_tag_added_by_an_edit_counts_only_later_likes(deployment):
    retained, added = generate_word(), generate_word()
    b, *likers = await deployment.create_accounts("b fan fan fan fan fan")
    post = await b.create_post(f"#{retained}")
    await asyncio.gather(*(liker.like(post) for liker in likers[:3]))
    await deployment.settle()

    async def edit_and_count_accounts(text):
        await b.edit_post(post, f"{text} #{retained} #{added}")
        await deployment.settle()
        tags = await list_trending_tags(deployment)
        return tags.get(retained), tags.get(added)

    assert await edit_and_count_accounts("first") == (4, None)
    await asyncio.gather(*(liker.like(post) for liker in likers[3:]))
    assert await edit_and_count_accounts("second") == (6, 3)


async def test_trending_tag_excludes_private_authors_and_suspended_likers(deployment):
    tag = generate_word()
    b, c, *likers = await deployment.create_accounts("b c fan fan fan")
    liked, _ = await b.create_post(f"#{tag}"), await c.create_post(f"#{tag}")
    await asyncio.gather(*(liker.like(liked) for liker in likers))

    async def count_accounts():
        await deployment.settle()
        return (await list_trending_tags(deployment)).get(tag)

    assert await count_accounts() == 5
    await b.update_profile(private=True)
    assert await count_accounts() is None
    await b.update_profile(private=False)
    await likers[0].suspend_account()
    assert await count_accounts() == 4
    assert liked.id not in await list_trending_post_ids(deployment)
    await likers[0].reinstate_account()
    assert await count_accounts() == 5
