"""The `feedmesh spider` command."""

import click

from feedmesh.cli.connection import get_mysql_url
from feedmesh.storage.spider import SpiderError, shard_tables


@click.command("spider")
@click.argument("nodes", nargs=-1, envvar="FEEDMESH_SPIDER_NODES", required=True)
def run_spider_command(nodes: tuple[str, ...]) -> None:
    """Shard the migrated tables at FEEDMESH_MYSQL_URL across data nodes, with MariaDB's Spider.

    NODES are URLs such as mysql://user:password@host:3306/feedmesh. FEEDMESH_SPIDER_NODES can list them instead,
    separated by spaces. Stop the services first.
    """
    try:
        for table in shard_tables(get_mysql_url(), nodes):
            click.echo(f"Moved {table}")
    except SpiderError as error:
        raise click.ClickException(str(error)) from error
    click.echo("Every table is on the data nodes.")
