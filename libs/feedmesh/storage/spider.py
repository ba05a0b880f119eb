"""Converts the tables of a migrated schema to MariaDB's Spider engine, which shards them across data nodes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import pymysql
from pymysql.cursors import Cursor

from feedmesh.core.ids import PARTITION_COUNT
from feedmesh.storage.connection import connect_blocking, parse_connection_options

# The scaling documentation explains why each setting is required.
FRONT_SETTINGS = {
    "spider_internal_xa": "ON",
    "spider_internal_xa_id_type": "1",
    "spider_conn_recycle_mode": "2",
    "spider_direct_dup_insert": "1",
    "spider_disable_group_by_handler": "ON",
}
NODE_SETTINGS = {"innodb_lock_wait_timeout": "2"}

_NEW_TABLE_PREFIX = "spider_new_"
_OLD_TABLE_PREFIX = "spider_old_"


class SpiderError(Exception):
    """The servers' configuration or contents prevent sharding."""


def shard_tables(front_url: str, node_urls: Sequence[str]) -> Iterator[str]:
    """Shards each InnoDB table with its rows, and yields its name. There must be no concurrent writes."""
    if not 0 < len(node_urls) <= PARTITION_COUNT:
        raise SpiderError(f"specify from 1 to {PARTITION_COUNT} data nodes")
    if len({parse_connection_options(url)["host"] for url in node_urls}) < len(node_urls):
        raise SpiderError("each data node needs a distinct host name, because Spider's XA ids ignore the port")
    try:
        with ExitStack() as connections:
            front, *nodes = (
                connections.enter_context(connect_blocking(url)).cursor() for url in (front_url, *node_urls)
            )
            _check_server_settings(front, "the front server", FRONT_SETTINGS)
            for node_number, node in enumerate(nodes, 1):
                _check_server_settings(node, f"data node {node_number}", NODE_SETTINGS)
            database = parse_connection_options(front_url)["db"]
            _register_data_nodes(front, database, node_urls)
            for table in _list_unsharded_tables(front):
                _shard_table(front, nodes, database, table)
                yield table
    except pymysql.MySQLError as error:
        raise SpiderError(f"MySQL: {error.args[-1]}") from error


def _fetch_rows(cursor: Cursor, sql: str, *args: object) -> Sequence[tuple[Any, ...]]:
    cursor.execute(sql, args or None)
    return cursor.fetchall()


def _check_server_settings(cursor: Cursor, server: str, settings: Mapping[str, str]) -> None:
    actual = dict(_fetch_rows(cursor, "SHOW GLOBAL VARIABLES WHERE variable_name IN %s", list(settings)))
    if mismatches := [f"{name}={value}" for name, value in settings.items() if actual.get(name) != value]:
        raise SpiderError(f"{server} must be started with {', '.join(mismatches)}")


def _register_data_nodes(front: Cursor, database: str, node_urls: Sequence[str]) -> None:
    requested_nodes = {
        f"{database}_node_{node_number}": parse_connection_options(url) for node_number, url in enumerate(node_urls)
    }
    rows = _fetch_rows(front, "SELECT server_name, host, port FROM mysql.servers")
    registered_nodes = {name: (host, port) for name, host, port in rows if name.startswith(f"{database}_node_")}
    spider_tables = _fetch_rows(front, "SHOW TABLE STATUS WHERE engine = 'SPIDER'" if registered_nodes else "DO 0")
    if spider_tables and registered_nodes != {
        name: (node["host"], node["port"]) for name, node in requested_nodes.items()
    }:
        raise SpiderError("the tables are on other data nodes; specify the same nodes as before, in the same order")
    for name in registered_nodes.keys() - requested_nodes.keys():
        front.execute(f"DROP SERVER `{name}`")
    for name, node in requested_nodes.items():
        if node["ssl"]:
            raise SpiderError("this command cannot set up TLS from Spider to its data nodes")
        front.execute(
            f"CREATE OR REPLACE SERVER `{name}` FOREIGN DATA WRAPPER mysql"
            " OPTIONS (HOST %s, PORT %s, DATABASE %s, USER %s, PASSWORD %s)",
            (node["host"], node["port"], node["db"], node["user"], node["password"].encode("latin-1").decode()),
        )


def _list_unsharded_tables(front: Cursor) -> list[str]:
    sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND engine = 'InnoDB'"
    return sorted(
        name for (name,) in _fetch_rows(front, sql) if "yoyo" not in name and not name.startswith(_OLD_TABLE_PREFIX)
    )


def _shard_table(front: Cursor, nodes: Sequence[Cursor], database: str, table: str) -> None:
    """Shards `table`. It can be rerun after an interruption, because the original is replaced only by a complete
    copy.
    """
    ((_, definition),) = _fetch_rows(front, f"SHOW CREATE TABLE `{table}`")
    body = definition[definition.index("(") :]
    (key,) = re.findall(r"PRIMARY KEY \((`\w+`)", body)
    has_integer_key = re.search(rf"^ +{key} \w*int\b", body, re.MULTILINE)
    partitions = []
    for partition in range(PARTITION_COUNT):
        node, partition_table = partition % len(nodes), f"{table}_{partition}"
        nodes[node].execute(f"CREATE TABLE IF NOT EXISTS `{partition_table}` {body}")
        partition_comment = f'srv "{database}_node_{node}", table "{partition_table}"'
        partitions.append(f"PARTITION p{partition} COMMENT = '{partition_comment}'")
    front.execute(
        f"CREATE OR REPLACE TABLE `{_NEW_TABLE_PREFIX}{table}` {body.replace('ENGINE=InnoDB', 'ENGINE=SPIDER')}"
        f" PARTITION BY {'HASH' if has_integer_key else 'KEY'} ({key}) ({', '.join(partitions)})"
    )
    # The copy is one transaction, so existing rows on the nodes are either a complete copy or unrelated data.
    if not _fetch_rows(front, f"SELECT 1 FROM `{_NEW_TABLE_PREFIX}{table}` LIMIT 1"):
        front.execute(f"INSERT INTO `{_NEW_TABLE_PREFIX}{table}` SELECT * FROM `{table}`")
    elif (
        len(
            {
                checksum
                for _, checksum in _fetch_rows(
                    front, f"CHECKSUM TABLE `{table}`, `{_NEW_TABLE_PREFIX}{table}` EXTENDED"
                )
            }
        )
        > 1
    ):
        raise SpiderError(f"the data nodes already contain different rows for {table}")
    front.execute(f"RENAME TABLE `{table}` TO `{_OLD_TABLE_PREFIX}{table}`, `{_NEW_TABLE_PREFIX}{table}` TO `{table}`")
    front.execute(f"DROP TABLE `{_OLD_TABLE_PREFIX}{table}`")
