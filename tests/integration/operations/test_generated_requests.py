"""Generates requests for every RPC from its descriptor, using edge values and the ids of existing entities."""

import asyncio
import itertools
import os
import random
from collections import Counter

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from feedmesh.core.errors import ServiceError
from feedmesh.rpc.catalog import get_grpc_services
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.operations_pb2 import ListParkedEventsRequest

SEED = os.environ.get("GENERATED_SEED", "1")
CALLS_PER_RPC = int(os.environ.get("GENERATED_CALLS", 25))

INT32 = [0, 1, -1, 2, 9, 64, 101, 100_001, 2**31 - 1, -(2**31)]
INT64 = [*INT32, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 253_402_300_799]
FLOATS = [0, -1, 0.5, 91, 1e38, float("inf"), float("-inf"), float("nan")]
TEXTS = [
    *("", " ", "\0", "a\r\nb", "'; --", "%s %(a)s {0} \\", "<b>", '"(', "*", "#", "@", "😀", "\u202e\u0301"),
    *("İßǆ", "数据库"),
    *("post.text", "https://example.com/a", "http://[", "a" * 129, "字" * 256, "ﷺ" * 100, "😀" * 200, "a " * 40_000),
]  # fmt: skip
NUMBERS = {
    Field.CPPTYPE_INT32: INT32,
    Field.CPPTYPE_INT64: INT64,
    Field.CPPTYPE_UINT32: [0, 1, 2**32 - 1],
    Field.CPPTYPE_UINT64: [0, 1, 2**63, 2**64 - 1],
    Field.CPPTYPE_FLOAT: FLOATS,
    Field.CPPTYPE_DOUBLE: FLOATS,
    Field.CPPTYPE_BOOL: [False, True],
}


class RequestGenerator:
    """Most fields get a typical value, so that a field with an edge value passes the other fields' validation."""

    def __init__(self, seed, users, posts, lists):
        self._rng = random.Random(seed)
        self._ids = {"list": lists, "post": posts, "entry": posts, "reply": posts, "quote": posts}
        self._users, self._posts = users, posts

    def generate_request(self, descriptor):
        self._edge_probability = self._rng.choice([0.1, 0.3, 0.8])
        self._length = self._rng.choice([1, 1, 2, 3])
        return self._fill_message(GetMessageClass(descriptor)(), depth=0)

    def _fill_message(self, message, depth):
        rng = self._rng
        for field in message.DESCRIPTOR.fields:
            use_edge_value = rng.random() < self._edge_probability
            if field.message_type and (depth > 3 or field.message_type.GetOptions().map_entry):
                continue
            if field.message_type and not use_edge_value and rng.random() < 0.6:
                continue
            target = getattr(message, field.name)
            if field.is_repeated:
                for _ in range(rng.choice([0, 1, 11]) if use_edge_value else self._length):
                    if field.message_type:
                        self._fill_message(target.add(), depth + 1)
                    else:
                        target.append(self._generate_value(field, rng.random() < self._edge_probability))
            elif field.message_type:
                self._fill_message(target, depth + 1).SetInParent()
            else:
                setattr(message, field.name, self._generate_value(field, use_edge_value))
        return message

    def _generate_value(self, field, use_edge_value):
        rng, name = self._rng, field.name
        if field.enum_type:
            return rng.choice(INT32 if use_edge_value else list(field.enum_type.values_by_number))
        if field.type == Field.TYPE_BYTES:
            return rng.randbytes(rng.choice([0, 1, 300]))
        if field.type == Field.TYPE_STRING:
            return rng.choice(TEXTS) if use_edge_value else self._generate_typical_text(name)
        if use_edge_value or field.type == Field.TYPE_BOOL:
            return rng.choice(NUMBERS[field.cpp_type])
        if name == "ids":
            return rng.choice(self._users + self._posts)
        if field.cpp_type == Field.CPPTYPE_INT64 and name.endswith(("id", "ids")):
            if field.containing_type.name == "CreatePostRequest" and name != "author_id" and rng.random() < 0.7:
                return 0
            return rng.choice(next((ids for word, ids in self._ids.items() if word in name), self._users))
        return 4_000_000_000 if name == "seconds" else rng.choice([0, 1, 5])

    def _generate_typical_text(self, name):
        if "url" in name:
            return "https://example.com/a"
        if name == "paths":
            return self._rng.choice(["display_name", "post"])
        return "" if "token" in name or "language" in name else f"word{self._rng.randrange(1000)}"


async def create_entities(deployment):
    accounts = await deployment.create_accounts("a b c d e f")
    posts, lists = [], []
    for account, other in itertools.pairwise(accounts):
        await account.follow(other)
        post = await other.create_post(f"hello {account.at} #news", poll={"options": ["yes", "no"]})
        posts += [post.id, (await account.create_reply(post)).id, await account.repost(post)]
        await account.like(post)
        lists.append(await account.create_list(other))
    return [account.id for account in accounts], posts, lists


@pytest.mark.parametrize("name", SERVICES)
async def test_no_request_returns_unknown_or_internal(scratch, name):
    entity_ids = await create_entities(scratch)
    errors, codes = {}, Counter()

    async def call_method(method):
        generator = RequestGenerator(f"{SEED} {method.full_name}", *entity_ids)
        for _ in range(CALLS_PER_RPC if method.input_type.fields else 1):
            request = generator.generate_request(method.input_type)
            try:
                await (
                    scratch.read_first_message(request)
                    if method.server_streaming
                    else scratch.call(request, service=name)
                )
                codes[StatusCode.OK] += 1
            except ServiceError as error:
                codes[error.code] += 1
                # No store is down, so an UNAVAILABLE from MySQL is a misclassified error caused by the request's
                # values.
                if error.code in (StatusCode.UNKNOWN, StatusCode.INTERNAL) or "MySQL (" in error.message:
                    errors[method.name] = f"{error.message}: {str(request)[:300]!r}"

    methods = [
        method for service in get_grpc_services(name) + get_grpc_services("operations") for method in service.methods
    ]
    await asyncio.gather(*map(call_method, methods))

    assert not errors, "\n".join(f"{rpc}: {description}" for rpc, description in errors.items())
    assert min(codes[StatusCode.OK], codes[StatusCode.INVALID_ARGUMENT]) > 0


async def test_accepted_requests_produce_no_dead_letters(scratch):
    await scratch.settle()

    for name in SERVICES:
        assert not (await scratch.call(ListParkedEventsRequest(), service=name)).events
