"""MySQL connections and their options."""

from collections.abc import Sequence
from typing import Any

import aiomysql
import pymysql
from pymysql.constants import CLIENT, CR

from feedmesh.storage.urls import StoreUrlError, parse_url

_IDLE_TIMEOUT_SECONDS = 3600
# The driver escapes bytes one at a time. A hex literal is much faster, but doubles the size, so a large value could
# exceed max_allowed_packet.
_MAX_HEX_LITERAL_BYTES = 2000

Row = tuple[Any, ...]


def parse_connection_options(url_text: str) -> dict[str, Any]:
    """Returns connection arguments that both aiomysql and PyMySQL accept."""
    url = parse_url("MySQL", url_text, ["mysql"])
    (host, port), *other_servers = url.servers
    if other_servers:
        raise StoreUrlError("MySQL", "must name one server")
    return {
        "host": host,
        "port": port or 3306,
        "user": url.user,
        # The drivers encode the password as Latin-1, and servers expect UTF-8.
        "password": url.password.encode().decode("latin-1"),
        "db": url.path,
        "charset": "utf8mb4",
        "connect_timeout": 5,
        "ssl": url.create_tls_context(),
    }


def connect_blocking(url: str) -> pymysql.Connection[Any]:
    """Opens a synchronous connection, for commands that change the schema."""
    options = parse_connection_options(url)
    return pymysql.connect(database=options.pop("db") or None, autocommit=True, **options)


class Connection(aiomysql.Connection):  # type: ignore[misc]
    # The number of statements in the latest query that succeeded.
    completed_statement_count = 0

    async def open(self) -> None:
        await self._connect()

    def escape(self, value: object) -> Any:
        """Overrides aiomysql's escaping of bytes, which raises TypeError with PyMySQL 1.2.1 and later."""
        if isinstance(value, bytes):
            return f"_binary{super().escape(value.decode('ascii', 'surrogateescape'))}"
        return super().escape(value)

    def bind_arguments(self, sql: str, args: Sequence[object]) -> str:
        return sql % tuple(map(self._format_literal, args)) if args else sql

    async def fetch_result_sets(self, sql: str) -> list[Sequence[Row]]:
        """Executes `sql` and returns the rows of each of its statements."""
        self.completed_statement_count = 0
        await self.query(sql)
        result_sets = []
        while True:
            self.completed_statement_count += 1
            result_sets.append(self._result.rows or ())
            if not self._result.has_next:
                return result_sets
            await self.next_result()

    def is_reusable(self) -> bool:
        if self.closed or self._reader.at_eof() or self._reader.exception() or self._reader.eof_received:
            return False
        return bool(self.loop.time() - self.last_usage < _IDLE_TIMEOUT_SECONDS)

    def _format_literal(self, value: object) -> str:
        if isinstance(value, bytes) and len(value) <= _MAX_HEX_LITERAL_BYTES:
            return f"x'{value.hex()}'"
        if isinstance(value, tuple | list):
            return f"({','.join(map(self._format_literal, value))})"
        return str(value if type(value) is int else self.escape(value))

    async def _request_authentication(self) -> None:
        # Without this check, the driver falls back to plaintext, including the password, if the server offers no TLS.
        if self._ssl_context and not self.server_capabilities & CLIENT.SSL:
            raise pymysql.OperationalError(CR.CR_SSL_CONNECTION_ERROR, "the server does not offer TLS")
        await super()._request_authentication()
