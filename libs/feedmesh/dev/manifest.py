"""`stack.json`: the addresses and process ids of a running dev stack."""

from typing import Any, Self

from pydantic import BaseModel

from feedmesh.dev.data_directory import DataDirectory, write_private_file
from feedmesh.dev.errors import StackError
from feedmesh.rpc.settings import Settings


class ProcessState(BaseModel):
    pids: list[int] = []
    # False from the exit of a process until its replacement passes the readiness probe.
    ready: bool = False


class ServiceState(ProcessState):
    address: str


class StoreState(ProcessState):
    url: str


class Manifest(BaseModel):
    services: dict[str, ServiceState]
    stores: dict[str, StoreState]
    token: str | None = None
    # The gateway's bearer token, or None if the services do not require tokens.
    client_token: str | None = None

    @classmethod
    def read_file(cls, directory: DataDirectory) -> Self:
        # After SIGKILL the manifest file remains, but the lock is released.
        if not directory.is_locked():
            raise StackError(f"no stack is running in {directory.root}; start one with `feedmesh dev`, or pass --data")
        try:
            return cls.model_validate_json(directory.manifest.read_bytes())
        except FileNotFoundError:
            raise StackError(f"the stack in {directory.root} is starting or stopping; try again shortly") from None

    def write_file(self, directory: DataDirectory) -> None:
        write_private_file(directory.manifest, self.model_dump_json(indent=2, exclude_none=True) + "\n")

    def get_process_state(self, name: str) -> ProcessState:
        return self.services.get(name) or self.stores[name]

    def get_address_settings(self) -> dict[str, str]:
        """Returns this stack's store URLs and service addresses, keyed by Settings field name."""
        urls = {f"{name}_url": store.url for name, store in self.stores.items()}
        return urls | {f"{name}_address": service.address for name, service in self.services.items()}

    def build_settings(self) -> Settings:
        values: dict[str, Any] = self.get_address_settings() | {"token": self.token}
        return Settings(**values)
