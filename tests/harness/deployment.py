"""A test client for a running stack, with fault injection."""

import asyncio
import itertools
import secrets
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from feedmesh.rpc.mesh import Mesh
from feedmesh.storage import redis
from feedmesh.v1.fanout_pb2 import SetStrategyRequest
from feedmesh.v1.profile_pb2 import CreateProfileRequest, ImportProfilesRequest
from feedmesh.v1.relation_pb2 import ImportFollowsRequest
from feedmesh.v1.resources_pb2 import Profile
from tests.harness import faults
from tests.harness.account import Account
from tests.harness.database import DatabaseInspector
from tests.harness.proxy import FaultInjectionProxy
from tests.harness.replica import find_free_address, get_addresses, is_listening, run_replica
from tests.harness.waiting import TIMEOUT_SECONDS, retry_transient_errors

DEFAULT_ENV = {"FEEDMESH_POSTS_PER_MINUTE": "0"}
TINY_ENV = DEFAULT_ENV | {
    "FEEDMESH_INBOX_SIZE": "50",
    "FEEDMESH_RECENT_SIZE": "10",
    "FEEDMESH_CELEBRITY_FOLLOWERS": "5",
    "FEEDMESH_AGGREGATE_ABOVE": "3",
    "FEEDMESH_FANOUT_CHUNK": "10",
}
TUNED_ENV = {
    "FEEDMESH_POSTS_PER_MINUTE": "10",
    "FEEDMESH_MAX_GRAPHEMES": "100",
    "FEEDMESH_PURGE_AFTER_SECONDS": "1",
    "FEEDMESH_CELEBRITY_FOLLOWERS": "5",
    "FEEDMESH_ADMISSION": "mutual",
    "FEEDMESH_ADMITTED_AUTHORS": "6,7,8",
    "FEEDMESH_ACTIVE_SECONDS": "1",
    "FEEDMESH_UNFURL": "true",
    "FEEDMESH_UNFURL_NETWORKS": "127.0.0.1/32",
    "FEEDMESH_UNFURL_MAX_BYTES": "4096",
    "FEEDMESH_UNFURL_SECONDS": "1",
    "FEEDMESH_TRACE_SAMPLE": "0",
    "OTEL_BSP_SCHEDULE_DELAY": "100",
}
# No account, post or list has this id.
NONEXISTENT_ID = 999_999_999

_MAX_PAGES = 1000
_user_ids = itertools.count(NONEXISTENT_ID + 1)


def generate_user_id():
    return next(_user_ids)


def generate_username(name):
    return f"{name}_{secrets.token_hex(5)}"


class Deployment:
    def __init__(self, stack, mesh, env=DEFAULT_ENV):
        self.stack = stack
        self.env = env
        self.mesh = mesh
        self.record = DatabaseInspector(stack.settings.mysql_url)
        self.redis = redis.connect_redis(stack.settings.redis_url)
        self.anonymous = Account(self, Profile())

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        await self.redis.aclose()

    async def call(self, request, timeout=TIMEOUT_SECONDS, **options):
        return await self.mesh.call(request, timeout=timeout, **options)

    def stream(self, request):
        """Returns an async context manager that yields the response stream of `request` and closes it on exit."""
        return aclosing(self.mesh.stream(request, timeout=TIMEOUT_SECONDS))

    async def read_first_message(self, request):
        async with self.stream(request) as messages:
            return await anext(messages)

    async def settle(self):
        await self.mesh.settle()

    async def fetch_pages(self, request):
        """Returns the response for every page of `request`, starting at its `page_token`."""
        responses = [await self.call(request)]
        while token := responses[-1].next_page_token:
            assert len(responses) < _MAX_PAGES, "the list has no end"
            following = type(request)()
            following.CopyFrom(request)
            following.page_token = token
            responses.append(await self.call(following))
        return responses

    async def fetch_all(self, request, field="items"):
        """Returns the elements of the repeated `field` from all pages of `request`."""
        return [element for page in await self.fetch_pages(request) for element in getattr(page, field)]

    async def create_account(self, name="someone", **fields):
        """Creates an account whose username is `name` with a unique suffix."""
        request = CreateProfileRequest(**{"username": generate_username(name), "display_name": name} | fields)
        return Account(self, (await self.call(request)).profile)

    async def create_accounts(self, names):
        """Creates one account for each word of `names`."""
        return await asyncio.gather(*map(self.create_account, names.split()))

    async def import_accounts(self, size, following=None):
        """Imports `size` accounts without usernames. With `following`, each follows that account."""
        profiles = [Profile(user_id=generate_user_id()) for _ in range(size)]
        await self.call(ImportProfilesRequest(profiles=profiles))
        if following:
            ids = [profile.user_id for profile in profiles]
            await self.call(ImportFollowsRequest(follower_ids=ids, followee_ids=[following.id] * size))
        return [Account(self, profile) for profile in profiles]

    @asynccontextmanager
    async def use_strategy(self, name):
        await self._set_strategy(name)
        try:
            yield
        finally:
            await self._set_strategy("")

    async def _set_strategy(self, name):
        """Sets strategy `name` on every running fanout replica, so that none has to wait for its next poll."""
        await self.call(SetStrategyRequest(strategy=name))
        if len(replicas := get_addresses(self.stack.settings, "fanout")) > 1:
            for address in filter(is_listening, replicas):
                async with Mesh(self.stack.settings.model_copy(update={"fanout_address": address})) as mesh:
                    await mesh.call(SetStrategyRequest(strategy=name))

    def freeze_processes(self, *names):
        return faults.freeze_processes(self.stack, *names)

    @asynccontextmanager
    async def kill_processes(self, *names):
        try:
            async with faults.kill_processes(self.stack, *names):
                yield
        finally:
            await self.wait_until_recovered()

    @asynccontextmanager
    async def run_replica(self, name):
        """Runs a replica of service `name`, and yields a Deployment that routes that service's calls to the replica."""
        address = find_free_address()
        settings = self.stack.settings.model_copy(update={f"{name}_address": address})
        async with (
            run_replica(self.stack, name, address, self.env),
            Mesh(settings) as mesh,
            Deployment(self.stack, mesh, self.env) as deployment,
        ):
            yield deployment

    @asynccontextmanager
    async def proxy_services(self, *names):
        """Replaces services with processes whose outgoing calls pass through a proxy, and yields the proxy."""
        settings = self.stack.settings
        async with FaultInjectionProxy(settings) as proxy, self.kill_processes(*names), AsyncExitStack() as replicas:
            await asyncio.gather(
                *(
                    replicas.enter_async_context(
                        run_replica(self.stack, name, get_addresses(settings, name)[0], self.env | proxy.env)
                    )
                    for name in names
                )
            )
            await self.wait_until_recovered()
            yield proxy

    async def wait_until_recovered(self):
        """Waits until the services have reconnected to each other and to their stores."""
        await retry_transient_errors(self._exercise_connections)

    async def _exercise_connections(self):
        a, b = await self.create_accounts("a b")
        await a.follow(b)
        post = await b.create_post()
        await a.like(post)
        await self.settle()
        await a.get_home_ids()
        await a.get_counters(post)
