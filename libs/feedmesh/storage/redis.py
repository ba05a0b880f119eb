"""The Redis client. All access is through short, idempotent Lua scripts."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import hiredis
import redis.asyncio
from redis.asyncio.cluster import ClusterNode, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException

from feedmesh.core.errors import UnavailableError
from feedmesh.storage.urls import StoreUrlError, parse_url

_TIMEOUT_SECONDS = 1
_MAX_CONNECTIONS = 32

ScriptArgs = Sequence[bytes | int]
RedisClient = redis.asyncio.Redis | RedisCluster


class _HiredisConnection(redis.asyncio.Connection):
    def pack_command(self, *args: Any) -> list[bytes]:
        """Serialises `args` with hiredis. redis-py inspects each argument three times, which is 25% of fan-out time."""
        return [hiredis.pack_command((*args[0].split(), *args[1:]))]


def connect_redis(url_text: str) -> RedisClient:
    url = parse_url("Redis", url_text, ["redis", "rediss"], ["cluster"])
    servers = [(host, port or 6379) for host, port in url.servers]
    options: dict[str, Any] = {
        "username": url.user or None,
        "password": url.password or None,
        "socket_timeout": _TIMEOUT_SECONDS,
        "socket_connect_timeout": _TIMEOUT_SECONDS,
        # One retry reconnects after a server restart or a failover.
        "retry": Retry(NoBackoff(), 1, (redis.ConnectionError,)),
    }
    if tls := url.create_tls_context() is not None:
        tls_option_names = {"ssl_ca_certs": "ssl_ca", "ssl_certfile": "ssl_cert", "ssl_keyfile": "ssl_key"}
        options |= {
            client_option: url.options.get(url_option) for client_option, url_option in tls_option_names.items()
        }
        options |= {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
    if url.get_flag("cluster"):
        # Static startup nodes let the client rediscover a cluster whose nodes have all changed address.
        nodes = [ClusterNode(host, port) for host, port in servers]
        return RedisCluster(
            startup_nodes=nodes, ssl=tls, require_full_coverage=False, dynamic_startup_nodes=False, **options
        )
    if len(servers) > 1 or not (url.path or "0").isdecimal():
        raise StoreUrlError("Redis", "must name one server and at most a database number, unless it has cluster=true")
    pool = redis.asyncio.BlockingConnectionPool(
        max_connections=_MAX_CONNECTIONS,
        timeout=_TIMEOUT_SECONDS,
        connection_class=redis.asyncio.SSLConnection if tls else _HiredisConnection,
        host=servers[0][0],
        port=servers[0][1],
        db=int(url.path or 0),
        **options,
    )
    return redis.asyncio.Redis.from_pool(pool)


class RedisScripts:
    """Runs the Lua scripts in a package's lua/ directory by name."""

    def __init__(self, url: str, package: str) -> None:
        self._client = connect_redis(url)
        self._scripts = {
            file.name.removesuffix(".lua"): self._client.register_script(file.read_text())
            for file in (files(package) / "lua").iterdir()
        }
        # RedisCluster has no blocking connection pool, so this semaphore limits its concurrency.
        self._connection_semaphore = asyncio.Semaphore(_MAX_CONNECTIONS)

    async def close(self) -> None:
        await self._client.aclose()

    async def run_script(self, name: str, keys: Sequence[bytes], args: ScriptArgs = ()) -> Any:
        """Runs the script `name` once and returns its result. All `keys` must have the same hash tag."""
        ((_, result),) = await self.run_script_per_slot(name, keys, args)
        return result

    async def run_script_per_slot(
        self,
        name: str,
        keys: Sequence[bytes],
        args: ScriptArgs = (),
        args_by_key: Mapping[bytes, ScriptArgs] | None = None,
    ) -> list[tuple[Sequence[bytes], Any]]:
        """Runs a script once on a single server, or once per hash tag on a cluster.

        Returns the keys and result of each invocation, whose arguments are `args`, then the `args_by_key` of each of
        its keys.
        """
        try:
            if isinstance(self._client, RedisCluster):
                return await self._run_on_cluster(self._client, name, keys, args, args_by_key)
            return [(keys, await self._scripts[name](keys, _build_script_args(keys, args, args_by_key)))]
        except (redis.RedisError, RedisClusterException, TimeoutError) as error:
            raise UnavailableError(f"Redis ({type(error).__name__})") from error

    async def _run_on_cluster(
        self,
        cluster: RedisCluster,
        name: str,
        keys: Sequence[bytes],
        args: ScriptArgs,
        args_by_key: Mapping[bytes, ScriptArgs] | None,
    ) -> list[tuple[Sequence[bytes], Any]]:
        keys_by_tag = defaultdict(list)
        for key in keys:
            keys_by_tag[key.partition(b"{")[2].partition(b"}")[0] or key].append(key)
        key_groups, source = list(keys_by_tag.values()) or [[]], self._scripts[name].script
        # A pipeline makes one concurrent round trip to each master. It cannot recover from the NOSCRIPT error of a new
        # master, so it uses EVAL instead of EVALSHA.
        pipeline = cluster.pipeline()
        for key_group in key_groups:
            pipeline.execute_command(
                "EVAL", source, len(key_group), *key_group, *_build_script_args(key_group, args, args_by_key)
            )
        async with asyncio.timeout(3 * _TIMEOUT_SECONDS), self._connection_semaphore:
            return list(zip(key_groups, await pipeline.execute(), strict=True))


def _build_script_args(
    keys: Sequence[bytes], args: ScriptArgs, args_by_key: Mapping[bytes, ScriptArgs] | None
) -> ScriptArgs:
    return [*args, *(arg for key in keys for arg in args_by_key[key])] if args_by_key else args
