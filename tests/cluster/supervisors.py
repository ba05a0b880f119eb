"""Runs `feedmesh dev` on other storage engines: python -m tests.cluster.supervisors cluster|mysql|tls --data DIR."""

import asyncio
import signal
import socket
import subprocess
import sys
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from urllib.parse import quote, urlencode

import redis

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.gateway import GatewayProgram
from feedmesh.dev.manifest import ProcessState
from feedmesh.dev.mariadb import MariaDbServer
from feedmesh.dev.nats import NatsServer
from feedmesh.dev.ports import HOST, reserve_ports
from feedmesh.dev.process import SupervisedProcess
from feedmesh.dev.process_group import open_process_group
from feedmesh.dev.redis import RedisServer
from feedmesh.dev.service import FEEDMESH_COMMAND, ServiceProgram
from feedmesh.dev.supervisor import Supervisor
from feedmesh.rpc.settings import SERVICES
from feedmesh.storage.spider import FRONT_SETTINGS, NODE_SETTINGS
from tests.cluster.authority import issue_certificates
from tests.cluster.servers import ConfiguredServer, MySqlServer
from tests.harness.waiting import wait_until

MASTER_COUNT = 3
# Each start creates about 2,000 tables. These options lose data only on a power failure, not when a server is killed.
_NO_SYNC_FLAGS = ("--innodb-file-per-table=0", "--innodb-flush-log-at-trx-commit=2", "--debug-no-sync")
_STATISTICS_INTERVALS = {"spider_sts_interval": 600, "spider_crd_interval": 600}


class MySQLSupervisor(Supervisor):
    def __init__(self, directory, ports, process_group_id, print_line):
        super().__init__(directory, ports, process_group_id, print_line)
        self._stores = (MySqlServer(directory, ports["mysql"]), *self._stores[1:])


class TlsSupervisor(Supervisor):
    """Runs a stack in which every store requires a password and a TLS client certificate."""

    def __init__(self, directory, ports, process_group_id, print_line):
        password = "p@ss/w,rd:?%41é"
        directory.write_config("nats.password", password)
        super().__init__(directory, ports, process_group_id, print_line)
        ca, cert, key = issue_certificates(directory.create_subdirectory("tls"))
        mysql, cache, broker = self._stores
        init_file = directory.write_config(
            "tls.sql",
            "CREATE DATABASE feedmesh;\n"
            f"GRANT ALL ON *.* TO feedmesh@'{HOST}' IDENTIFIED BY '{directory.get_password('mysql')}';\n"
            f"GRANT ALL ON feedmesh.* TO app@'{HOST}' IDENTIFIED BY '{password}' REQUIRE X509;\n",
        )
        self._reserved_socket = _reserve_port()
        ports = ports | {"redis": self._reserved_socket.getsockname()[1]}
        tls_options = ["--tls-port", str(ports["redis"]), "--tls-ca-cert-file", ca, "--tls-cert-file", cert]
        tls_options += ["--tls-key-file", key, "--user", "app", "on", f">{password}", "~*", "+@all"]
        self._stores = (
            ConfiguredServer(
                mysql, "mysql", *_format_flags({"ssl-ca": ca, "ssl-cert": cert, "ssl-key": key, "init-file": init_file})
            ),
            ConfiguredServer(cache, "redis", *tls_options),
            ConfiguredServer(
                broker, "nats", "--tlsverify", *_format_flags({"tlscacert": ca, "tlscert": cert, "tlskey": key})
            ),
        )
        query = urlencode({"ssl_ca": ca, "ssl_cert": cert, "ssl_key": key})
        for name, user, path in (("mysql", "app", "feedmesh"), ("redis", "app", "0"), ("nats", "feedmesh", "")):
            secret = quote(password, safe="")
            self.manifest.stores[name].url = f"{name}://{user}:{secret}@{HOST}:{ports[name]}/{path}?{query}"


