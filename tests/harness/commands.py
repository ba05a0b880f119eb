"""Runs the `feedmesh` command in a subprocess."""

import json
import os
import subprocess

from feedmesh.dev.service import FEEDMESH_COMMAND


def build_environment(**settings):
    inherited_variables = {name: value for name, value in os.environ.items() if not name.startswith("FEEDMESH_")}
    return inherited_variables | {f"FEEDMESH_{name.upper()}": value for name, value in settings.items()}


def run_feedmesh(*arguments, env=None, **options):
    result = subprocess.run(
        [*FEEDMESH_COMMAND, *map(str, arguments)],
        env=env or build_environment(),
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )
    assert "Traceback" not in result.stderr
    return result


def get_command_error(result):
    """Asserts that the command failed with exactly one error line, and returns that line."""
    assert result.returncode != 0
    (line,) = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    return line


def read_manifest(data_directory):
    return json.loads((data_directory / "stack.json").read_text())
