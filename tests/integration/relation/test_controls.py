"""Followed tags, hidden reposts, keyword filters, list feeds, mentions, pins and filtered user feeds."""

import pytest

from feedmesh.v1 import feed_pb2
from feedmesh.v1 import relation_controls_pb2 as controls
from feedmesh.v1.resources_pb2 import MEDIA_TYPE_IMAGE, VISIBILITY_DIRECT, VISIBILITY_FOLLOWERS, Media, Poll
from tests.harness.account import sort_newest_first
from tests.harness.deployment import NONEXISTENT_ID, generate_username
from tests.harness.errors import get_outcome
from tests.harness.waiting import get_near_future_time, wait_until

PHOTO = Media(type=MEDIA_TYPE_IMAGE, url="https://example.com/a.jpg")


@pytest.mark.parametrize("page_size", [1, 7, 100])
async def test_followed_tags_are_merged_into_home_feed_without_duplicates(tiny_deployment, page_size):
    (a, b, c), first_tag, second_tag = (
        await tiny_deployment.create_accounts("a b c"),
        generate_username("one"),
        generate_username("two"),
    )
    await a.follow(b)
    texts = {b: ["plain", f"#{first_tag}"], c: [f"#{first_tag} #{second_tag}", f"#{second_tag.upper()}"]}
    posts = [await author.create_post(texts[author][n % 2]) for author in (c, b, c) for n in range(36)]
    await c.create_post("no tag")
    await tiny_deployment.settle()
    before = await a.get_home_ids()

    await a.follow_tag(f"#{first_tag}")
    await a.follow_tag(second_tag)
    assert await a.get_home_ids(page_size=page_size) == sort_newest_first(posts)

    await a.follow_tag(first_tag.upper(), following=False)
    await a.follow_tag(second_tag, following=False)
    assert await a.get_home_ids() == before


async def test_followed_tag_excludes_posts_of_a_blocking_author(deployment):
    (a, b), tag = await deployment.create_accounts("a b"), generate_username("tag")
    await a.follow_tag(tag)
    earlier = await b.create_post(f"#{tag}")
    assert (await a.get_home_ids(), await a.get_delivery_route(earlier)) == ([earlier.id], "TAG")

    await b.block(a)
    later = await b.create_post(f"#{tag}")
    await deployment.settle()

    assert await a.get_home_ids() == []
    assert (await a.explain_post(later)).exclusion == feed_pb2.EXCLUSION_BLOCKED


async def test_followed_tag_includes_only_public_posts_that_currently_contain_it(deployment):
    (a, b, muted), tag = await deployment.create_accounts("a b muted"), generate_username("tag")
    private = await deployment.create_account(private=True)
    await a.follow_tag(tag)
    await a.mute(muted)
    for author, visibility in ((b, VISIBILITY_FOLLOWERS), (private, 0), (muted, 0)):
        await author.create_post(f"#{tag} {a.at}", visibility=visibility)
    untagged_post, tagged_post = await b.create_post(f"#{tag}"), await b.create_post("none yet")
    await b.create_reply(await (await deployment.create_account()).create_post(), f"#{tag}")
    assert await a.get_home_ids() == [untagged_post.id]

    await b.edit_post(untagged_post, "none now")
    await b.edit_post(tagged_post, f"#{tag}")

    assert await a.get_home_ids() == [tagged_post.id]


async def test_refresh_and_unread_count_include_followed_tags(deployment):
    (a, b), tag = await deployment.create_accounts("a b"), generate_username("tag")
    await a.follow_tag(tag)
    token = (await a.get_home_page()).refresh_token
    post = await b.create_post(f"#{tag}")

    assert (await a.get_refreshed_ids(token))[0] == [post.id]
    assert (await deployment.call(feed_pb2.GetUnreadCountRequest(viewer_id=a.id))).count == 1


