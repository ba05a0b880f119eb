"""The request validation, rate limit and metrics of one RPC method, shared by unary and streaming handlers."""

from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from feedmesh.concurrency.rate_limiter import RateLimiter
from feedmesh.core.errors import InvalidFieldError, ServiceError
from feedmesh.rpc.callers import Caller
from feedmesh.rpc.request_limits import build_limit_check
from feedmesh.rpc.roles import get_required_role
from feedmesh.rpc.settings import Settings
from feedmesh.telemetry import metrics

# The first of these fields that a request type has identifies the user for the per-user rate limit.
_USER_FIELDS = ("viewer_id", "author_id", "user_id")


class MethodPolicy:
    def __init__(self, method: MethodDescriptor, settings: Settings) -> None:
        self.full_name = f"{method.containing_service.full_name}/{method.name}"
        self.metric_label = self.full_name.removeprefix("feedmesh.v1.")
        self.role = get_required_role(method)
        self.latency = metrics.RPC_SECONDS.get_series(self.metric_label)
        self._request_type = GetMessageClass(method.input_type)
        self._check_limits = build_limit_check(method)
        self._user_field = next((field for field in _USER_FIELDS if field in method.input_type.fields_by_name), "")
        self._user_rate_limiter: RateLimiter | None = None
        # Only client RPCs are rate limited, because a service's calls belong to a request that was already admitted.
        if self.role == "client" and self._user_field and settings.user_calls_per_second:
            self._user_rate_limiter = RateLimiter(settings.user_calls_per_second, f"a user's {method.name}")

    def parse_request(self, payload: bytes, caller: Caller) -> Any:
        """Decodes `payload`, and enforces the limits on repeated fields and the per-user rate limit."""
        try:
            request = self._request_type.FromString(payload)
        except DecodeError:
            raise InvalidFieldError("request", f"is not a {self._request_type.__name__}") from None
        self._check_limits(request)
        if self._user_rate_limiter and not caller.is_exempt and (user_id := getattr(request, self._user_field)):
            self._user_rate_limiter.acquire_token(user_id)
        return request

    def record_error(self, error: ServiceError) -> grpc.Status:
        """Counts `error`, and returns the status with which to abort the RPC."""
        status = error.to_grpc_status()
        metrics.RPC_ERRORS.increment_value(self.metric_label, status.code.name, error.reason)
        return status
