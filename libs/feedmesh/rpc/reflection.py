"""Server reflection on grpc.reflection.v1 and v1alpha, for every kind of symbol.

grpcio-reflection serves only v1alpha, and its descriptor pool does not resolve the names of members such as methods.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc_reflection.v1alpha import reflection, reflection_pb2

_REFLECTION_SERVICES = ("grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME)


class _SymbolResolvingPool:
    """The default descriptor pool, with a FindFileContainingSymbol that also resolves members."""

    def __init__(self) -> None:
        self._pool: Any = descriptor_pool.Default()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pool, name)

    def FindFileContainingSymbol(self, symbol: str) -> Any:
        with suppress(KeyError):
            return self._pool.FindFileContainingSymbol(symbol)
        parent_name, _, member_name = symbol.rpartition(".")
        for find_parent, member_attribute in (
            (self._pool.FindServiceByName, "methods_by_name"),
            (self._pool.FindMessageTypeByName, "fields_by_name"),
            (self._pool.FindMessageTypeByName, "oneofs_by_name"),
            (self._pool.FindEnumTypeByName, "values_by_name"),
        ):
            with suppress(KeyError):
                parent = find_parent(parent_name)
                if member_name in getattr(parent, member_attribute):
                    return parent.file
        raise KeyError(symbol)


def enable_reflection(server: grpc.aio.Server, service_names: Iterable[str]) -> None:
    """Registers v1 and v1alpha reflection on `server`. They have the same wire format, so they share one servicer."""
    _register_v1_descriptor()
    pool: Any = _SymbolResolvingPool()
    servicer = reflection.aio.ReflectionServicer([*service_names, *_REFLECTION_SERVICES], pool)
    handler = grpc.stream_stream_rpc_method_handler(
        servicer.ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": handler}) for name in _REFLECTION_SERVICES]
    )


@cache
def _register_v1_descriptor() -> None:
    """Adds a copy of the v1alpha file under the v1 package, since clients describe every service that is listed."""
    file = FileDescriptorProto.FromString(reflection_pb2.DESCRIPTOR.serialized_pb)
    file.name, file.package = "grpc/reflection/v1/reflection.proto", "grpc.reflection.v1"
    file.ClearField("options")
    for message in file.message_type:
        for field in message.field:
            if field.type_name:
                field.type_name = field.type_name.replace(".v1alpha.", ".v1.")
    for method in file.service[0].method:
        method.input_type = method.input_type.replace(".v1alpha.", ".v1.")
        method.output_type = method.output_type.replace(".v1alpha.", ".v1.")
    descriptor_pool.Default().Add(file)
