"""EditPost and the revisions that it stores."""

import asyncio

import pytest

from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_FOLLOWERS, VISIBILITY_LISTED, Card, Location, Media
from tests.harness.deployment import generate_username
from tests.harness.errors import expect_error, get_outcome

OPTIONAL_FIELDS = {
    "location": Location(name="Here"),
    "attributes": {"old": "1"},
    "media": [Media(type=resources.MEDIA_TYPE_IMAGE, url="https://example.com/old.png")],
    "card": Card(url="https://example.com/", display_url="example.com"),
}


async def test_edit_updates_entities_and_keeps_feed_position(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    post, later = await b.create_post("#old https://example.com/old"), await b.create_post()

    edited = await b.edit_post(post, f"#new {a.at}")
    await deployment.settle()

    assert (edited.id, edited.created_at, edited.HasField("edited_at")) == (post.id, post.created_at, True)
    assert ([hashtag.tag for hashtag in edited.hashtags], len(edited.mentions), len(edited.links)) == (["new"], 1, 0)
    assert "old" not in edited.html
    assert [item.post for item in await a.get_home_items()] == [later, edited]


async def test_edit_preserves_omitted_fields(deployment):
    b = await deployment.create_account()
    fields = OPTIONAL_FIELDS | {
        "title": "Title",
        "type": "article",
        "channel": "sport",
        "language": "fr",
        "visibility": VISIBILITY_FOLLOWERS,
        "reply_policy": resources.REPLY_POLICY_NOBODY,
        "quote_policy": resources.QUOTE_POLICY_DENY,
        "poll": resources.Poll(options=["yes", "no"]),
    }

    edited = await b.edit_post(await b.create_post(**fields), "new text")

    assert {field: getattr(edited, field) for field in fields} == fields


async def test_edit_replaces_or_clears_optional_fields(deployment):
    b = await deployment.create_account()
    post = await b.create_post("kept", title="Title", **OPTIONAL_FIELDS)
    media = [Media(type=resources.MEDIA_TYPE_AUDIO, url="https://example.com/new.ogg")]

    replaced = await b.edit_post(post, attributes={"new": "2"}, media=media)
    cleared = await b.edit_post(post, title="", clear=list(OPTIONAL_FIELDS))

    assert (replaced.text, replaced.attributes, replaced.media) == ("kept", {"new": "2"}, media)
    assert {field.name for field, _ in cleared.ListFields()}.isdisjoint({"title", *OPTIONAL_FIELDS})


@pytest.mark.parametrize(
    "fields",
    [{"text": ""}, {"text": "a" * 501}, {"visibility": 99}, {"clear": ["poll"]}, {"card": Card(url="ftp://a.example")}],
    ids=lambda fields: next(iter(fields)),
)
async def test_invalid_edit_leaves_post_unchanged(deployment, fields):
    b = await deployment.create_account()
    post = await b.create_post()

    with expect_error("INVALID_FIELD", next(iter(fields))):
        await b.edit_post(post, title="New", **fields)

    assert ((await b.get_item(post)).post, await b.list_revisions(post)) == (post, [])


async def test_edit_cannot_remove_both_text_and_media(deployment):
    b = await deployment.create_account()
    post = await b.create_post("", media=OPTIONAL_FIELDS["media"])

    with expect_error("INVALID_FIELD"):
        await b.edit_post(post, clear=["media"])


async def test_edit_can_narrow_but_not_widen_visibility(deployment):
    b = await deployment.create_account()
    post = await b.create_post()
    visibilities = [resources.VISIBILITY_PUBLIC, VISIBILITY_FOLLOWERS, resources.VISIBILITY_MUTUALS, VISIBILITY_DIRECT]

    for index, visibility in enumerate(visibilities):
        assert (await b.edit_post(post, visibility=visibility)).visibility == visibility
        for wider in visibilities[:index]:
            with expect_error("INVALID_FIELD", "visibility"):
                await b.edit_post(post, visibility=wider)


async def test_edit_to_listed_visibility_is_allowed_only_from_public(deployment):
    a, b = await deployment.create_accounts("a b")
    empty, with_a = await b.create_list(name="empty"), await b.create_list(a)
    public, listed = await b.create_post(), await b.create_post(visibility=VISIBILITY_LISTED, list_id=empty)
    direct, followers = (
        await b.create_post(visibility=VISIBILITY_DIRECT),
        await b.create_post(visibility=VISIBILITY_FOLLOWERS),
    )

    results = [
        await get_outcome(b.edit_post(post, visibility=VISIBILITY_LISTED, list_id=with_a))
        for post in (public, listed, direct, followers)
    ]

    assert results == ["OK"] + ["INVALID_FIELD"] * 3
    assert await a.get_user_feed_ids(b) == [public.id]


async def test_revisions_are_listed_newest_first_and_exclude_current_version_and_unchanged_edits(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post("one")

    for text in ("two", "three", "four", "four"):
        await b.edit_post(post, text)

    assert [revision.text for revision in await a.list_revisions(post, page_size=2)] == ["three", "two", "one"]


async def test_revision_requires_access_to_both_revision_and_current_post(deployment):
    early, late, b = await deployment.create_accounts("early late b")
    post = await b.create_post(f"for {early.at}", visibility=VISIBILITY_DIRECT)
    await b.edit_post(post, f"for {early.at} and {late.at}")
    await b.edit_post(post, f"for {late.at}")

    assert len(await b.list_revisions(post)) == 2
    assert [revision.text for revision in await late.list_revisions(post)] == [f"for {early.at} and {late.at}"]
    assert await get_outcome(early.list_revisions(post)) == "POST_NOT_FOUND"


async def test_concurrent_edits_each_store_revision_up_to_edit_limit(deployment):
    b = await deployment.create_account()
    post = await b.create_post()

    results = await asyncio.gather(*(get_outcome(b.edit_post(post, f"edit {number}")) for number in range(102)))

    assert sorted(results) == ["LIMIT_REACHED"] * 2 + ["OK"] * 100
    assert len({revision.text for revision in await b.list_revisions(post, page_size=100)}) == 100


async def test_edit_does_not_bind_previous_mention_within_longer_word(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    post = await b.create_post(
        f"{a.at} @图书 hello", visibility="VISIBILITY_DIRECT", mentions=[{"user_id": c.id, "username": "图书"}]
    )

    await b.edit_post(post, f"hello again {a.at} @图书")
    assert [await a.can_see(post), await c.can_see(post)] == [True, True]

    await b.edit_post(post, f"mail{a.at}.com @图书馆 secret")
    assert [await a.can_see(post), await c.can_see(post)] == [False, False]


async def test_text_edit_repeats_language_detection(deployment):
    b = await deployment.create_account()
    post = await b.create_post("The ferry leaves the harbour at nine tonight.")

    edited = await b.edit_post(post, "渡轮今天晚上九点从港口出发。")

    assert (post.language, edited.language) == ("en", "zh")


async def test_edit_binds_only_added_mentions(deployment):
    author, added = await deployment.create_accounts("author added")
    unclaimed_name = generate_username("unclaimed")
    post = await author.create_post(f"@{unclaimed_name} helo", visibility=VISIBILITY_DIRECT)
    newcomer = await deployment.create_account(username=unclaimed_name)

    await author.edit_post(post, f"hello @{unclaimed_name.upper()} and {added.at}")
    assert [await newcomer.can_see(post), await added.can_see(post)] == [False, True]

    await author.edit_post(post, mentions=[{"user_id": newcomer.id}])
    assert await newcomer.can_see(post)


@pytest.mark.parametrize("suffix", ["-小明", "小明", ".lee", "-jones", "·明"])
async def test_ambiguous_mention_grants_no_access_to_restricted_post(deployment, suffix):
    author, prefix_owner = await deployment.create_accounts("author sun")
    private_author = await deployment.create_account(private=True)
    text = f"hello {prefix_owner.at}{suffix}"
    narrowed = await author.create_post(text)
    await author.edit_post(narrowed, visibility=VISIBILITY_DIRECT)
    edited = await author.create_post(f"hello {prefix_owner.at}.", visibility=VISIBILITY_DIRECT)
    assert await prefix_owner.can_see(edited)
    await author.edit_post(edited, text)
    explicit = await author.create_post(text, visibility=VISIBILITY_DIRECT, mentions=[{"user_id": prefix_owner.id}])
    await author.edit_post(explicit, f"{text} again")

    posts = [
        await author.create_post(text, visibility=VISIBILITY_DIRECT),
        await private_author.create_post(text),
        narrowed,
        edited,
    ]

    assert [await prefix_owner.can_see(post) for post in (*posts, explicit)] == [False, False, False, False, True]


async def test_narrowing_is_allowed_at_the_edit_limit_and_while_suspended(deployment):
    author, follower = await deployment.create_accounts("author follower")
    await follower.follow(author)
    post = await author.create_post()
    await asyncio.gather(*(author.edit_post(post, f"edit {number}") for number in range(100)))

    await author.edit_post(post, visibility=VISIBILITY_FOLLOWERS, reply_policy=resources.REPLY_POLICY_NOBODY)
    assert [await deployment.anonymous.can_see(post), await follower.can_see(post)] == [False, True]
    assert await get_outcome(author.edit_post(post, "more", visibility=VISIBILITY_DIRECT)) == "LIMIT_REACHED"
    assert await get_outcome(author.edit_post(post, reply_policy=resources.REPLY_POLICY_EVERYONE)) == "LIMIT_REACHED"

    await author.suspend_account()
    await author.edit_post(post, visibility=VISIBILITY_DIRECT)
    await author.reinstate_account()
    assert not await follower.can_see(post)


@pytest.mark.parametrize("fields", [{"text": "Coffee?"}, {"title": "Worst drink"}, {"media": OPTIONAL_FIELDS["media"]}])
async def test_poll_question_is_immutable_after_first_vote(deployment, fields):
    author, voter = await deployment.create_accounts("author voter")
    post = await author.create_post("Tae?", poll=resources.Poll(options=["yes", "no"]))
    await author.edit_post(post, "Tea?")
    await voter.set_vote(post, 0)

    with expect_error("POLL_HAS_VOTES"):
        await author.edit_post(post, **fields)

    assert (await author.edit_post(post, "Tea?", visibility=VISIBILITY_FOLLOWERS)).visibility == VISIBILITY_FOLLOWERS


async def test_poll_can_be_narrowed_while_counter_service_is_unavailable(deployment):
    author = await deployment.create_account()
    post = await author.create_post("Tea?", poll=resources.Poll(options=["yes", "no"]))

    async with deployment.freeze_processes("counter"):
        edited = await author.edit_post(post, "Tea?", visibility=VISIBILITY_DIRECT)

    assert edited.visibility == VISIBILITY_DIRECT


async def test_narrowing_keeps_language_and_card_that_composer_would_now_change(deployment):
    author = await deployment.create_account()
    post = await author.create_post("The ferry leaves the harbour at nine tonight.", card=OPTIONAL_FIELDS["card"])
    await deployment.settle()
    ((record,),) = await deployment.record.query("SELECT record FROM post_posts WHERE id = %s", post.id)
    stored = StoredPost.FromString(record)
    stored.post.language = ""
    stored.post.links.add(url=post.card.url)
    await deployment.record.query(
        "UPDATE post_posts SET record = %s WHERE id = %s", stored.SerializeToString(), post.id
    )
    await author.suspend_account()

    edited = await author.edit_post(post, visibility=VISIBILITY_DIRECT)

    assert (edited.visibility, edited.language, edited.card) == (VISIBILITY_DIRECT, "", post.card)


async def test_ambiguous_mention_is_not_bound_in_inheriting_reply(deployment):
    author, replier, prefix_owner = await deployment.create_accounts("author replier sun")
    await asyncio.gather(replier.follow(author), prefix_owner.follow(author))
    parent = await author.create_post(visibility=VISIBILITY_FOLLOWERS)
    reply = await replier.create_reply(parent, f"hello {prefix_owner.at}-小明")

    await replier.edit_post(reply, visibility=VISIBILITY_DIRECT)

    assert (list(reply.mentions), await prefix_owner.can_see(reply)) == ([], False)


async def test_ambiguous_mention_grants_no_access_after_author_becomes_private(deployment):
    author, prefix_owner = await deployment.create_accounts("author sun")
    text = f"hello {prefix_owner.at}-小明"
    implicit = await author.create_post(text)
    explicit = await author.create_post(text, mentions=[{"user_id": prefix_owner.id}])
    await author.edit_post(explicit, f"{text} again")

    await author.update_profile(private=True)

    assert [await prefix_owner.can_see(post) for post in (implicit, explicit)] == [False, True]
