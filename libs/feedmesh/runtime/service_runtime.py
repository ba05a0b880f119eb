"""The resources of one service: its connections, which are opened on first use, and its background tasks."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cached_property
from typing import Any

from feedmesh.concurrency.tasks import Job, TaskManager
from feedmesh.core.errors import StartupError
from feedmesh.core.tokens import TOKEN_KEY, TOKEN_VERSION
from feedmesh.events.bus import EventBus
from feedmesh.events.consumer import Consumer, Subscription
from feedmesh.events.dead_letters import DeadLetterStore
from feedmesh.events.outbox import Outbox
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import Settings
from feedmesh.runtime.erasure import AccountErasureWorker, Eraser, create_row_eraser
from feedmesh.runtime.operations import OperationsServicer
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.storage.mysql import Database
from feedmesh.v1 import operations_pb2
from feedmesh.v1.profile_tokens_pb2 import LoadTokenKeyRequest


class ServiceRuntime:
    def __init__(self, name: str, settings: Settings, resources: AsyncExitStack) -> None:
        self.name = name
        self.settings = settings
        self.tasks = TaskManager()
        self.mesh = Mesh(settings)
        self._resources = resources
        self.operations = OperationsServicer(self._fetch_token_secret)
        resources.push_async_exit(self.mesh)
        TOKEN_KEY.fetch_secret = self._fetch_token_secret

    def get_store_url(self, store: str) -> str:
        url: str = getattr(self.settings, f"{store}_url")
        if not url:
            raise StartupError(f"the {self.name} service needs FEEDMESH_{store.upper()}_URL")
        return url

    def add_shutdown_callback(self, callback: Callable[[], Any]) -> None:
        self._resources.push_async_callback(callback)

    def add_settle_callback(self, stage: int, callback: Job) -> None:
        self.operations.settle_callbacks[stage].append(callback)

    def add_eraser(self, eraser: Eraser) -> None:
        """Registers `eraser`, which deletes the service's data for deleted accounts."""
        self._erasure_worker.erasers.append(eraser)

    def register_erasable_columns(self, *columns: str) -> None:
        """Registers an eraser for the rows with a deleted account's id in any of `columns`, given as "table.column"."""
        self.add_eraser(create_row_eraser(self.database, *columns))

    def add_store_probe(self, store: str, ping: Job) -> None:
        """Adds `store` to the service's status. `ping` raises ServiceError if the store is unavailable."""

        async def probe_store(_: operations_pb2.GetStatusResponse) -> None:
            await ping()

        self.operations.probes.append((store, probe_store))

    @cached_property
    def database(self) -> Database:
        self.add_store_probe("mysql", lambda: self.database.fetch_value("SELECT 1"))
        return self._open_database(self.settings.mysql_connections)

    @cached_property
    def id_generator(self) -> IdGenerator:
        # The generator has a dedicated connection, because its callers' transactions may exhaust the main pool.
        return IdGenerator(self._open_database(1))

    @cached_property
    def bus(self) -> EventBus:
        bus = EventBus(self.get_store_url("nats"), self.settings.event_retention_seconds)
        self.add_shutdown_callback(bus.close)
        self.add_store_probe("nats", bus.get_stream_generation)
        return bus

    @cached_property
    def outbox(self) -> Outbox:
        outbox = Outbox(self.name, self.database, self.bus, self._dead_letters, self.settings.event_retention_seconds)
        self.tasks.start_periodic_task("relay", outbox.relay_events)
        self.tasks.start_periodic_task("trim outbox", outbox.delete_expired_rows, 60)
        self.add_settle_callback(operations_pb2.SETTLE_STAGE_PUBLISHED, outbox.wait_until_published)
        self.operations.probes.append(("mysql", outbox.report_backlog))
        return outbox

    def start_consumer(self, subscription: Subscription[Any]) -> None:
        consumer = Consumer(self.bus, subscription, self._dead_letters)
        self.operations.probes.append(("nats", consumer.report_backlog))
        self.tasks.start_periodic_task(f"consume {subscription.name}", consumer.consume_batch)
        self.add_settle_callback(operations_pb2.SETTLE_STAGE_CONSUMED, consumer.wait_until_consumed)

    @cached_property
    def _dead_letters(self) -> DeadLetterStore:
        self.operations.dead_letters = DeadLetterStore(self.name, self.database)
        return self.operations.dead_letters

    @cached_property
    def _erasure_worker(self) -> AccountErasureWorker:
        erasure = AccountErasureWorker(self.name, self.mesh)
        self.tasks.start_periodic_task("erase accounts", erasure.erase_accounts, 5)
        self.add_settle_callback(operations_pb2.SETTLE_STAGE_ERASED, erasure.wait_until_erased)
        return erasure

    async def _fetch_token_secret(self) -> bytes:
        """Returns the token secret from MySQL, or from the profile service if this service has no database."""
        if "database" not in vars(self):
            return bytes((await self.mesh.call(LoadTokenKeyRequest())).key)
        return bytes(
            await self.database.fetch_value("SELECT secret FROM rpc_token_keys WHERE version = %s", TOKEN_VERSION)
        )

    def _open_database(self, max_connections: int) -> Database:
        database = Database(self.get_store_url("mysql"), max_connections)
        self.add_shutdown_callback(database.close)
        return database
