"""The gateway of a dev stack, with the console enabled."""

import os
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection, HTTPException

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.manifest import Manifest
from feedmesh.dev.program import Command
from feedmesh.dev.service import ServiceProgram
from feedmesh.gateway.settings import KEY_SETTINGS
from feedmesh.rpc.settings import Settings


class GatewayProgram(ServiceProgram):
    def __init__(self, directory: DataDirectory, manifest: Manifest) -> None:
        super().__init__("gateway", manifest)
        self._directory = directory

    def prepare_command(self) -> Command:
        env = {"FEEDMESH_CONSOLE_KEY": self._directory.get_password("console")}
        if not any(os.environ.get(f"FEEDMESH_{name.upper()}") for name in KEY_SETTINGS):
            env["FEEDMESH_JWT_SECRET"] = self._directory.get_password("jwt")
        if client_token := self._manifest.client_token:
            env["FEEDMESH_TOKEN"], env["FEEDMESH_TOKEN_FILE"] = client_token, ""
            env["FEEDMESH_CONSOLE_TOKEN"] = Settings().get_bearer_token() or ""
        command = super().prepare_command()
        return replace(command, env={**(command.env or {}), **env})

    def is_ready(self) -> bool:
        try:
            with closing(HTTPConnection(self._address, timeout=2)) as connection:
                connection.request("GET", "/healthz")
                return connection.getresponse().status == 200
        except OSError, HTTPException:
            return False


def get_console_url(directory: DataDirectory, manifest: Manifest) -> str:
    """Returns the console's URL, with the console key in the fragment, which browsers omit from requests."""
    return f"http://{manifest.services['gateway'].address}/#key={directory.get_password('console')}"
