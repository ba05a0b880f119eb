"""The `feedmesh` command: imports the subcommand, and prints expected errors as one line."""

import importlib
import io
import sys

import click

# Each module is imported only when its command runs, so that a service starts without importing the others.
# The module of the command NAME defines `run_NAME_command`.
_COMMAND_MODULES = {
    "dev": "dev",
    "feed": "feed",
    "explain": "explain",
    "import": "import_",
    "export": "export",
    "status": "status",
    "settle": "settle",
    "events": "events",
    "strategy": "strategy",
    "reconcile": "reconcile",
    "reindex": "reindex",
    "serve": "serve",
    "migrate": "migrate",
    "spider": "spider",
}


class _LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMAND_MODULES:
            return None
        module = importlib.import_module(f"feedmesh.cli.{_COMMAND_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"run_{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Exception as error:
            from feedmesh.cli.errors import format_error

            message = format_error(error)
            if message is None:
                raise
            raise click.ClickException(message) from error


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="feedmesh")
def main() -> None:
    """Run, load and inspect Feedmesh, the feed back end of a social product."""
    # Posts may contain characters that the terminal's encoding cannot represent.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
