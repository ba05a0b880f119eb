"""Compiles the protos to descriptors with source comments, which the generated modules omit."""

import tempfile
from importlib.resources import files
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_tools import protoc

from feedmesh.rpc.catalog import is_internal

# Maps a FileDescriptorProto field number to the names of its declarations field and their members field.
_DECLARATION_FIELDS = {4: ("message_type", "field"), 5: ("enum_type", "value"), 6: ("service", "method")}


class ProtoIndex:
    def __init__(self):
        with tempfile.TemporaryDirectory() as temporary_directory:
            output_path = Path(temporary_directory, "set")
            source_paths = sorted(map(str, Path("protos/feedmesh/v1").glob("*.proto")))
            options = ["-Iprotos", f"-I{files('grpc_tools') / '_proto'}", "--include_imports", "--include_source_info"]
            if protoc.main(["protoc", *options, f"-o{output_path}", *source_paths]):
                raise SystemExit("the protos do not compile")
            descriptor_set = FileDescriptorSet.FromString(output_path.read_bytes())
        self.pool = DescriptorPool()
        self._comments = {}
        services = []
        for file in descriptor_set.file:
            self.pool.Add(file)
            if file.package == "feedmesh.v1":
                self._read_comments(file)
                services += self.pool.FindFileByName(file.name).services_by_name.values()
        public_services = [
            service for service in services if not is_internal(service.methods[0]) and service.name != "EnricherService"
        ]
        self.services = sorted(public_services, key=lambda service: ("Admin" in service.name, service.name))

    def get_comment(self, *names):
        """Returns the leading comment of a top-level declaration, or of a member if `names` has two elements."""
        return self._comments.get(names, "")

    def _read_comments(self, file):
        for location in file.source_code_info.location:
            # `path` is [field number, index] for a declaration, followed by [2, index] for one of its members.
            path = location.path
            if (
                location.leading_comments
                and len(path) in (2, 4)
                and path[0] in _DECLARATION_FIELDS
                and path[2:3] in ([], [2])
            ):
                declarations_field, members_field = _DECLARATION_FIELDS[path[0]]
                declaration = getattr(file, declarations_field)[path[1]]
                names = (
                    (declaration.name, getattr(declaration, members_field)[path[3]].name)
                    if path[2:]
                    else (declaration.name,)
                )
                self._comments[names] = " ".join(location.leading_comments.split())


def is_map(field):
    return bool(field.message_type and field.message_type.GetOptions().map_entry)
