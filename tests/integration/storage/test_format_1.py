"""A database that commit cd8b530 wrote is migrated and read back completely. format_1/generate.py has the writes."""

from datetime import UTC, datetime
from hashlib import blake2b

from google.protobuf.json_format import MessageToDict

from feedmesh.v1 import (
    discovery_pb2,
    fanout_pb2,
    feed_pb2,
    operations_pb2,
    post_pb2,
    post_transfer_pb2,
    profile_pb2,
    profile_transfer_pb2,
    relation_controls_pb2,
    relation_pb2,
    relation_transfer_pb2,
)
from feedmesh.v1.resources_pb2 import Counters, Profile
from tests.harness import discovery
from tests.harness.account import get_post_ids
from tests.harness.errors import expect_error
from tests.harness.notifications import get_unread_count, list_groups, summarize_group
from tests.harness.waiting import wait_until
from tests.integration.storage.conftest import FIXTURE_DIRECTORY
from tests.integration.storage.extra_posts import AMBIGUOUS_MENTION, CONVERSATIONS, IMPORTED_REPLY

FUTURE_TIME = "2061-01-01T00:00:00Z"
IMPORT_TIME_US = int(datetime(2020, 1, 1, tzinfo=UTC).timestamp()) * 10**6


def convert_to_dict(message):
    return MessageToDict(message, preserving_proto_field_name=True)


def get_names(namespace, ids):
    """Maps `ids` to their names in `users` or `posts`."""
    names = {getattr(value, "id", value): name for name, value in vars(namespace).items()}
    return [names[id_] for id_ in ids]


async def import_row(deployment, request_type, kind, **row):
    row = {"created_us": IMPORT_TIME_US, "changed_us": IMPORT_TIME_US} | row
    return (await deployment.call(request_type(batch={"kind": f"ROW_KIND_{kind}", "rows": [row]}))).outcome


async def test_profile_fields_and_lookup_keys_are_preserved(upgraded_deployment, users):
    request = profile_pb2.BatchGetProfilesRequest(
        user_ids=[1006, 1008, users.deleted.id],
        usernames=["AUTHOR", "deleted"],
        external_ids=["mirror-1", "import-1", "deleted@example.com"],
    )
    assert list((await upgraded_deployment.call(request)).profiles) == [
        Profile(user_id=1006, username="private", private=True, version=1),
        Profile(user_id=1008, username="suspended", suspended=True, version=4),
        Profile(
            user_id=users.author.id,
            username="author",
            display_name="İpek Yılmaz",
            avatar_url="https://example.com/avatar.png",
            external_id="author@example.com",
            bio="Writes about 東京.",
            version=1,
        ),
        Profile(user_id=users.mirrored.id, username="mirrored", external_id="mirror-1", version=1),
        Profile(user_id=2001, username="imported", external_id="import-1", version=1),
    ]
    stale_row = {"profile": {"username": "stale", "external_id": "mirror-1"}, "source_version": 6}
    response = await upgraded_deployment.call(profile_pb2.UpsertProfilesRequest(profiles=[stale_row]))
    assert response.profiles[0].username == "mirrored"


async def test_deleted_account_cannot_be_recreated(upgraded_deployment, users):
    with expect_error("ACCOUNT_EXISTS"):
        await upgraded_deployment.call(profile_pb2.CreateProfileRequest(user_id=users.deleted.id))
    request = profile_transfer_pb2.FindAccountsRequest(external_ids=["deleted@example.com"], create=True)
    assert (await upgraded_deployment.call(request)).user_ids == [0]


async def test_moderation_records_are_preserved(upgraded_deployment, users, posts):
    account_log = await upgraded_deployment.call(profile_pb2.ListAccountModerationRequest(user_id=users.suspended.id))
    post_log = await upgraded_deployment.call(post_pb2.ListPostModerationRequest(post_id=posts.taken_down_reply))
    assert [(record.hidden, record.actor, record.reason) for record in (*account_log.records, *post_log.records)] == [
        (True, "moderator", "more spam"),
        (False, "moderator", "appeal"),
        (True, "moderator", "spam"),
        (True, "moderator", "abuse"),
    ]
    assert (await users.follower.get_item(posts.taken_down_reply)).post.taken_down


