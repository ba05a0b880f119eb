"""The deadline of the current request, which its outgoing RPCs inherit."""

from contextvars import ContextVar

# A time.monotonic() value; None outside a request.
DEADLINE: ContextVar[float | None] = ContextVar("deadline", default=None)
