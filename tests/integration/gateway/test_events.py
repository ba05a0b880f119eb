"""The events' contract, and the example consumer."""

import asyncio
import itertools
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import nats

from feedmesh.v1 import events_pb2 as pb
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT
from tests.harness.deployment import generate_username
from tests.harness.waiting import wait_until

ROOT = Path(__file__).parents[3]
EXAMPLE = runpy.run_path(str(ROOT / "examples" / "consumer.py"))
# The fields of version 1. Fields may be added; any other change requires new NATS subjects.
V1_FIELDS = {
    pb.Event: "1 id:int64, 2 traceparent:string, 3 posts:PostChange*, 4 marks:MarkChange*, 5 edges:EdgeChange*,"
    " 6 user_ids:int64*, 7 view_batch_ids:int64*, 10 deleted_user_ids:int64*, 11 control_user_ids:int64*",
    pb.PostChange: "1 id:int64, 2 author_id:int64, 3 version:int64, 4 kind:PostChangeKind, 5 public:bool,"
    " 6 reply_to_id:int64, 7 quote_of_id:int64, 8 repost_of_id:int64, 9 newly_mentioned_ids:int64*,"
    " 10 untagged:bool, 11 counted:bool",
    pb.MarkChange: "1 post_id:int64, 2 user_id:int64, 3 kind:MarkKind, 4 set:bool",
    pb.EdgeChange: "1 user_id:int64, 2 target_id:int64, 3 followed:bool, 4 requested:bool, 5 removed_follower:bool",
}
V1_ENUM_VALUES = {pb.PostChangeKind: "CREATED UPDATED DELETED", pb.MarkKind: "LIKE BOOKMARK VOTE REPOST REPLY QUOTE"}


def format_field(field):
    type_descriptor = field.message_type or field.enum_type
    type_name = (
        type_descriptor.name
        if type_descriptor
        else {field.TYPE_INT64: "int64", field.TYPE_BOOL: "bool"}.get(field.type, "string")
    )
    return f"{field.number} {field.name}:{type_name}{'*' * field.is_repeated}"


def test_v1_event_schema_is_backward_compatible_and_documented():
    page = (ROOT / "docs/reference/events.md").read_text()
    for message, fields in V1_FIELDS.items():
        assert set(fields.split(", ")) <= set(map(format_field, message.DESCRIPTOR.fields))
        assert [field.name for field in message.DESCRIPTOR.fields if f"`{field.name}`" not in page] == []
    for enum, names in V1_ENUM_VALUES.items():
        assert [enum.Name(n + 1).rpartition("_")[2] for n in range(len(names.split()))] == names.split()


def test_example_consumer_is_idempotent_and_order_independent():
    def build_post_event(post_id, author_id, version, public):
        return pb.Event(posts=[pb.PostChange(id=post_id, author_id=author_id, version=version, public=public)])

    events = [
        build_post_event(10, 1, 1, True),
        build_post_event(10, 1, 2, False),
        build_post_event(20, 2, 1, True),
        pb.Event(deleted_user_ids=[2]),
    ]
    for order in itertools.permutations([*events, events[0]]):
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(EXAMPLE["SCHEMA"])
            for event in order:
                EXAMPLE["apply"](database, event)
            assert database.execute("SELECT id, public FROM posts").fetchall() == [(10, 0)]


async def test_example_consumer_applies_events_from_running_stack(deployment, tmp_path):
    author, deleted_author = await deployment.create_accounts("author deleted")
    public_post, restricted_post, deleted_post, _ = (
        await author.create_post(),
        await author.create_post(),
        await author.create_post(),
        await deleted_author.create_post(),
    )
    url, path, name = deployment.stack.settings.nats_url, tmp_path / "posts.sqlite", generate_username("example")

    def list_public_post_ids():
        with closing(sqlite3.connect(path)) as database:
            sql = "SELECT id FROM posts WHERE public AND author_id IN (?, ?)"
            return [post_id for (post_id,) in database.execute(sql, [author.id, deleted_author.id])]

    consumer_task = asyncio.create_task(EXAMPLE["consume_events"](url, path, name))
    try:
        await author.repost(public_post)
        await wait_until(list_public_post_ids, lambda post_ids: len(post_ids) == 4)
        await author.edit_post(restricted_post, visibility=VISIBILITY_DIRECT)
        await author.delete_post(deleted_post)
        await deleted_author.delete_account()
        await wait_until(list_public_post_ids, [public_post.id].__eq__)
    finally:
        consumer_task.cancel()
        await asyncio.wait([consumer_task])
    async with await nats.connect(url) as client:
        await client.jetstream().delete_consumer("FEEDMESH", name)
