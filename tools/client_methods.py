"""libs/feedmesh/client/methods.py: a typed method for each public RPC, and an iterator for each list."""

import re
from pathlib import PurePosixPath

from feedmesh.rpc.catalog import get_python_name
from tools.protos import is_map
from tools.required_arguments import get_required_arguments

_HEAD = '''"""The clients' methods. Written by `make docs` from the protos: do not edit."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterable, Iterator, Mapping
from datetime import datetime
from typing import cast

from feedmesh.client.blocking import BlockingCaller
from feedmesh.client.calling import Caller, build
'''
_SCALARS = {1: "float", 2: "float", 8: "bool", 9: "str", 12: "bytes"}
_KNOWN = {"google.protobuf.Timestamp": "datetime", "google.protobuf.FieldMask": "Iterable[str]"}


def write(protos):
    body = ""
    for name, base, for_asyncio in (("AsyncClient", "Caller", True), ("Client", "BlockingCaller", False)):
        about = "For one event loop." if for_asyncio else "Blocks, and may be shared by threads."
        body += f'\n\nclass {name}({base}):\n    """{about}"""\n'
        for service in protos.services:
            # Every service has OperationsService, so those RPCs go through `call`, which can name one.
            for method in service.methods if service.name != "OperationsService" else ():
                body += _methods(method, protos.comment(service.name, method.name), for_asyncio)
    modules = sorted(set(re.findall(r"\b(\w+_pb2)\.", body)))
    return f"{_HEAD}from feedmesh.v1 import {', '.join(modules)}\n{body}"


def _methods(method, comment, for_asyncio):
    name = get_python_name(method)
    fields, answer = method.input_type.fields, _class(method.output_type)
    required = get_required_arguments(method)
    parameters = "".join(f"{_format_parameter(field, required)}, " for field in fields)
    non_null_names = tuple(name for name, accepts_none in required.items() if not accepts_none)
    signature = f"(self, *, {parameters}timeout: float | None = None)"
    arguments = [_class(method.input_type), repr(non_null_names), *(f"{field.name}={field.name}" for field in fields)]
    request = f"build({', '.join(arguments)})"
    prefix, wait, iterator = ("async ", "await ", "AsyncIterator") if for_asyncio else ("", "", "Iterator")
    if method.server_streaming:
        generator = f"AsyncGenerator[{answer}, None]" if for_asyncio else f"Generator[{answer}, None, None]"
        return f"""
    def {name}{signature} -> {generator}:
        {comment!r}
        return self.stream({request}, timeout=timeout)
"""
    text = f"""
    {prefix}def {name}{signature} -> {answer}:
        {comment!r}
        return cast({answer}, {wait}self.call({request}, timeout=timeout))
"""
    outputs = method.output_type.fields_by_name
    if "next_page_token" in outputs:
        # The list that is paged is the last one before its token.
        listed = [f for f in outputs.values() if f.is_repeated and f.index < outputs["next_page_token"].index][-1]
        text += f"""
    {prefix}def iter_{re.sub("^(get|list)_", "", name)}{signature} -> {iterator}[{_element(listed)}]:
        'The `{listed.name}` of every page of `{name}`, fetched as they are needed.'
        {prefix}for page in self.pages({request}, timeout=timeout):
            for element in page.{listed.name}:
                yield element
"""
    return text


def _format_parameter(field, required):
    declaration = f"{field.name}: {_parameter(field)}"
    if field.name not in required:
        return f"{declaration} | None = None"
    return f"{declaration} | None" if required[field.name] else declaration


def _parameter(field):
    if is_map(field):
        return f"Mapping[{', '.join(map(_element, field.message_type.fields))}]"
    return f"Iterable[{_element(field)}]" if field.is_repeated else _element(field)


def _element(field):
    if field.enum_type:
        return f"{_class(field.enum_type)}.ValueType | str"
    if kind := field.message_type:
        return _class(kind) if kind.file.package == "feedmesh.v1" else _KNOWN.get(kind.full_name, "object")
    return _SCALARS.get(field.type, "int")


def _class(kind):
    return f"{PurePosixPath(kind.file.name).stem}_pb2.{kind.full_name.removeprefix('feedmesh.v1.')}"
