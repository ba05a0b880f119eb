"""Selects the deployment for a command, and connects to it."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

import click

from feedmesh.dev.data_directory import DEFAULT_DATA_DIRECTORY, DataDirectory
from feedmesh.dev.manifest import Manifest
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import SERVICES, Settings

RPC_TIMEOUT_SECONDS = 10

data_option = click.option(
    "--data",
    "data_directory",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=f"A dev stack's data directory. Default: the deployment at FEEDMESH_*_ADDRESS, else {DEFAULT_DATA_DIRECTORY}.",
)


def load_settings(data_directory: Path | None) -> Settings:
    if data_directory is None and any(os.environ.get(f"FEEDMESH_{name.upper()}_ADDRESS") for name in SERVICES):
        return Settings()
    return Manifest.read_file(DataDirectory(data_directory or DEFAULT_DATA_DIRECTORY)).build_settings()


def get_mysql_url() -> str:
    if url := Settings().mysql_url:
        return url
    raise click.ClickException("set FEEDMESH_MYSQL_URL, as in mysql://user:password@host:3306/feedmesh")


def run_with_mesh[T](data_directory: Path | None, operation: Callable[[Mesh], Awaitable[T]]) -> T:
    async def run_operation() -> T:
        async with Mesh(load_settings(data_directory)) as mesh:
            return await operation(mesh)

    return asyncio.run(run_operation())
