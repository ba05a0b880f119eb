"""Reflection resolves every symbol of the services that it lists."""

import grpc
import pytest
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest

from tests.harness.reflection import REFLECTION_VERSIONS, call_reflection, parse_files


def list_type_symbols(scope, messages, enums):
    for enum in enums:
        yield f"{scope}.{enum.name}"
        for value in enum.value:
            # Protobuf scopes a value beside its enum, but some clients qualify it with the enum's name.
            yield from (f"{scope}.{value.name}", f"{scope}.{enum.name}.{value.name}")
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name
        yield from (f"{name}.{member.name}" for member in (*message.field, *message.oneof_decl))
        yield from list_type_symbols(name, message.nested_type, message.enum_type)


def list_symbols(file):
    yield from list_type_symbols(file.package, file.message_type, file.enum_type)
    for service in file.service:
        yield f"{file.package}.{service.name}"
        yield from (f"{file.package}.{service.name}.{method.name}" for method in service.method)


def resolve_symbols(channel, version, symbols):
    return call_reflection(channel, version, [ServerReflectionRequest(file_containing_symbol=name) for name in symbols])


@pytest.fixture
def channel(stack):
    with grpc.insecure_channel(stack.settings.profile_address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel


@pytest.mark.parametrize("version", REFLECTION_VERSIONS)
def test_every_symbol_resolves_to_its_file(channel, version):
    (listing,) = call_reflection(channel, version, [ServerReflectionRequest(list_services="")])
    services = [service.name for service in listing.list_services_response.service]
    files = {file.name: file for reply in resolve_symbols(channel, version, services) for file in parse_files(reply)}
    expected = {symbol: name for name, file in files.items() for symbol in list_symbols(file)}

    replies = resolve_symbols(channel, version, expected)

    file_names = [files[0].name if (files := parse_files(reply)) else None for reply in replies]
    assert dict(zip(expected, file_names, strict=True)) == expected
    assert {*services, f"grpc.reflection.{version}.ServerReflection.ServerReflectionInfo"} <= expected.keys()


@pytest.mark.parametrize("version", REFLECTION_VERSIONS)
def test_an_unknown_symbol_is_not_found(channel, version):
    parents = ("feedmesh.v1", "feedmesh.v1.ProfileService", "feedmesh.v1.Profile", "feedmesh.v1.Visibility")
    replies = resolve_symbols(channel, version, ["", ".", "é", *(f"{parent}.unknown" for parent in parents)])

    assert [reply.error_response.error_code for reply in replies] == [grpc.StatusCode.NOT_FOUND.value[0]] * 7
