"""Describes errors for logs and traces without their messages, which may contain SQL values, post text or URLs."""

import re
import traceback

from feedmesh.core.errors import ServiceError

_CREDENTIALS = re.compile(r"(?<=://)\S*@")


def redact_credentials(text: str) -> str:
    return _CREDENTIALS.sub("***@", text)


def summarize_error(error: BaseException) -> str:
    if isinstance(error, ServiceError):
        # Only a SOURCE_UNAVAILABLE message is guaranteed to contain no caller input.
        return error.message if error.reason == "SOURCE_UNAVAILABLE" else error.reason
    error_type = type(error)
    name = f"{error_type.__module__}.{error_type.__qualname__}".removeprefix("builtins.")
    has_error_code = isinstance(error, OSError) or error_type.__module__.startswith("pymysql")
    return f"{name} {error.args[0]}" if has_error_code and error.args and isinstance(error.args[0], int) else name


def format_traceback(error: BaseException) -> str:
    """Formats the exception chain with `summarize_error` instead of messages. The root cause is last."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return "\nCaused by:\n".join(
        "".join(traceback.format_tb(exception.__traceback__)) + summarize_error(exception) for exception in chain
    )
