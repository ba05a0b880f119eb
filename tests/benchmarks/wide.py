"""Measures single-caller latency of every RPC, gateway route and command at 500 and 50,000 accounts."""

import asyncio
import json
import random
import re
import statistics
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, suppress
from functools import partial
from subprocess import DEVNULL, PIPE

import aiohttp
import pymysql
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message_factory import GetMessageClass

from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.gateway.routes import ROUTES
from feedmesh.rpc.catalog import get_grpc_services, is_internal
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.counter_pb2 import SetLikeRequest
from feedmesh.v1.post_pb2 import CreatePostRequest, RepostRequest
from tests.benchmarks import data
from tests.benchmarks.load import run_concurrently
from tests.benchmarks.meters import measure_call_ms
from tests.benchmarks.search import Vocabulary
from tests.benchmarks.tour import TOP_ACCOUNT_ID, generate_rpc_sequence
from tests.integration.gateway.http import create_jwt, get_jwt_secret

_METHODS = {m.name: m for name in SERVICES for s in get_grpc_services(name) for m in s.methods if not is_internal(m)}


class ApiCaller:
    def __init__(self, deployment, session):
        self._deployment = deployment
        self._session = session
        self._secret = get_jwt_secret(deployment.stack, "jwt")
        self.latencies = defaultdict(list)

    async def run_rpc_sequence(self, steps, over_http):
        result = None
        with suppress(StopIteration):
            while True:
                rpc, fields = steps.send(result)
                route = over_http and _find_route(rpc, fields)
                result = await (self._call_http(route, fields) if route else self._call_grpc(rpc, fields))

    async def _call_grpc(self, rpc, fields):
        request, start = ParseDict(fields, GetMessageClass(_METHODS[rpc].input_type)()), time.perf_counter()
        response = await (
            self._deployment.read_first_message if _METHODS[rpc].server_streaming else self._deployment.call
        )(request)
        self.latencies[rpc].append((time.perf_counter() - start) * 1000)
        return MessageToDict(response, preserving_proto_field_name=True)

    async def _call_http(self, route, fields):
        fields = fields[route.container_field] if route.container_field else fields
        fields = fields[0] if isinstance(fields, list) else fields
        headers = {"Authorization": f"Bearer {create_jwt(self._secret, fields[route.actor_field])}"}
        query = {
            name: _format_parameter(fields[field.name])
            for name, field in route.query_fields.items()
            if field.name in fields
        }
        body = {name: fields[name] for name in route.body_fields if name in fields} or None
        url, start = (
            f"http://{self._deployment.stack.settings.gateway_address}{route.path.format(**fields)}",
            time.perf_counter(),
        )
        async with self._session.request(route.http_method, url, params=query, json=body, headers=headers) as response:
            if route.is_streaming:
                result = json.loads((await response.content.readuntil(b"\n\n")).partition(b"data: ")[2])
            else:
                result = await response.json()
        self.latencies[route.pattern].append((time.perf_counter() - start) * 1000)
        assert result["success"], (route.pattern, result)
        return {route.data_field: result["data"], **result.get("meta", {})}


def _format_parameter(value):
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _find_route(rpc, fields):
    routes = [route for route in ROUTES if route.method.name == rpc and route.fixed_values.items() <= fields.items()]
    return max(routes, key=lambda route: len(route.fixed_values), default=None)