async def test_relations_and_lists_are_preserved(upgraded_deployment, users, lists):
    async def list_names(request_type, user, **fields):
        return get_names(
            users, await upgraded_deployment.fetch_all(request_type(user_id=user.id, **fields), "user_ids")
        )

    assert await list_names(relation_pb2.ListFollowersRequest, users.author) == ["mutual", "follower"]
    assert await list_names(relation_pb2.ListFollowingRequest, users.follower) == ["private", "author"]
    assert await list_names(relation_pb2.ListFollowingRequest, users.imported) == ["writer"]
    assert await list_names(relation_pb2.ListFollowRequestsRequest, users.private) == ["stranger"]
    assert await list_names(relation_pb2.ListBlockedRequest, users.author) == ["blocked"]
    assert await list_names(relation_pb2.ListMutedRequest, users.stranger) == ["mirrored", "writer"]
    assert await list_names(relation_controls_pb2.ListRepostsHiddenRequest, users.stranger) == ["mutual"]
    assert await list_names(relation_pb2.ListListMembersRequest, users.author, list_id=lists.friends) == ["listed"]
    assert convert_to_dict(await users.stranger.get_relationship(users.mirrored))["mute_expires_at"] == FUTURE_TIME
    (account_list,) = await upgraded_deployment.fetch_all(
        relation_pb2.ListListsRequest(user_id=users.author.id), "lists"
    )
    assert (account_list.id, account_list.name) == (lists.friends, "Arkadaşlar")
    counts = (await users.stranger.get_profile_view(users.author)).counts
    assert (counts.followers, counts.following, counts.posts) == (2, 1, 3)


async def test_every_post_field_is_preserved(users, posts):
    post = convert_to_dict((await users.author.get_item(posts.rich)).post)
    assert post.pop("created_at").startswith("2027-01-08T")
    assert '<a href="https://example.com/a"' in post.pop("html")
    assert post == {
        "id": str(posts.rich),
        "author_id": str(users.author.id),
        "text": "Hello @mutual #news https://example.com/a",
        "visibility": "VISIBILITY_PUBLIC",
        "external_id": "post-1",
        "mentions": [{"user_id": "1002", "username": "mutual", "start": 6, "end": 13}],
        "hashtags": [{"tag": "news", "start": 14, "end": 19}],
        "links": [{"url": "https://example.com/a", "start": 20, "end": 41}],
        "reply_policy": "REPLY_POLICY_MENTIONED",
        "quote_policy": "QUOTE_POLICY_DENY",
        "title": "A title",
        "type": "article",
        "channel": "sport",
        "language": "en",
        "location": {"latitude": 38.5, "longitude": 27.25, "name": "İzmir"},
        "attributes": {"source": "web"},
        "media": [
            {
                "type": "MEDIA_TYPE_VIDEO",
                "url": "https://example.com/a.mp4",
                "alt_text": "A harbour",
                "width": 640,
                "height": 480,
                "duration_ms": "1500",
                "size_bytes": "9000",
                "variants": [
                    {"name": "small", "url": "https://example.com/s.mp4", "width": 64, "height": 48, "size_bytes": "90"}
                ],
            }
        ],
        "poll": {"options": ["Tea", "Coffee", "Water"], "multiple": True, "closes_at": FUTURE_TIME},
        "card": {
            "url": "https://example.com/a",
            "title": "A page",
            "description": "About it",
            "image_url": "https://example.com/a.png",
            "display_url": "example.com/a",
        },
        "expires_at": FUTURE_TIME,
    }
    # Current validation refuses this poll, but a stored one stays readable.
    assert (await users.author.get_item(posts.duplicate_options)).post.poll.options == ["Tea", "Tea"]


