"""The gRPC baseline: a no-op grpc.aio call that returns 6 kB. Running this module as a script starts its server."""

import subprocess
import sys
from contextlib import asynccontextmanager

import grpc
import uvloop

from feedmesh.dev.process_group import open_process_group

_RESPONSE = bytes(6000)


@asynccontextmanager
async def run_baseline_server():
    """Starts the baseline server, and yields (call function, server pid)."""
    with open_process_group("TERM") as group:
        process = subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, process_group=group)
        try:
            port = int(process.stdout.readline())
            async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
                send = channel.unary_unary("/Floor/Call")

                async def call_server():
                    assert len(await send(b"", timeout=30)) == len(_RESPONSE)

                yield call_server, process.pid
        finally:
            process.terminate()
            process.wait()


async def _run_server():
    async def handle_call(request, context):
        return _RESPONSE

    handler = grpc.method_handlers_generic_handler("Floor", {"Call": grpc.unary_unary_rpc_method_handler(handle_call)})
    server = grpc.aio.server(handlers=[handler])
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(_run_server())