async def _import_dataset(deployment, rng, vocabulary, account_count):
    """Imports the data set, and returns the id of a post by TOP_ACCOUNT_ID with likes, reposts and replies."""
    count = 6 * account_count
    await data.load_profiles(deployment, range(1, account_count + 1))
    await data.load_follows(deployment, data.generate_graph(rng, account_count))
    authors = (TOP_ACCOUNT_ID if index % 100 == 0 else rng.randint(1, account_count) for index in range(count))
    await data.load_posts(deployment, map(vocabulary.generate_post, authors), count)
    popular_post_id = (await deployment.call(data.generate_plain_post(TOP_ACCOUNT_ID))).post.id
    liker_ids = range(2, account_count // 10)
    await run_concurrently(
        (SetLikeRequest(user_id=i, post_id=popular_post_id, liked=True) for i in liker_ids), deployment.call
    )
    await run_concurrently(
        (RepostRequest(user_id=i, post_id=popular_post_id) for i in liker_ids[::10]), deployment.call, callers=8
    )
    await run_concurrently(
        (CreatePostRequest(author_id=i, text="Agreed.", reply_to_id=popular_post_id) for i in liker_ids[::2]),
        deployment.call,
    )
    await deployment.mesh.settle(1800)
    print(f"  {account_count:,} accounts, {count:,} posts", flush=True)
    return popular_post_id


async def _run_command(deployment, *arguments):
    process = await asyncio.create_subprocess_exec(
        *FEEDMESH_COMMAND, *map(str, arguments), "--data", deployment.stack.data, stdout=DEVNULL, stderr=PIPE
    )
    _, stderr_output = await process.communicate()
    assert process.returncode == 0, stderr_output


@asynccontextmanager
async def _log_expensive_statements(deployment):
    """Prints the statements that examine at least 500 rows during the block, grouped by normalized SQL prefix."""
    query = deployment.record.query
    await query("SET GLOBAL log_output = 'TABLE', GLOBAL long_query_time = 0, GLOBAL min_examined_row_limit = 500")
    await query("SET GLOBAL slow_query_log = 1")
    # Global settings apply only to new connections, so idle connections are killed to force a reconnect.
    for (connection,) in await query("SELECT id FROM information_schema.processlist WHERE command = 'Sleep'"):
        with suppress(pymysql.MySQLError):
            await query(f"KILL {connection}")
    await deployment.wait_until_recovered()
    yield
    await query("SET GLOBAL slow_query_log = 0")
    examined = Counter()
    for rows, sql in await query("SELECT rows_examined, sql_text FROM mysql.slow_log"):
        normalized_sql = re.sub(r"(\d+,?)+", "N", sql)[:150]
        examined[normalized_sql] = max(rows, examined[normalized_sql])
    for normalized_sql, rows in examined.most_common():
        print(f"    up to {rows:,} rows examined: {normalized_sql}")


async def _time_commands(deployment, caller, account_id, popular_post_id):
    commands = [
        ("feed", account_id),
        ("explain", account_id, popular_post_id),
        ("status",),
        ("events", "list"),
        ("settle",),
        ("strategy",),
    ]
    for iteration in range(3):
        (follows := deployment.stack.data / "follows.csv").write_text(f"{account_id},{account_id - 1 - iteration}\n")
        export = "export", deployment.stack.data / f"export-{iteration}", "--account", account_id
        for arguments in (*commands, export, ("import", "follows", follows)):
            caller.latencies[f"feedmesh {arguments[0]}"].append(
                await measure_call_ms(partial(_run_command, deployment, *arguments))
            )


async def measure_interfaces(bench, account_count, title, measure_extra):
    """Times every interface on `account_count` accounts, then awaits `measure_extra(deployment, caller, rng)`."""
    rng = random.Random(account_count)
    vocabulary = Vocabulary(rng)
    async with bench.start_deployment() as deployment, aiohttp.ClientSession() as session:
        popular_post_id, caller = (
            await _import_dataset(deployment, rng, vocabulary, account_count),
            ApiCaller(deployment, session),
        )
        async with _log_expensive_statements(deployment):
            for iteration in range(2 * bench.scale_size(15)):
                user_id, other_id = rng.sample(range(account_count // 10, account_count), 2)
                await caller.run_rpc_sequence(
                    generate_rpc_sequence(user_id, other_id, popular_post_id, vocabulary.draw_words(1)),
                    over_http=iteration % 2,
                )
        await deployment.settle()
        await _time_commands(deployment, caller, user_id, popular_post_id)
        await measure_extra(deployment, caller, rng)
    for name, latencies in sorted(caller.latencies.items(), key=lambda item: -statistics.median(item[1])):
        bench.record_result(f"{name}: {title}", latencies, "ms")
    untimed = [name for name in (*_METHODS, *(route.pattern for route in ROUTES)) if name not in caller.latencies]
    print(f"  Not timed here: {', '.join(untimed)}")


async def run_scenario(bench):
    async def measure_rebuild(deployment, caller, _):
        for name in ("reconcile", "reindex"):
            caller.latencies[f"feedmesh {name}"].append(await measure_call_ms(partial(_run_command, deployment, name)))

    await measure_interfaces(bench, bench.scale_size(500, min_size=300), "small", measure_rebuild)
    await measure_interfaces(bench, bench.scale_size(50_000, min_size=400), "tenfold", measure_rebuild)