async def test_revisions_quotes_reposts_and_pins_are_preserved(upgraded_deployment, users, posts):
    reader = users.follower
    assert [post.text for post in await reader.list_revisions(posts.edited)] == ["second version", "first version"]
    assert (await reader.get_item(posts.quote)).quoted.post.text == "third version"
    assert await reader.list_reposters(posts.edited) == [users.mutual.id]
    assert await users.mutual.repost(posts.edited) == posts.repost
    assert get_names(posts, await reader.get_pinned_ids(users.author)) == ["rich", "edited"]
    assert get_names(posts, await reader.get_user_feed_ids(users.author, only_media=True)) == ["rich"]
    assert get_names(posts, await users.stranger.get_mentions_feed()) == ["direct"]


async def test_reactions_are_preserved(users, posts):
    item = await users.follower.get_item(posts.rich)
    assert item.counters == Counters(likes=2, bookmarks=1, views=3, voters=2, poll_votes=[1, 0, 2])
    assert (item.viewer.liked, item.viewer.bookmarked, item.viewer.voted_options) == (True, True, [0, 2])
    assert get_names(users, await users.author.list_likers(posts.rich)) == ["mutual", "follower"]
    assert await users.follower.list_liked_ids() == await users.follower.list_bookmark_ids() == [posts.rich]
    assert await users.stranger.list_liked_ids() == []


async def test_post_audiences_are_preserved(users, posts):
    names = ("rich", "followers", "mutuals", "listed", "direct", "private", "expired", "deleted_reply", "purged_reply")
    expected = {
        "author": ["rich", "followers", "mutuals", "listed", "direct"],
        "follower": ["rich", "followers", "private"],
        "mutual": ["rich", "followers", "mutuals"],
        "listed": ["rich", "listed"],
        "stranger": ["rich", "direct"],
        "blocked": [],
    }
    ids = [getattr(posts, name) for name in names]
    assert {
        name: get_names(posts, get_post_ids(await getattr(users, name).batch_get_items(*ids))) for name in expected
    } == expected


async def test_home_feed_includes_entry_with_pending_delivery(users, posts):
    entry_ids = [item.entry_id for item in await users.author.get_home_items()]
    assert get_names(posts, entry_ids) == [
        *("undelivered", "own_under_followers", "visible_reply", "root", "repost", "quote"),
        *("direct", "listed", "mutuals", "followers", "rich"),
    ]


async def test_read_marker_is_preserved(upgraded_deployment, users, posts):
    # The marker is at `cpp`. Of the five later posts, filters hide `adult` and `spoiler`.
    assert (await upgraded_deployment.call(feed_pb2.GetUnreadCountRequest(viewer_id=users.filter_reader.id))).count == 3


async def test_notifications_and_their_read_marker_are_preserved(upgraded_deployment, users, posts):
    follower, mutual = users.follower.id, users.mutual.id
    actual = {
        (kind, post_id): set(actors)
        for kind, post_id, actors in map(summarize_group, await list_groups(upgraded_deployment, users.author))
    }
    assert actual == {
        ("FOLLOW", 0): {follower, mutual},
        ("LIKE", posts.rich): {follower, mutual},
        ("LIKE", posts.edited): {users.listed.id},
        ("REPOST", posts.edited): {mutual},
        ("QUOTE", posts.quote): {mutual},
        ("REPLY", posts.visible_reply): {mutual},
        ("REPLY", posts.private_reply): {users.private.id},
        ("REPLY", posts.default_under_followers): {follower},
        ("REPLY", posts.public_under_followers): {follower},
        ("REPLY", posts.under_deleted_followers): {follower},
        ("REPLY", posts.under_purged_followers): {follower},
    }
    assert await get_unread_count(upgraded_deployment, users.author) == 1
    assert list(map(summarize_group, await list_groups(upgraded_deployment, users.stranger))) == [
        ("MENTION", posts.direct, [users.author.id])
    ]


