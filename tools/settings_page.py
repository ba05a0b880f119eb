"""Generates docs/reference/settings.md, which lists every FEEDMESH_* variable."""

import importlib
from typing import Literal, get_args, get_origin

from feedmesh.core.services import SERVICES
from feedmesh.rpc.settings import Settings
from tools.markdown import format_page, format_table

_INTRODUCTION = """# Settings

Settings are environment variables, which a process reads at start-up. An empty variable is treated as unset. An invalid
value stops the process with an error that names the variable. `feedmesh dev` passes its own settings to every
service."""
# Maps the attribute name of each pydantic field constraint to its format string.
_CONSTRAINT_FORMATS = {
    "ge": "≥ {:,}",
    "gt": "> {:,}",
    "le": "≤ {:,}",
    "lt": "< {:,}",
    "min_length": "{} or more characters",
}


def render_page():
    shared_fields = Settings.model_fields
    blocks = [_INTRODUCTION, "## Every service, command and client", _format_settings(shared_fields)]
    for service_name in (*SERVICES, "gateway"):
        settings_class = importlib.import_module(f"feedmesh.{service_name}.settings").ServiceSettings
        service_fields = {
            name: field
            for name, field in settings_class.model_fields.items()
            if name not in shared_fields or shared_fields[name].default != field.default
        }
        if service_fields:
            blocks += [f"## {service_name}", _format_settings(service_fields)]
    return format_page(blocks)


def _format_settings(fields):
    rows = [
        [f"`FEEDMESH_{name.upper()}`", _format_default(field), _format_constraints(field), field.description or ""]
        for name, field in fields.items()
    ]
    return format_table(["Variable", "Default", "Allowed", "Meaning"], rows)


def _format_default(field):
    default = field.get_default(call_default_factory=True)
    match default:
        case None:
            text = ""
        case bool():
            text = str(default).lower()
        case dict():
            text = ",".join(f"{key}={value}" for key, value in default.items())
        case set() | frozenset():
            text = ",".join(map(str, sorted(default)))
        case list() | tuple():
            text = ",".join(map(str, default))
        case _:
            text = str(default)
    return f"`{text}`" if text else ""


def _format_constraints(field):
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    if get_origin(field.annotation) in (list, set, frozenset, tuple):
        return "a comma-separated list"
    return ", ".join(
        template.format(bound)
        for constraint in field.metadata
        for attribute, template in _CONSTRAINT_FORMATS.items()
        if (bound := getattr(constraint, attribute, None)) is not None
    )
