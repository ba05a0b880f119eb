"""Generates database.sql and ids.json, the fixture of storage format 1, through the API of commit cd8b530.

This script imports the product and the test harness of that commit, not of the working tree. With RELEASE as a
checkout of it in which `make install` has run:

    PYTHONPATH=$RELEASE $RELEASE/.venv/bin/python tests/integration/storage/format_1/generate.py

Every imported name is therefore a name of that commit, and must not follow renames in the working tree.
"""

import asyncio
import json
import os
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import nats

from feedmesh.dev.stack import Stack
from feedmesh.events.bus import event_subject as get_event_subject
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import (
    counter_pb2,
    counter_transfer_pb2,
    discovery_pb2,
    fanout_pb2,
    feed_pb2,
    notification_pb2,
    post_pb2,
    post_transfer_pb2,
    profile_pb2,
    profile_transfer_pb2,
    relation_transfer_pb2,
)
from tests.harness.account import Account
from tests.harness.site import DEFAULT as DEFAULT_ENV
from tests.harness.site import Site as Deployment
from tests.harness.waiting import eventually as wait_until
from tests.harness.waiting import passed as wait_until_after
from tests.harness.waiting import soon as get_near_future_time

OUTPUT_DIRECTORY = Path(__file__).parent
# Every expiry and purge that must not happen during a test is later than 2060.
FUTURE_TIME = datetime(2061, 1, 1, tzinfo=UTC)
IMPORT_TIME_US = int(datetime(2020, 1, 1, tzinfo=UTC).timestamp()) * 10**6
ENVIRONMENT = DEFAULT_ENV | {
    "FEEDMESH_PURGE_AFTER_SECONDS": str(40 * 365 * 86_400),
    "FEEDMESH_CELEBRITY_FOLLOWERS": "2",
    "FEEDMESH_OPTIONAL_BUDGET_MS": "20000",
}
# Accounts that are created with the ids 1001, 1002 and so on.
NUMBERED_ACCOUNTS = (
    *("follower", "mutual", "listed", "stranger", "blocked", "private", "formerly_private", "suspended"),
    *("writer", "tag_reader", "filter_reader"),
)
TEXT_POSTS = {
    "turkish_tag": "Deniz #İzmir",
    "lowercase_tag": "Kordon #izmir",
    "stretched_tag": "صباح #جمـــيل",
    "plain_arabic_tag": "مساء #جميل",
    "japanese_tags": "#東京・#大阪",
    "turkish_word": "istanbul trafik",
    "arabic_word": "شكرا لكم",
    "cpp": "C++ templates",
    "vitamin": "vitamin C",
    "adult": "18+ only",
    "date": "May 18",
    "spoiler": "a spoiler",
    "weather": "fine weather",
}
FOLLOWERS = {"visibility": "VISIBILITY_FOLLOWERS"}
PUBLIC = {"visibility": "VISIBILITY_PUBLIC"}


async def create_accounts(deployment, users):
    async def create_account(name, **fields):
        response = await deployment.call(profile_pb2.CreateProfileRequest(username=name, **fields))
        setattr(users, name, Account(deployment, response.profile))

    await create_account(
        "author",
        display_name="İpek Yılmaz",
        avatar_url="https://example.com/avatar.png",
        external_id="author@example.com",
        bio="Writes about 東京.",
    )
    await create_account("deleted", external_id="deleted@example.com")
    for user_id, name in enumerate(NUMBERED_ACCOUNTS, 1001):
        await create_account(name, user_id=user_id, private=name.endswith("private"))
    mirrored = {"profile": {"username": "mirrored", "external_id": "mirror-1"}, "source_version": 7}
    users.mirrored = Account(
        deployment, (await deployment.call(profile_pb2.UpsertProfilesRequest(profiles=[mirrored]))).profiles[0]
    )


async def create_relations(users, lists):
    await users.follower.follow(users.author, users.private, users.deleted)
    await users.private.accept(users.follower)
    await users.mutual.follow(users.author)
    await users.author.follow(users.mutual)
    await users.stranger.follow(users.private, users.formerly_private)
    await users.formerly_private.update(private=False)
    await users.listed.follow(users.follower)
    await users.author.block(users.blocked)
    await users.stranger.mute(users.writer)
    await users.stranger.mute(users.mirrored, FUTURE_TIME)
    await users.stranger.hide_reposts(users.mutual)
    lists.friends = await users.author.make_list(users.listed, name="Arkadaşlar")

    for tag in ("#İzmir", "جميل"):
        await users.tag_reader.follow_tag(tag)
    # These two rows have one normal form in later formats.
    for tag in ("İzmir", "izmir"):
        await users.writer.follow_tag(tag)
    await users.filter_reader.follow(users.writer)
    for keyword in ("C++", "18+", "İstanbul", "شكراً"):
        await users.filter_reader.add_filter(keyword)
    await users.filter_reader.add_filter("spoiler", FUTURE_TIME)
    await users.filter_reader.add_filter("weather", expiry := get_near_future_time())
    await wait_until_after(expiry)