async def test_followed_tags_and_filters_keep_original_spelling(upgraded_deployment, users):
    request = relation_controls_pb2.ListFollowedTagsRequest(user_id=users.tag_reader.id)
    assert await upgraded_deployment.fetch_all(request, "tags") == ["جميل", "İzmir"]
    request = relation_controls_pb2.ListKeywordFiltersRequest(user_id=users.filter_reader.id)
    assert list(map(convert_to_dict, await upgraded_deployment.fetch_all(request, "filters"))) == [
        {"keyword": "spoiler", "expires_at": FUTURE_TIME},
        *({"keyword": keyword} for keyword in ("شكراً", "İstanbul", "18+", "C++")),
    ]


async def test_search_index_is_rebuilt(upgraded_deployment, users, posts):
    assert await wait_until(lambda: discovery.search_posts(upgraded_deployment, "third version")) == [posts.edited]
    assert await wait_until(lambda: discovery.search_people(upgraded_deployment, "Yılmaz")) == [users.author.id]
    assert await discovery.get_tag_feed(upgraded_deployment, "news") == [posts.rich]


async def test_import_keys_and_request_ids_still_deduplicate(upgraded_deployment, users, posts):
    item = await users.stranger.get_item(posts.imported)
    assert (item.post.text, item.post.created_at.ToMicroseconds(), item.counters.likes) == (
        "an old post",
        IMPORT_TIME_US,
        1,
    )
    post = {"text": "an old post", "external_id": "old-1", "visibility": "VISIBILITY_PUBLIC"}
    outcome = await import_row(
        upgraded_deployment, post_transfer_pb2.ImportPostRowsRequest, "POSTS", user_id=2001, post=post
    )
    assert (outcome.imported, outcome.refusals) == (0, [])
    outcome = await import_row(
        upgraded_deployment,
        relation_transfer_pb2.ImportRelationRowsRequest,
        "FOLLOWS",
        user_id=2001,
        target_id=users.writer.id,
    )
    assert (outcome.imported, outcome.refusals) == (0, [])
    with expect_error("REQUEST_ID_REUSED"):
        await users.author.create_post("other content", request_id="request-1")


async def test_operator_state_is_preserved(upgraded_deployment, posts):
    assert (await upgraded_deployment.call(fanout_pb2.GetStrategyRequest())).strategy == "hybrid-active"
    (promotion,) = await upgraded_deployment.fetch_all(discovery_pb2.ListPromotionsRequest(), "promotions")
    assert (promotion.post_id, promotion.max_impressions, promotion.period_seconds) == (posts.edited, 5, 3600)
    assert convert_to_dict(promotion)["ends_at"] == FUTURE_TIME
    parked_events = {
        service: [
            (event.consumer, event.size)
            for event in (
                await upgraded_deployment.call(operations_pb2.ListParkedEventsRequest(), service=service)
            ).events
        ]
        for service in ("counter", "fanout")
    }
    assert parked_events == {"counter": [("counter-counter", 3)], "fanout": []}


# The results of migrations, and of rules that changed after format 1.


async def test_stored_tags_are_in_the_current_normal_form(upgraded_deployment, users, posts):
    for tag in ("İzmir", "izmir", "IZMIR"):
        assert get_names(posts, await discovery.get_tag_feed(upgraded_deployment, tag)) == [
            "lowercase_tag",
            "turkish_tag",
        ]
    for tag in ("جميل", "جمـــيل"):
        assert get_names(posts, await discovery.get_tag_feed(upgraded_deployment, tag)) == [
            "plain_arabic_tag",
            "stretched_tag",
        ]
    home = get_names(posts, await users.tag_reader.get_home_ids())
    assert home == ["plain_arabic_tag", "stretched_tag", "lowercase_tag", "turkish_tag"]


async def test_followed_tags_with_one_normal_form_are_merged(upgraded_deployment, users):
    request = relation_controls_pb2.ListFollowedTagsRequest(user_id=users.writer.id)
    assert await upgraded_deployment.fetch_all(request, "tags") in (["İzmir"], ["izmir"])
    await users.writer.follow_tag("IZMIR", following=False)
    assert await upgraded_deployment.fetch_all(request, "tags") == []


