"""The `feedmesh import` command."""

import io
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS, data_option, run_with_mesh
from feedmesh.importer.batch_importer import import_file
from feedmesh.importer.columns import NumberedRows
from feedmesh.importer.errors import FileError
from feedmesh.importer.file_options import FileOptions, Quoting
from feedmesh.importer.kinds import KINDS, ImportKind, ImportOptions, build_kinds
from feedmesh.importer.lines import LineReader
from feedmesh.importer.report import MAX_MESSAGES_PER_CAUSE, ImportReport
from feedmesh.importer.rows import read_rows
from feedmesh.importer.values import VISIBILITIES
from feedmesh.rpc.mesh import Mesh
from feedmesh.text.terminal import escape_for_terminal
from feedmesh.v1.profile_transfer_pb2 import FindAccountsRequest


class _ImportSource(NamedTuple):
    """An open file whose header and quoting have been validated."""

    path: Path
    kind_name: str
    kind: ImportKind
    lines: LineReader
    rows: NumberedRows
    # The file size in bytes, or None for a pipe.
    byte_count: int | None


def _validate_encoding(context: click.Context, parameter: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, UnicodeError:
        raise click.BadParameter(f"{name!r} is not a known encoding") from None
    return name


def _parse_assignments(
    context: click.Context, parameter: click.Parameter, assignments: Sequence[str]
) -> list[tuple[str, str]]:
    """Splits each assignment at the "=" next to the field name, because a heading or a value may contain "="."""
    split = str.rpartition if parameter.name == "mappings" else str.partition
    pairs = []
    for assignment in assignments:
        name, separator, value = split(assignment, "=")
        if not (separator and name.strip()):
            raise click.BadParameter(f"{assignment!r} does not have the form {parameter.metavar}")
        pairs.append((name, value))
    return pairs


def _format_kinds_help() -> str:
    lines = ["\b", f"{'KIND':<17}Columns, named in a header or else in this order"]
    for name, kind in KINDS.items():
        columns = (
            column.name if column.required else f"[{column.name}]" for column in kind.columns if column.positional
        )
        lines.append(f"{name:<17}{' '.join(columns)}")
    return "\n".join(lines)


@click.command("import", epilog=_format_kinds_help())
@click.argument("kind_name", type=click.Choice([*KINDS, "all"]), metavar="KIND")
@click.argument("path", type=click.Path(exists=True, allow_dash=True, path_type=Path), metavar="FILE")
@data_option
@click.option("--create-profiles", is_flag=True, help="Create the missing accounts that the rows reference.")
@click.option("--external-ids", is_flag=True, help="Account columns contain ids from another system.")
@click.option("--id-offset", type=int, default=0, metavar="N", help="Add N to every account id.")
@click.option(
    "--visibility",
    type=click.Choice(list(VISIBILITIES), case_sensitive=False),
    help="The visibility of the posts in a file that has no visibility column.",
)
@click.option(
    "--encoding",
    default="utf-8-sig",
    callback=_validate_encoding,
    metavar="NAME",
    help="Such as cp1252. Default: UTF-8.",
)
@click.option(
    "--column",
    "mappings",
    multiple=True,
    callback=_parse_assignments,
    metavar="HEADING=FIELD",
    help="Read FIELD from this column; column2 is the second. An empty FIELD ignores the column. Repeatable.",
)
@click.option(
    "--set",
    "constants",
    multiple=True,
    callback=_parse_assignments,
    metavar="FIELD=VALUE",
    help="Set FIELD to VALUE in every row. Repeatable.",
)
@click.option("--no-header", is_flag=True, help="The table has neither a header nor a title.")
@click.option(
    "--quoting",
    type=click.Choice(Quoting, case_sensitive=False),
    help="Cells are quoted as in CSV, literal, or escaped as in a database dump. Required if the file is ambiguous.",
)
@click.option("--null", "null_marker", metavar="TEXT", help="The cell that represents NULL in a table; '' for none.")
@click.option("--dry-run", is_flag=True, help="Validate every row without storing it.")
@click.option(
    "--all-problems", is_flag=True, help=f"List every rejected row, not {MAX_MESSAGES_PER_CAUSE} of each cause."
)
def run_import_command(
    kind_name: str, path: Path, data_directory: Path | None, encoding: str, all_problems: bool, **option_values: Any
) -> None:
    """Import rows of one KIND from a file, or `all` from a directory that `feedmesh export` wrote.

    FILE is CSV, TSV, an edge list or JSON Lines, gzipped or not; - is standard input. Rejected rows are reported
    by line number, the other rows are stored, and the exit status is 1. Repeating an import creates no duplicates.
    """
    file_options = FileOptions(**{field.name: option_values.pop(field.name) for field in fields(FileOptions)})
    is_public = ("visibility", "public") in ((name.lower(), value.lower()) for name, value in file_options.constants)
    options = ImportOptions(**option_values, public_authors=is_public)
    kinds = build_kinds(options)
    if options.visibility and kind_name not in ("posts", "revisions", "all"):
        raise click.UsageError("--visibility is only for posts")
    if options.external_ids and options.id_offset:
        raise click.UsageError("--id-offset is only for numeric ids, not --external-ids")
    if kind_name == "all" and (file_options.mappings or file_options.constants):
        raise click.UsageError("--column and --set describe one file, so they take one KIND")
    files = [(kind_name, path)] if kind_name != "all" else _list_import_files(path, options)
    console, has_failed = Console(stderr=True), False

    def show_message(message: str) -> None:
        console.out(escape_for_terminal(message), highlight=False)

    with ExitStack() as open_files:
        # Every file's header and quoting are validated before the first row of any file is stored.
        sources = []
        for name, file in files:
            prefix = f"{file.name}: " if kind_name == "all" else ""
            stream = cast(io.BufferedReader, open_files.enter_context(click.open_file(file, "rb")))
            lines = open_files.enter_context(closing(LineReader(stream, encoding)))
            try:
                rows = read_rows(lines, kinds[name].columns, partial(_show_note, show_message, prefix), file_options)
            except FileError as error:
                raise FileError(f"{prefix}{error}") from None
            byte_count = os.fstat(stream.fileno()).st_size if stream.seekable() else None
            sources.append(_ImportSource(file, name, kinds[name], lines, rows, byte_count))
        for source in sources:
            if kind_name == "all":
                click.echo(escape_for_terminal(f"{source.path.name}:"))
            report = ImportReport(show_message, max_messages_per_cause=None if all_problems else MAX_MESSAGES_PER_CAUSE)
            _import_source(source, data_directory, console, report)
            has_failed |= report.has_failed
    if options.dry_run:
        click.echo("This was a dry run: nothing was stored.")
    if has_failed:
        raise SystemExit(1)


def _list_import_files(directory: Path, options: ImportOptions) -> list[tuple[str, Path]]:
    if options.dry_run:
        raise click.UsageError("--dry-run validates one file against the stored data, so it takes one KIND")
    kind_names = {file: file.name.partition(".")[0].replace("_", "-") for file in sorted(directory.iterdir())}
    files = [(name, file) for name in KINDS for file in kind_names if kind_names[file] == name]
    if not files:
        raise click.UsageError(f"{directory} has no file that is named after a kind, such as posts.jsonl")
    for file in (file for file, name in kind_names.items() if name not in KINDS):
        click.echo(escape_for_terminal(f"Not imported, as it is not named after a kind: {file.name}"), err=True)
    return [(name, file) for name, file in files if file.stat().st_size]


def _show_note(show_message: Callable[[str], None], prefix: str, note: str) -> None:
    show_message(prefix + note)


def _import_source(source: _ImportSource, data_directory: Path | None, console: Console, report: ImportReport) -> None:
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress_bar:
            task = progress_bar.add_task("Importing", total=source.byte_count)

            def report_progress(byte_offset: int) -> None:
                progress_bar.update(
                    task, completed=byte_offset, description=f"Importing {source.kind_name}: {report.row_count:,} rows"
                )

            async def run_import(mesh: Mesh) -> None:
                # Detects an unreachable deployment within RPC_TIMEOUT_SECONDS instead of the longer batch timeout.
                await mesh.call(FindAccountsRequest(), timeout=RPC_TIMEOUT_SECONDS)
                await import_file(mesh, source.kind, source.lines, source.rows, report, report_progress)

            run_with_mesh(data_directory, run_import)
    except BaseException:
        if report.row_count:
            click.echo("\n".join([*report.format_summary(), "The import stopped early; it is safe to run it again."]))
        raise
    click.echo("\n".join(report.format_summary()))
