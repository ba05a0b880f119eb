"""Adds each RPC's response type to the generated stub of its request, so that mypy can type `Mesh.call`."""

import re
import sys
from pathlib import Path

_RPC = re.compile(r"rpc \w+\((\w+)\)\s+returns \((?:stream )?(\w+)\)")


def annotate_stub(proto_path: Path, stub_directory: Path) -> None:
    stub_path = stub_directory / f"{proto_path.stem}_pb2.pyi"
    stub = stub_path.read_text()
    for request, response in _RPC.findall(proto_path.read_text()):
        declaration = rf"^class {request}\(.*?^    DESCRIPTOR: [^\n]*\n"
        attribute = f"    _response_type: {response}  # Exists only for type checkers.\n"
        stub, match_count = re.subn(declaration, rf"\g<0>{attribute}", stub, count=1, flags=re.MULTILINE | re.DOTALL)
        if not match_count:
            sys.exit(f"{stub_path} does not declare the request message {request}")
    stub_path.write_text(stub)


if __name__ == "__main__":
    for path in Path("protos/feedmesh/v1").glob("*.proto"):
        annotate_stub(path, Path(sys.argv[1]))
