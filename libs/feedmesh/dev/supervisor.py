"""Starts a dev stack's processes in dependency order, restarts them on exit, and stops them in reverse order."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.gateway import GatewayProgram
from feedmesh.dev.manifest import Manifest, ServiceState, StoreState
from feedmesh.dev.mariadb import MariaDbServer
from feedmesh.dev.nats import NatsServer
from feedmesh.dev.ports import HOST, reserve_ports
from feedmesh.dev.process import SupervisedProcess
from feedmesh.dev.process_group import open_process_group
from feedmesh.dev.program import Program
from feedmesh.dev.redis import RedisServer
from feedmesh.dev.service import ServiceProgram
from feedmesh.rpc.settings import SERVICES, Settings
from feedmesh.runtime.migrate import apply_migrations


class Supervisor:
    def __init__(
        self, directory: DataDirectory, ports: dict[str, int], group: int, log_message: Callable[[str], None]
    ) -> None:
        self._directory = directory
        self._process_group_id = group
        self._log_message = log_message
        self._is_published = False
        self._stores: tuple[MariaDbServer, RedisServer, NatsServer] = (
            MariaDbServer(directory, ports["mysql"]),
            RedisServer(directory, ports["redis"]),
            NatsServer(directory, ports["nats"]),
        )
        settings = Settings()
        requires_tokens = settings.get_bearer_token() or settings.callers_file
        self.manifest = Manifest(
            services={name: ServiceState(address=f"{HOST}:{ports[name]}") for name in (*SERVICES, "gateway")},
            stores={store.name: StoreState(url=store.url) for store in self._stores},
            token=settings.token,
            client_token=(settings.client_token or directory.get_password("gateway")) if requires_tokens else None,
        )

    async def start_stack(self, cleanup: AsyncExitStack) -> None:
        """Starts the stores, applies the migrations and starts the services. Registers their shutdown on `cleanup`."""
        await self._start_tier(self._stores, cleanup)
        migration = asyncio.create_task(asyncio.to_thread(apply_migrations, self.manifest.stores["mysql"].url))
        # Schema changes cannot be rolled back, so shutdown waits for the migration before it stops MySQL.
        cleanup.push_async_callback(asyncio.wait, [migration])
        await asyncio.shield(migration)
        gateway = GatewayProgram(self._directory, self.manifest)
        services = [
            ServiceProgram(name, self.manifest, data_path=self._directory.root.absolute() / name) for name in SERVICES
        ]
        await self._start_tier([*services, gateway], cleanup)
        cleanup.callback(self._delete_manifest)

    def publish_manifest(self) -> None:
        """Marks the stack as ready by writing its manifest, which is then rewritten after each process change."""
        self._is_published = True
        self.manifest.write_file(self._directory)

    def _delete_manifest(self) -> None:
        self._is_published = False
        self._directory.manifest.unlink(missing_ok=True)

    def _update_manifest(self) -> None:
        if not self._is_published:
            return
        try:
            self.manifest.write_file(self._directory)
        except OSError as error:
            self._log_message(f"stack.json is out of date: {error}")

    def _create_process(self, program: Program) -> SupervisedProcess:
        log_path = self._directory.get_log_path(program.name)
        process_state = self.manifest.get_process_state(program.name)
        return SupervisedProcess(
            program,
            group=self._process_group_id,
            log_path=log_path,
            state=process_state,
            on_state_change=self._update_manifest,
        )

    async def _start_tier(self, programs: Iterable[Program], cleanup: AsyncExitStack) -> None:
        processes = list(map(self._create_process, programs))
        tasks = [asyncio.create_task(process.start_process()) for process in processes]

        async def stop_processes() -> None:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await asyncio.gather(*(process.stop_process() for process in processes))

        cleanup.push_async_callback(stop_processes)
        await asyncio.gather(*tasks)
        tasks += [asyncio.create_task(process.restart_on_exit(self._log_message)) for process in processes]


@asynccontextmanager
async def run_stack(
    directory: DataDirectory, *, free_ports: bool, log_message: Callable[[str], None]
) -> AsyncIterator[Supervisor]:
    """Runs a stack until the context exits. `log_message` receives a message for each restart."""
    async with AsyncExitStack() as cleanup:
        lock = cleanup.enter_context(directory.acquire_lock())
        ports = cleanup.enter_context(reserve_ports(free=free_ports))
        group = cleanup.enter_context(open_process_group("KILL", pass_fds=[lock]))
        supervisor = Supervisor(directory, ports, group, log_message)
        await supervisor.start_stack(cleanup)
        yield supervisor
