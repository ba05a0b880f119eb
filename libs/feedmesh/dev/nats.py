"""Configures and probes the dev stack's NATS server, with JetStream enabled."""

import socket

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.ports import HOST
from feedmesh.dev.program import Command, find_executable

_CONFIG = """\
listen: "{host}:{port}"
authorization {{ user: "feedmesh", password: "{password}" }}
jetstream {{ store_dir: ".", max_memory_store: 1GB, max_file_store: 16GB }}
"""


class NatsServer:
    name = "nats"

    def __init__(self, directory: DataDirectory, port: int) -> None:
        self._server_path = find_executable("nats-server", debian_package="nats-server", homebrew_formula="nats-server")
        self._directory = directory
        self._port = port
        self._password = directory.get_password(self.name)
        self.url = f"nats://feedmesh:{self._password}@{HOST}:{port}"

    def prepare_command(self) -> Command:
        text = _CONFIG.format(host=HOST, port=self._port, password=self._password)
        config = self._directory.write_config("nats.conf", text)
        return Command([self._server_path, "--config", str(config)], cwd=self._directory.create_subdirectory(self.name))

    def is_ready(self) -> bool:
        # The server sends INFO only after JetStream has recovered its streams.
        try:
            with (
                socket.create_connection((HOST, self._port), timeout=2) as connection,
                connection.makefile("rb") as reader,
            ):
                return reader.readline().startswith(b"INFO ")
        except OSError:
            return False
