"""A reflection client that uses no local descriptors of the API."""

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

REFLECTION_VERSIONS = ("v1", "v1alpha")


def call_reflection(channel, version, requests):
    """Sends `requests` on one stream, and returns the responses in the same order."""
    method = channel.stream_stream(
        f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
        ServerReflectionRequest.SerializeToString,
        ServerReflectionResponse.FromString,
    )
    return list(method(iter(requests), timeout=60))


def parse_files(response):
    """Returns the FileDescriptorProtos in `response`: the requested symbol's file, then its dependencies."""
    return [FileDescriptorProto.FromString(data) for data in response.file_descriptor_response.file_descriptor_proto]


def resolve_method(channel, version, full_name):
    """Resolves a method as ghz does: by FileContainingSymbol of the method's full name."""
    (response,) = call_reflection(channel, version, [ServerReflectionRequest(file_containing_symbol=full_name)])
    assert not response.HasField("error_response"), f"Symbol not found: {full_name}"
    pending_files, pool = {file.name: file for file in parse_files(response)}, DescriptorPool()

    def add_file(name):
        if file := pending_files.pop(name, None):
            for dependency in file.dependency:
                add_file(dependency)
            pool.Add(file)

    add_file(next(iter(pending_files)))
    return pool.FindMethodByName(full_name)
