"""Applies the numbered SQL and Python files in each migrations directory. Data migrations use `storage.backfill`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import pymysql
import yoyo
from pymysql.constants import ER
from pymysql.cursors import Cursor
from yoyo.backends import MySQLBackend
from yoyo.connections import parse_uri
from yoyo.migrations import default_migration_table

from feedmesh.core.errors import UnavailableError
from feedmesh.core.services import SERVICES
from feedmesh.storage.connection import connect_blocking, parse_connection_options

_SERVICES_WITHOUT_TABLES = {"feed", "search"}
_LOCK_TIMEOUT_SECONDS = 600
_ALREADY_APPLIED_ERROR_CODES = {ER.TABLE_EXISTS_ERROR, ER.DUP_FIELDNAME, ER.DUP_KEYNAME, ER.DUP_ENTRY}


class _IdempotentCursor(Cursor):
    """Ignores "already exists" errors. MySQL cannot roll back DDL, so an interrupted migration is run again."""

    def execute(self, query: Any, args: Any = None) -> int:
        try:
            return super().execute(query, args)
        except pymysql.MySQLError as error:
            if error.args[0] not in _ALREADY_APPLIED_ERROR_CODES:
                raise
            return 0


class _MigrationBackend(MySQLBackend):  # type: ignore[misc]
    """A yoyo backend that connects with `connect_blocking`, because yoyo parses URL options differently."""

    def __init__(self, url: str) -> None:
        self._url = url
        parse_connection_options(url)
        super().__init__(parse_uri(url), default_migration_table)
        self.init_database()

    def connect(self, _uri: object) -> Any:
        connection = connect_blocking(self._url)
        connection.cursorclass = _IdempotentCursor
        return connection

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Holds a lock until the connection closes. yoyo's own lock is a row, which outlives a killed process."""
        cursor = self.cursor()
        cursor.execute("SELECT GET_LOCK(LEFT(CONCAT('migrate ', DATABASE()), 64), %s)", (_LOCK_TIMEOUT_SECONDS,))
        if not cursor.fetchone()[0]:
            raise UnavailableError(f"MySQL: another migration has held the lock for {_LOCK_TIMEOUT_SECONDS} s")
        yield

    def copy(self) -> _MigrationBackend:
        return _MigrationBackend(self._url)


def _find_migration_directories() -> list[str]:
    """Returns the migration directories. Raises FileNotFoundError if a package that owns tables has none."""
    directories = []
    for package in ("storage", "events", "rpc", *SERVICES):
        directory = files(f"feedmesh.{package}") / "migrations"
        if directory.is_dir() and any(file.name.endswith(".sql") for file in directory.iterdir()):
            directories.append(str(directory))
        elif package not in _SERVICES_WITHOUT_TABLES:
            raise FileNotFoundError(f"feedmesh.{package} has no SQL migrations in {directory}")
    return directories


def apply_migrations(mysql_url: str) -> int:
    """Applies the pending migrations, and returns their count."""
    migrations = yoyo.read_migrations(*_find_migration_directories())
    try:
        with _MigrationBackend(mysql_url) as backend, backend.lock():
            pending_migrations = backend.to_apply(migrations)
            backend.apply_migrations(pending_migrations)
    except pymysql.OperationalError as error:
        raise UnavailableError(f"MySQL: {error.args[-1]}") from error
    return len(pending_migrations)
