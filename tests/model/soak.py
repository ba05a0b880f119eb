"""A long run of the state machine: python -m tests.model.soak [--steps N]."""

import asyncio
import itertools
import multiprocessing
import secrets
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from tests.model.coverage import CoverageCounter
from tests.model.machine import MODEL_ENV, ModelMismatchError, start_runner

# Overrides of MODEL_ENV, assigned to stacks in round-robin order.
VARIANTS = (
    {},
    {"FEEDMESH_INBOX_SIZE": "12", "FEEDMESH_RECENT_SIZE": "6", "FEEDMESH_CELEBRITY_FOLLOWERS": "3"},
    {"FEEDMESH_INBOX_SIZE": "1", "FEEDMESH_RECENT_SIZE": "1", "FEEDMESH_FANOUT_CHUNK": "1"},
    {"FEEDMESH_ADMISSION": "mutual", "FEEDMESH_ACTIVE_SECONDS": "1", "FEEDMESH_INBOX_TTL_SECONDS": "1"},
    {"FEEDMESH_INBOX_SIZE": "40", "FEEDMESH_AGGREGATE_ABOVE": "100", "FEEDMESH_FANOUT_CHUNK": "100"},
)
_EXAMPLES_PER_SEED = 9
_STACK_COUNT = 10


class SoakRun:
    """The state that the worker processes share."""

    def __init__(self, manager, steps, first_seed):
        self.target_steps = steps
        self.first_seed = first_seed
        self.start_time = time.time()
        # The step count of each completed seed.
        self.step_counts = manager.list()
        self.failed = manager.Event()

    def run_worker(self, first_variant, workers):
        coverage = CoverageCounter()
        try:
            asyncio.run(self._run_stacks(first_variant, workers, coverage))
        except BaseException:
            self.failed.set()
            raise
        return coverage

    def _is_finished(self):
        return self.failed.is_set() or sum(self.step_counts[:]) >= self.target_steps

    async def _run_stacks(self, first_variant, workers, coverage):
        seeds = itertools.count(self.first_seed + first_variant, workers)
        for stack_index in itertools.count(first_variant, workers):
            if self._is_finished():
                return
            variant = VARIANTS[stack_index % len(VARIANTS)]
            with tempfile.TemporaryDirectory(prefix="feedmesh-soak-") as directory:
                async with start_runner(Path(directory), MODEL_ENV | variant) as runner:
                    while runner.steps < self.target_steps / _STACK_COUNT and not self._is_finished():
                        await self._run_seed(runner, next(seeds), variant)
                    coverage.update(runner.coverage)

    async def _run_seed(self, runner, seed, variant):
        initial_steps = runner.steps
        try:
            await runner.run_examples(seed, _EXAMPLES_PER_SEED)
        except ModelMismatchError as mismatch:
            raise ModelMismatchError(f"Under {variant or 'the default MODEL_ENV'}, {mismatch}") from None
        self.step_counts.append(runner.steps - initial_steps)
        print(
            f"{sum(self.step_counts[:]):,} of {self.target_steps:,} steps, {time.time() - self.start_time:.0f} s",
            flush=True,
        )


@click.command(help="Compare the product with the reference model, and exit with 1 if they differ.")
@click.option("--steps", default=100_000, type=click.IntRange(1), show_default=True, help="The minimum step count.")
@click.option("--workers", default=2, type=click.IntRange(1, 16), show_default=True, help="Stacks that run at once.")
@click.option("--seed", type=click.IntRange(0), help="The first seed; random by default.")
def main(steps, workers, seed):
    seed = secrets.randbelow(10**9) if seed is None else seed
    print(f"Seeds from {seed}", flush=True)
    spawn, coverage = multiprocessing.get_context("spawn"), CoverageCounter()
    with spawn.Manager() as manager, ProcessPoolExecutor(workers, spawn) as pool:
        soak = SoakRun(manager, steps, seed)
        try:
            for job in [pool.submit(soak.run_worker, worker, workers) for worker in range(workers)]:
                coverage.update(job.result())
        except ModelMismatchError as mismatch:
            sys.exit(str(mismatch))
        total_steps = sum(soak.step_counts[:])
    for target, count in sorted((+coverage).items()):
        print(f"{count:>9,}  {target}")
    if unreached := coverage.get_unreached_targets():
        sys.exit(f"Never reached: {', '.join(unreached)}")
    print(f"{total_steps:,} steps agreed with the model, in {time.time() - soak.start_time:.0f} s")


if __name__ == "__main__":
    main()
