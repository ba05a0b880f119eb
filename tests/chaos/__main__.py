"""Command-line entry point of the chaos test: `python -m tests.chaos`."""

import asyncio
import os
import random
import shutil
import tempfile
from pathlib import Path

import click

from tests.chaos.faults import generate_fault_schedule
from tests.chaos.run import ENV, run_chaos

ROOT = Path(__file__).parents[2]
_SOURCES = ("libs", "services")
# Maps each mutation name to (path, unique source text, replacement). A mutation fails only under an injected fault.
MUTATIONS = {
    "no-replay": (
        "libs/feedmesh/events/outbox.py",
        "{self._table} WHERE stream <> {self._generation}",
        "{self._table} WHERE stream = 0",
    ),
}


def apply_mutation(name, directory):
    """Copies the source with the named mutation applied, and returns the environment that runs the copy."""
    path, old, new = MUTATIONS[name]
    text = (ROOT / path).read_text()
    assert text.count(old) == 1, f"{name} no longer applies to {path}"
    for source in _SOURCES:
        shutil.copytree(ROOT / source, directory / source, ignore=shutil.ignore_patterns("__pycache__"))
    (directory / path).write_text(text.replace(old, new))
    return {"PYTHONPATH": os.pathsep.join(str(directory / source) for source in _SOURCES)}


@click.command(
    help="Inject faults into a temporary stack under traffic, and fail if data is lost, duplicated or leaked."
)
@click.option("--faults", default=100, show_default=True, type=click.IntRange(1))
@click.option(
    "--seed", default=1, show_default=True, help="Fixes the faults and the steps, but not how they interleave."
)
@click.option("--only", metavar="PROCESS", help="Inject faults only into this service or store.")
@click.option(
    "--plant", type=click.Choice(list(MUTATIONS)), help="Run a copy of the source with a bug, which must fail."
)
def main(faults, seed, only, plant):
    fault_schedule = [
        fault
        for fault in generate_fault_schedule(random.Random(seed), faults * 100)
        if not only or fault[1:] == (only,)
    ][:faults]
    if not fault_schedule:
        raise click.BadParameter("is not a service or store name", param_hint="--only")
    directory = Path(tempfile.mkdtemp(prefix="feedmesh-chaos-"))
    click.echo(f"The stack's data and logs are in {directory}, and stay there if the run fails.")
    env = ENV | (apply_mutation(plant, directory) if plant else {})
    for name, count in asyncio.run(run_chaos(directory / "stack", seed, fault_schedule, env, click.echo)).items():
        click.echo(f"{name:<18}{count:8,}")
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
