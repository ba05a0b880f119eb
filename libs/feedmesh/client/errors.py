"""The client's exceptions: one class per gRPC status. `reason` is a Reason from errors.proto."""


class FeedmeshError(Exception):
    def __init__(
        self, message: str, reason: str = "", field: str = "", retry_after: float | None = None, request_id: str = ""
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.field = field
        self.retry_after = retry_after
        # The idempotency key: a retry with this `request_id` is applied at most once.
        self.request_id = request_id


class InvalidArgument(FeedmeshError):
    """The request was rejected without side effects; `field` is the invalid field."""


class NotFound(FeedmeshError):
    """The resource does not exist, or is not visible to the viewer."""


class AlreadyExists(FeedmeshError):
    """The id or name is already in use."""


class PermissionDenied(FeedmeshError):
    """A policy, a block or the caller's role forbids the operation."""


class FailedPrecondition(FeedmeshError):
    """A documented limit has been reached."""


class ResourceExhausted(FeedmeshError):
    """The request was rejected without side effects; retry after `retry_after` seconds."""


class Unauthenticated(FeedmeshError):
    """The bearer token is missing or invalid."""


class Unavailable(FeedmeshError):
    """No response was received, so a write may or may not have been applied."""


class DeadlineExceeded(Unavailable):
    """No response was received before the deadline."""


ERROR_TYPES_BY_STATUS: dict[str, type[FeedmeshError]] = {
    "INVALID_ARGUMENT": InvalidArgument,
    "NOT_FOUND": NotFound,
    "ALREADY_EXISTS": AlreadyExists,
    "PERMISSION_DENIED": PermissionDenied,
    "FAILED_PRECONDITION": FailedPrecondition,
    "RESOURCE_EXHAUSTED": ResourceExhausted,
    "UNAUTHENTICATED": Unauthenticated,
    "UNAVAILABLE": Unavailable,
    "CANCELLED": Unavailable,
    "DEADLINE_EXCEEDED": DeadlineExceeded,
}
