"""The context of a benchmark scenario: it starts stacks, scales sizes and records results."""

import json
import shutil
import statistics
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from tests.harness.deployment import DEFAULT_ENV, Deployment


class BenchmarkContext:
    def __init__(self, options, temp_directory):
        self.options = options
        self.rounds = range(options.rounds)
        self._temp_directory = temp_directory
        self._results = []

    def scale_size(self, size, min_size=1):
        return max(min_size, type(size)(size * self.options.scale))

    @asynccontextmanager
    async def start_deployment(self, **settings):
        """Starts a new stack with `settings` applied over DEFAULT_ENV, which disables the publish rate limit."""
        env = DEFAULT_ENV | {f"FEEDMESH_{name.upper()}": str(value) for name, value in settings.items()}
        data_directory = Path(tempfile.mkdtemp(dir=self._temp_directory))
        with Stack(data_directory, env) as stack:
            async with Mesh(stack.settings) as mesh, Deployment(stack, mesh, env) as deployment:
                yield deployment
        shutil.rmtree(data_directory)

    def record_result(self, name, values, unit, *, at_most=None, at_least=None):
        """Records and prints the median and range of `values`, and whether the median meets `at_most` or `at_least`."""
        median = statistics.median(values)
        target_status = ""
        if at_most is not None:
            target_status = f"target ≤ {at_most:g}: {'met' if median <= at_most else 'MISSED'}"
        elif at_least is not None:
            target_status = f"target ≥ {at_least:g}: {'met' if median >= at_least else 'MISSED'}"
        value_range = f"({_format_number(min(values))}–{_format_number(max(values))})" if len(values) > 1 else ""
        print(f"  {name:<62}{_format_number(median):>9} {unit:<12}{value_range:<20}{target_status}", flush=True)
        self._results.append({"name": name, "median": median, "rounds": values, "unit": unit, "verdict": target_status})

    def write_json(self):
        self.options.json.parent.mkdir(parents=True, exist_ok=True)
        self.options.json.write_text(json.dumps(self._results, indent=2, ensure_ascii=False) + "\n")


def compute_ratios(numerators, denominators):
    return [numerator / denominator for numerator, denominator in zip(numerators, denominators, strict=True)]


def _format_number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
