"""Looks up the RPCs of each service in the protobuf descriptors."""

import importlib
import pkgutil
import re
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

from feedmesh import v1


@cache
def get_grpc_services(name: str) -> list[ServiceDescriptor]:
    """Returns the gRPC service descriptors of `<name>.proto` and of every `<name>_*.proto`."""
    modules = [
        module_info.name for module_info in pkgutil.iter_modules(v1.__path__) if module_info.name.startswith(f"{name}_")
    ]
    files = [importlib.import_module(f"feedmesh.v1.{module}").DESCRIPTOR for module in sorted(modules, key=len)]
    return [service for file in files for service in file.services_by_name.values()]


def get_service_name(file: Any) -> str:
    """Returns the name of the service that implements the RPCs of the file descriptor `file`."""
    return PurePosixPath(file.name).stem.partition("_")[0]


def get_method_path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def get_python_name(method: MethodDescriptor) -> str:
    """Returns the method's name in snake_case, such as create_post for CreatePost."""
    return re.sub("(?<!^)(?=[A-Z])", "_", method.name).lower()


def is_internal(method: MethodDescriptor) -> bool:
    return bool(method.containing_service.name.endswith("InternalService"))


def get_method(request: Any) -> MethodDescriptor:
    """Returns the RPC for the message descriptor `request`. Every RPC has a distinct request type."""
    services = get_grpc_services(get_service_name(request.file))
    return next(method for service in services for method in service.methods if method.input_type.name == request.name)
