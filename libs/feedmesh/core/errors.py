"""Service errors and their encoding as gRPC statuses with google.rpc error details."""

from contextlib import suppress
from typing import Literal, TypeIs, cast, get_args

import grpc
import structlog
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from feedmesh.v1.errors_pb2 import Reason
from feedmesh.v1.resources_pb2 import Refusal

# The reasons of errors.proto, without the REASON_ prefix, grouped by status code.
_InvalidArgumentReason = Literal["INVALID_FIELD", "INVALID_TOKEN", "REQUEST_ID_REUSED"]
_NotFoundReason = Literal["ACCOUNT_NOT_FOUND", "POST_NOT_FOUND", "LIST_NOT_FOUND", "FOLLOW_REQUEST_NOT_FOUND"]
_AlreadyExistsReason = Literal["ACCOUNT_EXISTS", "POST_EXISTS"]
_PermissionDeniedReason = Literal[
    "BLOCKED",
    "ACCOUNT_SUSPENDED",
    "ACCOUNT_PRIVATE",
    "NOT_AUTHOR",
    "REPLY_NOT_ALLOWED",
    "SHARING_NOT_ALLOWED",
    "POLL_CLOSED",
    "CALLER_NOT_ALLOWED",
]
_FailedPreconditionReason = Literal["LIMIT_REACHED", "POLL_HAS_VOTES"]
_ResourceExhaustedReason = Literal["RATE_LIMITED", "OVERLOADED", "SLOW_READER"]
type ErrorReason = Literal[
    _InvalidArgumentReason,
    _NotFoundReason,
    _AlreadyExistsReason,
    _PermissionDeniedReason,
    _FailedPreconditionReason,
    _ResourceExhaustedReason,
    "UNAUTHENTICATED",
    "SOURCE_UNAVAILABLE",
    "INTERNAL",
]

_STATUS_CODES: dict[ErrorReason, grpc.StatusCode] = {
    **dict.fromkeys(get_args(_InvalidArgumentReason), grpc.StatusCode.INVALID_ARGUMENT),
    **dict.fromkeys(get_args(_NotFoundReason), grpc.StatusCode.NOT_FOUND),
    **dict.fromkeys(get_args(_AlreadyExistsReason), grpc.StatusCode.ALREADY_EXISTS),
    **dict.fromkeys(get_args(_PermissionDeniedReason), grpc.StatusCode.PERMISSION_DENIED),
    **dict.fromkeys(get_args(_FailedPreconditionReason), grpc.StatusCode.FAILED_PRECONDITION),
    **dict.fromkeys(get_args(_ResourceExhaustedReason), grpc.StatusCode.RESOURCE_EXHAUSTED),
    "UNAUTHENTICATED": grpc.StatusCode.UNAUTHENTICATED,
    "SOURCE_UNAVAILABLE": grpc.StatusCode.UNAVAILABLE,
    "INTERNAL": grpc.StatusCode.INTERNAL,
}
assert {f"REASON_{reason}" for reason in (*_STATUS_CODES, "UNSPECIFIED")} == set(Reason.keys()), (
    "ErrorReason must match the Reason enum of errors.proto"
)


def is_error_reason(value: str) -> TypeIs[ErrorReason]:
    return value in _STATUS_CODES


class StartupError(Exception):
    """Raised at startup if the service's configuration is invalid."""


