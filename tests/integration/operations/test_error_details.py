import grpc
import pytest

from feedmesh.core.errors import ServiceError


@pytest.mark.parametrize("message", ["plain", " padded ", "字😀 100%", "a\0b\r\n", ""])
async def test_error_details_survive_a_grpc_round_trip(message):
    async def abort_call(request, context):
        await context.abort_with_status(ServiceError("BLOCKED", message, field="id", retry_after=1).to_grpc_status())

    handler = grpc.method_handlers_generic_handler("test", {"Abort": grpc.unary_unary_rpc_method_handler(abort_call)})
    server = grpc.aio.server(handlers=[handler])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            with pytest.raises(grpc.aio.AioRpcError) as caught:
                await channel.unary_unary("/test/Abort")(b"", timeout=30)
    finally:
        await server.stop(None)

    error = ServiceError.from_rpc_error(caught.value, "test")
    assert (error.code, error.reason) == (grpc.StatusCode.PERMISSION_DENIED, "BLOCKED")
    assert (error.message, error.field, error.retry_after) == (message, "id", 1.001)