async def create_posts(deployment, users, posts, lists):
    author = users.author
    posts.rich = await author.post(
        "Hello @mutual #news https://example.com/a",
        request_id="request-1",
        external_id="post-1",
        title="A title",
        type="article",
        channel="sport",
        language="en",
        reply_policy="REPLY_POLICY_MENTIONED",
        quote_policy="QUOTE_POLICY_DENY",
        location={"latitude": 38.5, "longitude": 27.25, "name": "İzmir"},
        attributes={"source": "web"},
        media=[
            {
                "type": "MEDIA_TYPE_VIDEO",
                "url": "https://example.com/a.mp4",
                "alt_text": "A harbour",
                "width": 640,
                "height": 480,
                "duration_ms": 1500,
                "size_bytes": 9000,
                "variants": [
                    {"name": "small", "url": "https://example.com/s.mp4", "width": 64, "height": 48, "size_bytes": 90}
                ],
            }
        ],
        poll={"options": ["Tea", "Coffee", "Water"], "multiple": True, "closes_at": FUTURE_TIME},
        card={
            "url": "https://example.com/a",
            "title": "A page",
            "description": "About it",
            "image_url": "https://example.com/a.png",
        },
        expires_at=FUTURE_TIME,
    )
    posts.followers = await author.post("for followers", **FOLLOWERS)
    posts.mutuals = await author.post("for mutuals", visibility="VISIBILITY_MUTUALS")
    posts.listed = await author.post("for a list", visibility="VISIBILITY_LISTED", list_id=lists.friends)
    posts.direct = await author.post("for @stranger", visibility="VISIBILITY_DIRECT")
    posts.edited = await author.post("first version")
    await author.edit(posts.edited, "second version")
    await author.edit(posts.edited, "third version")
    posts.quote = await users.mutual.quote(posts.edited)
    posts.suspended_quote = await users.suspended.quote(posts.edited)
    posts.repost = await users.mutual.repost(posts.edited)
    posts.private = await users.private.post("from a private account")
    for name, text in TEXT_POSTS.items():
        setattr(posts, name, await users.writer.post(text))
    posts.duplicate_options = await users.mirrored.post("a poll", poll={"options": ["Tea", "Tea"]})
    posts.expired = await users.mirrored.post("expired", expires_at=(expiry := get_near_future_time()))
    await wait_until_after(expiry)

    await author.pin(posts.edited)
    await author.pin(posts.rich)
    for user in (users.follower, users.mutual, users.deleted):
        await user.like(posts.rich)
    await users.stranger.like(posts.rich)
    await users.stranger.like(posts.rich, False)
    await users.follower.bookmark(posts.rich)
    await users.follower.vote(posts.rich, 0, 2)
    await users.mutual.vote(posts.rich, 2)
    await deployment.call(counter_pb2.RecordViewsRequest(views=[{"post_id": posts.rich.id}] * 3, request_id="views-1"))


async def create_threads(deployment, users, posts):
    author, follower, mutual = users.author, users.follower, users.mutual
    posts.root = await author.post("a thread")
    posts.visible_reply = await mutual.reply(posts.root)
    for name, user in (("deleted", follower), ("purged", follower), ("erased", users.deleted)):
        setattr(posts, f"{name}_reply", parent := await user.reply(posts.root))
        setattr(posts, f"under_{name}_reply", await mutual.reply(parent))
    posts.deleted_leaf = await follower.reply(posts.root)
    posts.taken_down_reply = await follower.reply(posts.root)
    posts.suspended_reply = await users.suspended.reply(posts.root)
    posts.private_reply = await users.private.reply(posts.root)

    posts.default_under_followers = await follower.reply(posts.followers)
    posts.public_under_followers = await follower.reply(posts.followers, "confidential #internal", **PUBLIC)
    posts.own_under_followers = await author.reply(posts.followers)
    posts.under_private = await follower.reply(posts.private, "confidential #internal")
    for name, user in (("deleted", author), ("purged", author), ("erased", users.deleted)):
        setattr(posts, f"{name}_followers", parent := await user.post("for followers", **FOLLOWERS))
        setattr(posts, f"under_{name}_followers", await follower.reply(parent, "confidential", **PUBLIC))
    await deployment.settle()

    for post in (posts.deleted_reply, posts.deleted_leaf):
        await follower.delete(post)
    await author.delete(posts.deleted_followers)
    purging_deployment = Deployment(
        deployment.stack, deployment.mesh, ENVIRONMENT | {"FEEDMESH_PURGE_AFTER_SECONDS": "0"}
    )
    async with purging_deployment, purging_deployment.replica("post") as replica:
        await follower.on(replica).delete(posts.purged_reply)
        await author.on(replica).delete(posts.purged_followers)
    due_query = "SELECT id FROM post_posts WHERE due_ms <= UNIX_TIMESTAMP() * 1000 + 1000"
    await wait_until(lambda: deployment.record.query(due_query), lambda rows: not rows)


async def moderate_content(deployment, users, posts):
    await deployment.call(
        post_pb2.TakeDownPostRequest(post_id=posts.taken_down_reply.id, actor="moderator", reason="abuse")
    )
    await users.suspended.be_suspended(reason="spam")
    await users.suspended.be_reinstated(reason="appeal")
    await users.suspended.be_suspended(reason="more spam")
    await users.deleted.leave()


