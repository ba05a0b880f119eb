"""Assertions on RPC errors."""

from contextlib import contextmanager

import pytest
from grpc import StatusCode

from feedmesh.core.errors import ServiceError

# Maps each status code to its error reasons, as documented in errors.proto.
_REASONS = {
    StatusCode.INVALID_ARGUMENT: "INVALID_FIELD INVALID_TOKEN REQUEST_ID_REUSED",
    StatusCode.NOT_FOUND: "ACCOUNT_NOT_FOUND POST_NOT_FOUND LIST_NOT_FOUND FOLLOW_REQUEST_NOT_FOUND",
    StatusCode.ALREADY_EXISTS: "ACCOUNT_EXISTS POST_EXISTS",
    StatusCode.PERMISSION_DENIED: (
        "BLOCKED ACCOUNT_SUSPENDED ACCOUNT_PRIVATE NOT_AUTHOR REPLY_NOT_ALLOWED SHARING_NOT_ALLOWED POLL_CLOSED"
        " CALLER_NOT_ALLOWED"
    ),
    StatusCode.FAILED_PRECONDITION: "LIMIT_REACHED POLL_HAS_VOTES",
    StatusCode.RESOURCE_EXHAUSTED: "RATE_LIMITED OVERLOADED SLOW_READER",
    StatusCode.UNAUTHENTICATED: "UNAUTHENTICATED",
    StatusCode.UNAVAILABLE: "SOURCE_UNAVAILABLE",
}
CODES = {reason: code for code, reasons in _REASONS.items() for reason in reasons.split()}


@contextmanager
def expect_error(reason, field=None):
    """Asserts that the block fails with `reason` and its status code, and that the error names `field` if given."""
    with pytest.raises(ServiceError) as caught:
        yield caught
    failure = caught.value
    assert (failure.code, failure.reason) == (CODES[reason], reason), failure.message
    if field is not None:
        assert field in failure.field


async def get_outcome(call):
    """Returns the reason with which `call` fails, or "OK"."""
    try:
        await call
    except ServiceError as failure:
        if failure.code != CODES.get(failure.reason):
            raise
        return failure.reason
    return "OK"