class ClusterSupervisor(Supervisor):
    """Runs clustered stores and two replicas per service. The manifest lists a program such as redis-2 under redis."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._members = defaultdict(list)
        self._reserved_sockets = []

    async def start_stack(self, cleanup):
        front = self._build_server(
            MariaDbServer,
            "front",
            "--plugin-load-add=ha_spider",
            *_format_flags(FRONT_SETTINGS | _STATISTICS_INTERVALS),
            *_NO_SYNC_FLAGS,
        )
        nodes = list(map(self._build_data_node, range(4)))
        bus_ports = [self._allocate_port() for _ in range(2 * MASTER_COUNT)]
        caches = [
            self._build_server(RedisServer, n, *self._build_redis_options(bus_port))
            for n, bus_port in enumerate(bus_ports)
        ]
        routes = [f"nats://{HOST}:{self._allocate_port()}" for _ in range(3)]
        brokers = [
            self._build_server(
                NatsServer, n, f"-name=n{n}", "-cluster_name=c", f"-cluster={route}", f"-routes={','.join(routes)}"
            )
            for n, route in enumerate(routes)
        ]
        stores = self.manifest.stores
        stores["mysql"].url = front.url
        stores["redis"].url = ",".join(cache.url for cache in caches) + "?cluster=true"
        stores["nats"].url = ",".join(broker.url for broker in brokers) + "?replicas=3"
        await self._start_tier([front, *nodes, *caches, *brokers], cleanup)
        await asyncio.gather(asyncio.to_thread(_shard_tables, front, nodes), _join_redis_cluster(caches, bus_ports))

        replicas = [GatewayProgram(self._directory, self.manifest)]
        for name in SERVICES:
            addresses = [self.manifest.services[name].address, f"{HOST}:{self._allocate_port()}"]
            self.manifest.services[name].address = ",".join(addresses)
            for n, address in enumerate(addresses):
                service = ServiceProgram(name, self.manifest, address, self._directory.root / name / str(n))
                replicas.append(ConfiguredServer(service, f"{name}-{n}"))
        await self._start_tier(replicas, cleanup)
        cleanup.callback(self._delete_manifest)

    def _create_process(self, program):
        name = program.name.partition("-")[0]
        state, member_states = ProcessState(), self._members[name]
        member_states.append(state)

        def handle_change():
            manifest_state = self.manifest.get_process_state(name)
            manifest_state.pids = [pid for member in member_states for pid in member.pids]
            manifest_state.ready = all(member.ready for member in member_states)
            self._update_manifest()

        return SupervisedProcess(
            program,
            group=self._process_group_id,
            log_path=self._directory.get_log_path(program.name),
            state=state,
            on_state_change=handle_change,
        )

    def _build_server(self, server_class, suffix, *options):
        name = f"{server_class.name}-{suffix}"
        directory = DataDirectory(self._directory.create_subdirectory(name))
        directory.write_config(f"{server_class.name}.password", self._directory.get_password(server_class.name))
        return ConfiguredServer(server_class(directory, self._allocate_port()), name, *options)

    def _build_data_node(self, index):
        host = f"127.0.0.{index + 2}"
        node = self._build_server(
            MariaDbServer, index, f"--bind-address={HOST},{host}", *_format_flags(NODE_SETTINGS), *_NO_SYNC_FLAGS
        )
        node.url = node.url.replace(HOST, host)
        return node

    def _build_redis_options(self, bus_port):
        settings = {
            "cluster-enabled": "yes",
            "cluster-port": bus_port,
            "cluster-node-timeout": 2000,
            "cluster-require-full-coverage": "no",
            "repl-diskless-sync-delay": 0,
            "masterauth": self._directory.get_password("redis"),
        }
        return [argument for name, value in settings.items() for argument in (f"--{name}", str(value))]

    def _allocate_port(self):
        self._reserved_sockets.append(_reserve_port())
        return self._reserved_sockets[-1].getsockname()[1]


def _reserve_port():
    """Returns a socket bound to a free port, which reserves the port for a server, as feedmesh.dev.ports does."""
    reserved_socket = socket.socket()
    reserved_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved_socket.bind((HOST, 0))
    return reserved_socket


def _format_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def _shard_tables(front, nodes):
    env = {"FEEDMESH_MYSQL_URL": front.url, "FEEDMESH_SPIDER_NODES": " ".join(node.url for node in nodes)}
    for command in ("migrate", "spider"):
        subprocess.run([*FEEDMESH_COMMAND, command], env=env, check=True, stdout=subprocess.DEVNULL)


async def _join_redis_cluster(caches, bus_ports):
    clients = [redis.Redis.from_url(cache.url, decode_responses=True) for cache in caches]

    def run_cluster_command(client, *arguments):
        return client.execute_command("CLUSTER", *arguments)

    ids = [run_cluster_command(client, "MYID") for client in clients]
    for n, client in enumerate(clients):
        if n < MASTER_COUNT:
            run_cluster_command(client, "ADDSLOTSRANGE", 16384 * n // MASTER_COUNT, 16384 * (n + 1) // MASTER_COUNT - 1)
        run_cluster_command(client, "SET-CONFIG-EPOCH", n + 1)
    for client in clients:
        for other, bus_port in zip(clients, bus_ports, strict=True):
            run_cluster_command(client, "MEET", HOST, other.get_connection_kwargs()["port"], bus_port)
    await wait_until(
        lambda: all(node_id in run_cluster_command(client, "NODES") for client in clients for node_id in ids)
    )
    for replica, master_id in zip(clients[MASTER_COUNT:], ids, strict=False):
        run_cluster_command(replica, "REPLICATE", master_id)
    await wait_until(
        lambda: all(client.info("replication")["master_link_status"] == "up" for client in clients[MASTER_COUNT:])
    )
    await wait_until(lambda: all("cluster_state:ok" in run_cluster_command(client, "INFO") for client in clients))


async def _run_supervisor(supervisor_class, directory):
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    async with AsyncExitStack() as cleanup:
        lock = cleanup.enter_context(directory.acquire_lock())
        ports = cleanup.enter_context(reserve_ports(free=True))
        process_group_id = cleanup.enter_context(open_process_group("KILL", pass_fds=[lock]))
        supervisor = supervisor_class(directory, ports, process_group_id, lambda line: print(line, flush=True))
        await supervisor.start_stack(cleanup)
        supervisor.publish_manifest()
        await asyncio.Event().wait()


if __name__ == "__main__":
    engines, _, data = sys.argv[1:]
    with suppress(asyncio.CancelledError):
        asyncio.run(
            _run_supervisor(
                {"cluster": ClusterSupervisor, "mysql": MySQLSupervisor, "tls": TlsSupervisor}[engines],
                DataDirectory(Path(data).resolve()),
            )
        )
