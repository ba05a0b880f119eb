"""Configures and probes the dev stack's Redis server."""

import socket

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.ports import HOST
from feedmesh.dev.program import Command, find_executable

# All data in Redis can be rebuilt, so automatic persistence is disabled and any key may be evicted.
_CONFIG = """\
bind {host}
port {port}
requirepass {password}
save ""
appendonly no
maxmemory 2gb
maxmemory-policy allkeys-lru
"""


class RedisServer:
    name = "redis"

    def __init__(self, directory: DataDirectory, port: int) -> None:
        self._server_path = find_executable("redis-server", debian_package="redis-server", homebrew_formula="redis")
        self._directory = directory
        self._port = port
        self._password = directory.get_password(self.name)
        self.url = f"redis://default:{self._password}@{HOST}:{port}/0"

    def prepare_command(self) -> Command:
        text = _CONFIG.format(host=HOST, port=self._port, password=self._password)
        config = self._directory.write_config("redis.conf", text)
        # The configuration is passed on stdin: Redis globs a path, and starts without a password if nothing matches.
        return Command([self._server_path, "-"], cwd=self._directory.create_subdirectory(self.name), stdin=config)

    def is_ready(self) -> bool:
        try:
            with (
                socket.create_connection((HOST, self._port), timeout=2) as connection,
                connection.makefile("rb") as reader,
            ):
                connection.sendall(f"AUTH {self._password}\r\nPING\r\n".encode())
                return reader.readline() == b"+OK\r\n" and reader.readline() == b"+PONG\r\n"
        except OSError:
            return False
