"""Formats expected exceptions as one-line error messages."""

import pydantic
import pymysql

from feedmesh.core.errors import ServiceError
from feedmesh.dev.errors import StackError
from feedmesh.importer.errors import FileError
from feedmesh.storage.urls import StoreUrlError
from feedmesh.text.terminal import escape_for_terminal


def format_error(error: Exception) -> str | None:
    """Returns a one-line message for an expected error, and None for a bug or an error that click handles."""
    match error:
        case pydantic.ValidationError():
            message = _format_settings_error(error)
        case ServiceError():
            message = f"{error.message} ({error.code.name})"
        case StackError() | FileError() | StoreUrlError():
            message = str(error)
        case pymysql.MySQLError():
            message = f"MySQL: {error.args[-1]}"
        case BrokenPipeError():
            return None
        case TimeoutError():
            message = "timed out"
        case OSError():
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        case _:
            return None
    return " ".join(escape_for_terminal(message).split())


def _format_settings_error(error: pydantic.ValidationError) -> str:
    # The message omits the values, because they may contain passwords.
    messages = []
    for detail in error.errors():
        cause = detail["msg"].removeprefix("Value error, ")
        messages.append(f"FEEDMESH_{str(detail['loc'][0]).upper()}: {cause}" if detail["loc"] else cause)
    return "; ".join(messages)