async def test_stored_filters_are_in_the_current_normal_form(upgraded_deployment, users, posts):
    reader = users.filter_reader
    assert get_names(posts, await reader.get_home_ids()) == [
        *("weather", "date", "vitamin", "japanese_tags"),
        *("plain_arabic_tag", "stretched_tag", "lowercase_tag", "turkish_tag"),
    ]
    # Setting a stored filter again adds no row.
    request = relation_controls_pb2.ListKeywordFiltersRequest(user_id=reader.id)
    for keyword in ("C++", "18+", "İstanbul", "شكراً"):
        await reader.add_filter(keyword)
    assert len(await upgraded_deployment.fetch_all(request, "filters")) == 5


async def test_deleted_replies_with_visible_descendants_are_placeholders(users, posts):
    replies = (await users.stranger.get_thread(posts.root)).replies
    assert [(*get_names(posts, [item.entry_id]), item.unavailable) for item in replies] == [
        ("visible_reply", False),
        ("deleted_reply", True),
        ("purged_reply", True),
        ("erased_reply", True),
    ]
    for name in ("deleted_reply", "purged_reply", "erased_reply"):
        thread = await users.stranger.get_thread(getattr(posts, name))
        assert (thread.item.unavailable, get_names(posts, get_post_ids(thread.replies))) == (True, [f"under_{name}"])


async def test_stored_replies_are_no_wider_than_their_ancestors(upgraded_deployment, users, posts):
    names = ["default_under_followers", "public_under_followers", "under_private"]
    names += ["under_deleted_followers", "under_purged_followers", "under_erased_followers"]
    expected = {
        "follower": names,
        "author": [*names[:2], "under_deleted_followers", "under_purged_followers"],
        "mutual": ["public_under_followers", "under_deleted_followers", "under_purged_followers"],
        "private": ["under_private"],
        # This account follows the replies' author, but not the parents' authors.
        "listed": [],
        "stranger": [],
    }
    ids = [getattr(posts, name) for name in names]
    assert {
        name: get_names(posts, get_post_ids(await getattr(users, name).batch_get_items(*ids))) for name in expected
    } == expected
    await wait_until(lambda: discovery.search_posts(upgraded_deployment, "third version"))
    assert (
        await discovery.search_posts(upgraded_deployment, "confidential")
        == await discovery.get_tag_feed(upgraded_deployment, "internal")
        == []
    )


async def test_stored_counters_are_recomputed(users, posts):
    async def get_counters():
        root, followers, edited = await users.author.batch_get_items(posts.root, posts.followers, posts.edited)
        return root.counters.replies, followers.counters.replies, edited.counters.quotes, edited.counters.reposts

    # Format 1 stored (4, 1, 2, 1): it counted every undeleted PUBLIC reply and quote.
    await wait_until(get_counters, lambda counters: counters == (1, 2, 1, 1))


async def test_deleted_external_id_is_not_stored_as_an_unkeyed_hash(upgraded_deployment):
    unkeyed_hash = int.from_bytes(blake2b(b"deleted@example.com", digest_size=8).digest()) >> 1
    assert str(unkeyed_hash) in (FIXTURE_DIRECTORY / "database.sql").read_text()
    assert await upgraded_deployment.record.find_tables_containing(str(unkeyed_hash)) == []


async def test_stored_follow_request_to_a_public_account_is_accepted(users):
    assert get_names(users, await wait_until(users.formerly_private.list_followers)) == ["stranger"]


async def test_reply_below_post_imported_as_deleted_stays_public(upgraded_deployment):
    assert await upgraded_deployment.anonymous.can_see(IMPORTED_REPLY.post)
    assert await wait_until(lambda: discovery.search_posts(upgraded_deployment, "imported deletion")) == [
        IMPORTED_REPLY.post.id
    ]


async def test_conversation_below_purged_direct_or_listed_post_stays_visible_to_participants(users):
    for _, _, last_reply in CONVERSATIONS:
        assert await users.stranger.can_see(last_reply.post)
        assert not await users.follower.can_see(last_reply.post)


async def test_stored_ambiguous_mention_grants_no_access(users):
    assert [await user.can_see(AMBIGUOUS_MENTION.post) for user in (users.listed, users.stranger)] == [True, False]
