"""Wraps servicer methods with authorisation, admission control, deadlines, tracing, metrics and error mapping."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message

from feedmesh.core.deadline import DEADLINE
from feedmesh.core.errors import ServiceError, UnavailableError, to_client_error
from feedmesh.core.tokens import TOKEN_KEY
from feedmesh.rpc.admission import AdmissionController
from feedmesh.rpc.callers import CallerRegistry
from feedmesh.rpc.catalog import get_python_name
from feedmesh.rpc.method_policy import MethodPolicy
from feedmesh.rpc.settings import Settings
from feedmesh.rpc.streams import ServerStreamManager
from feedmesh.telemetry import metrics, tracing

type UnaryMethod = Callable[[Any], Awaitable[Message]]


def build_service_handler(
    service: ServiceDescriptor,
    servicers: Sequence[object],
    settings: Settings,
    callers: CallerRegistry,
    streams: ServerStreamManager,
) -> grpc.GenericRpcHandler:
    """Routes each RPC to the servicer method with its snake_case name, such as CreatePost to create_post."""
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {}
    for method in service.methods:
        name = get_python_name(method)
        (servicer_method,) = (getattr(servicer, name) for servicer in servicers if hasattr(servicer, name))
        if method.server_streaming:
            handlers[method.name] = grpc.unary_stream_rpc_method_handler(streams.build_handler(method, servicer_method))
        else:
            handler = _build_unary_handler(method, servicer_method, settings, callers)
            handlers[method.name] = grpc.unary_unary_rpc_method_handler(handler)
    return grpc.method_handlers_generic_handler(service.full_name, handlers)


def _build_unary_handler(
    method: MethodDescriptor, servicer_method: UnaryMethod, settings: Settings, callers: CallerRegistry
) -> Callable[[bytes, Any], Awaitable[bytes]]:
    policy = MethodPolicy(method, settings)
    name, role = policy.full_name, policy.role
    # Only client RPCs are shed, because a service's calls belong to a request that was already admitted.
    admission = AdmissionController(settings.max_running_calls) if role == "client" else None
    # ListParkedEvents loads the key itself, so that in a service without a database it calls no other service.
    needs_token_key = "page_token" in method.input_type.fields_by_name and method.name != "ListParkedEvents"

    async def execute_call(payload: bytes, authorization: str, context: Any, start_time: float) -> bytes:
        caller = callers.authorize_call(authorization, role)
        remaining = context.time_remaining()
        # The timeout expires slightly before the caller's deadline, so that the caller receives the error's reason.
        timeout = settings.default_deadline_seconds if remaining is None else remaining - min(remaining / 10, 0.05)
        if timeout <= 0:
            raise UnavailableError("this service before the deadline")
        if admission:
            admission.admit_call(context, start_time, timeout)
        request = policy.parse_request(payload, caller)
        DEADLINE.set(start_time + timeout)
        try:
            async with asyncio.timeout(timeout):
                if needs_token_key and not TOKEN_KEY.cipher:
                    await TOKEN_KEY.load_cipher()
                return (await servicer_method(request)).SerializeToString()
        except Exception as error:
            raise to_client_error(error, name) from None

    async def handle_call(payload: bytes, context: Any) -> bytes:
        start_time = time.monotonic()
        metadata = dict(context.invocation_metadata())
        try:
            with tracing.start_span(name, metadata.get("traceparent", ""), kind=tracing.SERVER, root=role != "service"):
                return await execute_call(payload, metadata.get("authorization", ""), context, start_time)
        except ServiceError as error:
            status = policy.record_error(error)
        except asyncio.CancelledError:
            metrics.RPC_ERRORS.increment_value(policy.metric_label, "CANCELLED", "")
            raise
        finally:
            if admission:
                admission.release_call(context)
            policy.latency.record_value(time.monotonic() - start_time)
        # Aborting outside the except block prevents the abort exception from retaining the error's stack frames.
        await context.abort_with_status(status)
        raise AssertionError("abort_with_status must raise")

    return handle_call
