"""The loopback ports of a dev stack."""

import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from feedmesh.dev.errors import StackError
from feedmesh.rpc.settings import SERVICES, Settings

HOST = "127.0.0.1"

# The stores avoid their standard ports, which system-wide servers may be using.
DEFAULT_PORTS = {"mysql": 13306, "redis": 16380, "nats": 14222} | {
    name: int(Settings.model_construct().address(name).rpartition(":")[2]) for name in (*SERVICES, "gateway")
}


@contextmanager
def reserve_ports(*, free: bool) -> Iterator[dict[str, int]]:
    """Yields a port for every store and service: an ephemeral port if `free` is true, and otherwise the default."""
    with ExitStack() as sockets:
        ports = {}
        for name, default_port in DEFAULT_PORTS.items():
            reserved_socket = sockets.enter_context(socket.socket())
            reserved_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                reserved_socket.bind((HOST, 0 if free else default_port))
            except OSError as error:
                raise StackError(
                    f"port {default_port}, for {name}, is in use ({error.strerror}); free it, or pass --free-ports"
                ) from None
            ports[name] = reserved_socket.getsockname()[1]
        # On Linux, a server can listen on a port that a non-listening socket has bound, and that port is not assigned
        # as an ephemeral port, so the socket reserves it across restarts. On other systems the server's bind fails.
        if sys.platform != "linux":
            sockets.close()
        yield ports
