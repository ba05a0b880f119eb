"""The `feedmesh migrate` command."""

import click

from feedmesh.cli.connection import get_mysql_url
from feedmesh.runtime.migrate import apply_migrations


@click.command("migrate")
def run_migrate_command() -> None:
    """Apply pending migrations to the database at FEEDMESH_MYSQL_URL."""
    applied_count = apply_migrations(get_mysql_url())
    click.echo(f"The schema is up to date. Migrations applied: {applied_count}.")