async def test_hiding_reposts_of_an_account_keeps_its_posts_and_other_reposts(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await a.follow(b, c)
    reposted_by_both, only_by_b, own_post = await d.create_post(), await d.create_post(), await b.create_post()
    for reposter, post in ((c, reposted_by_both), (b, reposted_by_both), (b, only_by_b)):
        await reposter.repost(post)
    await deployment.settle()
    assert await a.get_home_ids() == [only_by_b.id, reposted_by_both.id, own_post.id]

    assert (await a.hide_reposts(b)).hiding_reposts

    assert [(item.post.id, item.reposted_by.user_id) for item in await a.get_home_items()] == [
        (reposted_by_both.id, c.id),
        (own_post.id, 0),
    ]
    assert (await a.explain_post(only_by_b)).exclusion == feed_pb2.EXCLUSION_REPOSTS_HIDDEN
    assert await deployment.fetch_all(controls.ListRepostsHiddenRequest(user_id=a.id), "user_ids") == [b.id]
    assert await a.get_user_feed_ids(b) == [only_by_b.id, reposted_by_both.id, own_post.id]
    await a.hide_reposts(b, hidden=False)
    assert only_by_b.id in await a.get_home_ids()


@pytest.mark.parametrize(
    ("keyword", "hidden", "visible"),
    [
        ("cat", ["Cat!", "a #ＣＡＴ", "我的cat很好"], ["category", "bobcat"]),
        ("剧透", ["有剧透内容", "剧透"], ["剧，透", "透剧"]),
        ("season  finale", ["The season finale."], ["finale season", "season"]),
        ("schön", ["SCHÖN"], ["schon"]),
        ("a.*b", ["a b"], ["axxb"]),
    ],
)
async def test_keyword_filter_matches_whole_words_and_chinese_substrings(deployment, keyword, hidden, visible):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    posts = {text: await b.create_post(text) for text in hidden + visible}
    await deployment.settle()
    await a.get_home_ids()

    await a.add_filter(keyword)

    assert await a.get_home_ids() == sort_newest_first(posts[text] for text in visible)
    assert (await a.explain_post(posts[hidden[0]])).exclusion == feed_pb2.EXCLUSION_KEYWORD


async def test_keyword_filter_applies_to_all_fields_reposts_and_quotes_except_own_posts(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b)
    await a.add_filter("spoiler")
    await b.create_post(title="Spoiler")
    await b.create_post(poll=Poll(options=["no", "spoiler"]))
    await b.create_post(media=[Media(type=MEDIA_TYPE_IMAGE, url=PHOTO.url, alt_text="a spoiler")])
    other_post, edited = await c.create_post("spoiler"), await b.create_post("harmless")
    await b.repost(other_post)
    quote, own_post = await b.create_quote(other_post), await a.create_post("my spoiler")
    await deployment.settle()
    assert await a.get_home_ids() == [own_post.id, quote.id, edited.id]

    await b.edit_post(edited, "a spoiler after all")

    assert await a.get_home_ids() == [own_post.id, quote.id]
    assert (await a.get_item(quote)).quote_unavailable
    assert await a.can_see(other_post)
    await deployment.call(controls.DeleteKeywordFilterRequest(user_id=a.id, keyword="SPOILER"))
    assert len(await a.get_home_ids()) == 7


async def test_keyword_filter_expires_and_setting_it_again_updates_its_expiry(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    post = await b.create_post("the result")
    await deployment.settle()
    list_request = controls.ListKeywordFiltersRequest(user_id=a.id, page_size=1)
    await a.add_filter("weather")
    await a.add_filter("Result")
    assert await a.get_home_ids() == []
    assert [entry.keyword for entry in await deployment.fetch_all(list_request, "filters")] == ["Result", "weather"]

    await a.add_filter("result", until=get_near_future_time())

    await wait_until(a.get_home_ids, lambda home: home == [post.id])
    assert [entry.keyword for entry in await deployment.fetch_all(list_request, "filters")] == ["weather"]


async def test_controls_enforce_limits_and_reject_invalid_input(deployment):
    a = await deployment.create_account()
    for number in range(100):
        await a.follow_tag(f"tag{number}")

    assert await get_outcome(a.follow_tag("TAG7")) == "OK"
    assert await get_outcome(a.follow_tag("another")) == "LIMIT_REACHED"
    assert await deployment.fetch_all(controls.ListFollowedTagsRequest(user_id=a.id), "tags") == [
        f"tag{number}" for number in reversed(range(100))
    ]
    for invalid_call in (a.follow_tag("#"), a.add_filter("?!"), a.add_filter("x" * 101)):
        assert await get_outcome(invalid_call) == "INVALID_FIELD"
    assert await get_outcome(a.hide_reposts(a)) == "INVALID_FIELD"
    unknown = controls.SetTagFollowRequest(user_id=NONEXISTENT_ID, tag="tag", following=True)
    assert await get_outcome(deployment.call(unknown)) == "ACCOUNT_NOT_FOUND"


async def test_list_feed_contains_current_members_and_applies_home_feed_exclusions(deployment):
    a, b, c, non_member = await deployment.create_accounts("a b c non_member")
    list_id = await a.create_list(b, c)
    first, non_member_post = await b.create_post(), await non_member.create_post()
    await b.create_post(visibility=VISIBILITY_FOLLOWERS)
    await c.create_reply(non_member_post)
    member_reply = await c.create_reply(first)
    await c.repost(non_member_post)
    assert await a.get_list_feed(list_id, page_size=1) == [non_member_post.id, member_reply.id, first.id]

    await a.hide_reposts(c)
    await a.set_member(list_id, b, member=False)

    assert await a.get_list_feed(list_id) == []
    assert await a.get_list_feed(await a.create_list(name="empty")) == []
    assert await get_outcome(b.get_list_feed(list_id)) == "LIST_NOT_FOUND"


async def test_mentions_feed_contains_posts_currently_addressed_to_the_viewer(deployment):
    a, b, muted = await deployment.create_accounts("a b muted")
    own_post = await a.create_post(f"not for myself {a.at}")
    await a.mute(muted)
    await muted.create_post(a.at)
    mention, reply, edited = (
        await b.create_post(f"hello {a.at}"),
        await b.create_reply(own_post),
        await b.create_post(a.at),
    )
    received = await b.create_post(a.at, visibility=VISIBILITY_DIRECT)
    sent = await a.create_post(b.at, visibility=VISIBILITY_DIRECT)
    assert await a.get_mentions_feed(page_size=2) == sort_newest_first([mention, reply, edited, received, sent])

    await b.edit_post(edited, "nobody")
    await b.edit_post(mention, visibility=VISIBILITY_DIRECT)
    await b.delete_post(received)

    assert await a.get_mentions_feed() == [sent.id, reply.id, mention.id]
    assert await a.get_mentions_feed(direct_only=True) == [sent.id, mention.id]
    await a.block(b)
    assert await a.get_mentions_feed() == [sent.id]


async def test_pins_are_ordered_by_descending_pin_time_and_respect_visibility(deployment):
    a, b = await deployment.create_accounts("a b")
    posts = [await b.create_post() for _ in range(5)]
    restricted_post = await b.create_post(visibility=VISIBILITY_FOLLOWERS)
    for post in (posts[1], restricted_post, posts[0], posts[2], posts[3], posts[1]):
        await b.pin_post(post)
    assert await a.get_pinned_ids(b, page_size=1) == [posts[n].id for n in (3, 2, 0, 1)]
    assert await get_outcome(b.pin_post(posts[4])) == "LIMIT_REACHED"
    assert [await get_outcome(a.pin_post(post)) for post in (posts[0], restricted_post)] == [
        "NOT_AUTHOR",
        "POST_NOT_FOUND",
    ]

    await b.delete_post(posts[3])
    await b.pin_post(posts[2], pinned=False)
    await b.pin_post(posts[4])

    assert await b.get_pinned_ids(b) == [posts[4].id, posts[0].id, restricted_post.id, posts[1].id]
    await b.block(a)
    assert await a.get_pinned_ids(b) == []


async def test_user_feed_supports_exclude_replies_and_only_media(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    plain, photo, cleared = (
        await b.create_post(),
        await b.create_post(media=[PHOTO]),
        await b.create_post(media=[PHOTO]),
    )
    photo_reply, other_post = await b.create_reply(plain, media=[PHOTO]), await c.create_reply(plain, media=[PHOTO])
    await b.repost(other_post)
    await b.edit_post(cleared, clear=["media"])

    assert await a.get_user_feed_ids(b, exclude_replies=True, page_size=1) == [
        other_post.id,
        cleared.id,
        photo.id,
        plain.id,
    ]
    assert await a.get_user_feed_ids(b, only_media=True, page_size=1) == [photo_reply.id, photo.id]
    assert await a.get_user_feed_ids(b, only_media=True, exclude_replies=True) == [photo.id]