class ServiceError(Exception):
    """An error that is returned to the caller. `reason` determines the gRPC status code."""

    def __init__(self, reason: ErrorReason, message: str, *, field: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = _STATUS_CODES[reason]
        self.reason = reason
        self.message = message
        self.field = field
        self.retry_after = retry_after

    def to_refusal(self, index: int) -> Refusal:
        """Converts this error to the per-row result of a batch RPC that skips the row at `index`."""
        return Refusal(index=index, reason=self.reason, message=self.message)

    def to_grpc_status(self) -> grpc.Status:
        """Returns the gRPC status for `reason`. It ignores `code`, which may be a downstream RPC's transport error."""
        status = status_pb2.Status(code=_STATUS_CODES[self.reason].value[0], message=self.message)
        status.details.add().Pack(error_details_pb2.ErrorInfo(reason=self.reason, domain="feedmesh"))
        if self.field:
            violation = error_details_pb2.BadRequest.FieldViolation(field=self.field, description=self.message)
            status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
        if self.retry_after is not None:
            retry_info = error_details_pb2.RetryInfo()
            retry_info.retry_delay.FromMilliseconds(int(self.retry_after * 1000) + 1)
            status.details.add().Pack(retry_info)
        return rpc_status.to_status(status)

    @classmethod
    def from_rpc_error(cls, error: grpc.aio.AioRpcError, service: str) -> ServiceError:
        """Decodes `error`. If it has no ErrorInfo, the call never reached a handler, and gRPC's status code is
        preserved.
        """
        error_info, bad_request, retry_info = (
            error_details_pb2.ErrorInfo(),
            error_details_pb2.BadRequest(),
            error_details_pb2.RetryInfo(),
        )
        status = status_pb2.Status()
        # ValueError means that a proxy changed the status code or message, so the details no longer apply.
        with suppress(ValueError):
            status = rpc_status.from_call(cast(grpc.Call, error)) or status
        for detail in status.details:
            _ = detail.Unpack(error_info) or detail.Unpack(bad_request) or detail.Unpack(retry_info)
        if not is_error_reason(error_info.reason):
            if "no quota to send RPC" in (error.details() or ""):
                return OverloadedError()
            transport_error = UnavailableError(f"the {service} service ({error.code().name})")
            transport_error.code = error.code()
            return transport_error
        return cls(
            error_info.reason,
            status.message,
            field=bad_request.field_violations[0].field if bad_request.field_violations else "",
            retry_after=retry_info.retry_delay.ToMilliseconds() / 1000 if retry_info.HasField("retry_delay") else None,
        )


def to_client_error(error: Exception, rpc_name: str) -> ServiceError:
    """Maps an exception raised by a handler to the error that the caller receives."""
    if isinstance(error, TimeoutError):
        return UnavailableError("a dependency before the deadline")
    if not isinstance(error, ServiceError):
        structlog.get_logger().error("call failed", rpc=rpc_name, exc_info=error)
        return ServiceError("INTERNAL", "an internal error occurred; see the service's log for the cause")
    if error.reason in ("UNAUTHENTICATED", "CALLER_NOT_ALLOWED"):
        structlog.get_logger().error(
            "a downstream service rejected this service's bearer token", rpc=rpc_name, cause=error.message
        )
        return UnavailableError("a downstream service, which rejected this service's bearer token")
    return error


class InvalidFieldError(ServiceError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__("INVALID_FIELD", f"{field} {problem}", field=field)


class AccountNotFoundError(ServiceError):
    def __init__(self, user_id: int) -> None:
        super().__init__("ACCOUNT_NOT_FOUND", f"account {user_id} does not exist")


class PostNotFoundError(ServiceError):
    """Raised for both a hidden and a nonexistent post, so that the caller cannot distinguish them."""

    def __init__(self) -> None:
        super().__init__("POST_NOT_FOUND", "the post does not exist")


class AccountSuspendedError(ServiceError):
    def __init__(self, user_id: int) -> None:
        super().__init__("ACCOUNT_SUSPENDED", f"account {user_id} is suspended")


class OverloadedError(ServiceError):
    def __init__(self, retry_after: float = 0.1) -> None:
        super().__init__("OVERLOADED", "too many calls are queued", retry_after=retry_after)


class SlowReaderError(ServiceError):
    def __init__(self, timeout_seconds: float) -> None:
        message = f"the client read no message for {timeout_seconds:g} s; resume with the last resume_token"
        super().__init__("SLOW_READER", message, retry_after=0)


class UnavailableError(ServiceError):
    def __init__(self, dependency: str) -> None:
        super().__init__("SOURCE_UNAVAILABLE", f"no response from {dependency}")