async def import_rows(deployment, users, posts):
    async def import_batch(request_type, kind, **row):
        row = {"user_id": 2001, "created_us": IMPORT_TIME_US, "changed_us": IMPORT_TIME_US} | row
        outcome = (await deployment.call(request_type(batch={"kind": f"ROW_KIND_{kind}", "rows": [row]}))).outcome
        assert outcome.imported == 1, f"{kind}: {outcome}"

    profile = {"username": "imported", "external_id": "import-1"}
    await import_batch(profile_transfer_pb2.ImportProfileRowsRequest, "PROFILES", profile=profile)
    users.imported = Account(
        deployment, (await deployment.call(profile_pb2.BatchGetProfilesRequest(user_ids=[2001]))).profiles[0]
    )
    post = {"text": "an old post", "external_id": "old-1"} | PUBLIC
    await import_batch(post_transfer_pb2.ImportPostRowsRequest, "POSTS", post=post)
    await import_batch(relation_transfer_pb2.ImportRelationRowsRequest, "FOLLOWS", target_id=users.writer.id)
    await import_batch(counter_transfer_pb2.ImportCounterRowsRequest, "LIKES", post_reference="old-1")
    (posts.imported,) = await users.imported.feed_of(users.imported)


async def create_reader_state(deployment, users, posts):
    await deployment.settle()
    await deployment.call(feed_pb2.MarkReadRequest(viewer_id=users.filter_reader.id, entry_id=posts.cpp.id))
    await deployment.call(
        notification_pb2.MarkNotificationsReadRequest(viewer_id=users.author.id, notification_id=2**63 - 1)
    )
    promotion = {"post_id": posts.edited.id, "ends_at": FUTURE_TIME, "max_impressions": 5, "period_seconds": 3600}
    await deployment.call(discovery_pb2.SetPromotionRequest(promotion=promotion))
    await deployment.call(
        discovery_pb2.ClaimImpressionsRequest(viewer_id=users.writer.id, post_ids=[posts.edited.id], count=1)
    )
    await deployment.call(fanout_pb2.SetStrategyRequest(strategy="hybrid-active"))
    await users.follower.home()
    await wait_until(lambda: deployment.record.query("SELECT 1 FROM fanout_subscriptions"))
    async with await nats.connect(deployment.stack.settings.nats_url) as client:
        await client.jetstream().publish(get_event_subject("counter", "live"), b"\xff\xff\xff")
    await deployment.settle()


async def create_recent_events(deployment, users, posts):
    """Leaves one event in each outbox, as retention would, so that replayed events cannot repair a bad migration."""
    for service in ("profile", "relation", "post", "counter"):
        await deployment.record.query(f"DELETE FROM {service}_outbox")
    await users.listed.update(bio="Updated.")
    await users.listed.follow(users.mutual)
    await users.listed.like(posts.edited)
    await deployment.settle()


async def dump_database(deployment):
    empty_tables = [
        table
        for (table,) in await deployment.record.query("SHOW TABLES")
        if "yoyo" not in table and not await deployment.record.query(f"SELECT 1 FROM {table} LIMIT 1")
    ]
    assert not empty_tables, f"tables without rows: {empty_tables}"
    url = urlsplit(str(deployment.stack.settings.mysql_url))
    command = [
        "mariadb-dump",
        "--no-defaults",
        f"--host={url.hostname}",
        f"--port={url.port}",
        f"--user={url.username}",
    ]
    # _yoyo_log records the local user and host names.
    command += ["--compact", "--hex-blob", "--single-transaction", "--ignore-table-data=feedmesh._yoyo_log", "feedmesh"]
    dump = subprocess.check_output(command, env=os.environ | {"MYSQL_PWD": url.password}, text=True)
    return "".join(line for line in dump.splitlines(keepends=True) if not line.startswith("/*"))


async def generate_fixture(stack):
    users, posts, lists = SimpleNamespace(), SimpleNamespace(), SimpleNamespace()
    async with Mesh(stack.settings) as mesh, Deployment(stack, mesh, ENVIRONMENT) as deployment:
        await create_accounts(deployment, users)
        await create_relations(users, lists)
        await create_posts(deployment, users, posts, lists)
        await create_threads(deployment, users, posts)
        await moderate_content(deployment, users, posts)
        await import_rows(deployment, users, posts)
        await create_reader_state(deployment, users, posts)
        await create_recent_events(deployment, users, posts)
        async with deployment.frozen("fanout"):
            posts.undelivered = await users.mutual.post("not delivered yet")
            (OUTPUT_DIRECTORY / "database.sql").write_text(await dump_database(deployment))
    ids = {
        group: {name: getattr(value, "id", value) for name, value in vars(namespace).items()}
        for group, namespace in (("users", users), ("posts", posts), ("lists", lists))
    }
    (OUTPUT_DIRECTORY / "ids.json").write_text(json.dumps(ids, indent=2) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_directory, Stack(Path(data_directory), ENVIRONMENT) as stack:
        asyncio.run(generate_fixture(stack))
