"""`make bench`: each scenario is a module with `async def run_scenario(bench)`. Run it on an otherwise idle machine."""

import argparse
import importlib
import tempfile
from pathlib import Path

import uvloop

from tests.benchmarks.bench import BenchmarkContext

SCENARIOS = ("pages", "latency", "controls", "delivery", "shapes", "crowds", "search", "live")
SCENARIOS += ("overload", "exact", "imports", "idle", "wide")


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS, help=f"any of {', '.join(SCENARIOS)}, huge")
    parser.add_argument("--rounds", type=int, default=3, help="figures are medians of this many interleaved rounds")
    parser.add_argument("--scale", type=float, default=1, help="multiplies sizes and durations; 0.02 is a smoke test")
    parser.add_argument("--graph", type=Path, help="an edge list with ids from 0, in place of the generated graph")
    parser.add_argument("--mutual", action="store_true", help="each edge of the graph is a follow in both directions")
    parser.add_argument("--posts", type=int, help="how many posts the pages scenario loads")
    parser.add_argument("--json", type=Path, default=Path("build/bench.json"), help="where to write the figures")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="feedmesh-bench-") as temp_directory:
        bench = BenchmarkContext(options, Path(temp_directory))
        for name in options.scenarios:
            print(f"\n{name}", flush=True)
            uvloop.run(importlib.import_module(f"tests.benchmarks.{name}").run_scenario(bench))
            bench.write_json()


if __name__ == "__main__":
    main()
