"""Workloads that run the state machine's steps, each with its own accounts and model.

A workload waits for each response, so the model determines exactly what each read may return. Several run
concurrently.
"""

import asyncio
import itertools

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.model.coverage import CoverageCounter
from tests.model.machine import CHECK, PAIRS, STEP, STEPS_PER_EXAMPLE
from tests.model.scenario import ACCOUNT_COUNT, Scenario

# Faults replace the model's perturbations. Steps that set a short expiry are excluded, as it could elapse during a
# retry.
_EXCLUDED_STEPS = {None, "apply_perturbation", "drop_cache_key", "release_events", "expire_post", "mute_until_expired"}
_SPOT_CHECKS = (
    "compare_first_page",
    "compare_next_page",
    "compare_home",
    "compare_refresh",
    "post",
    "user_feed",
    "notifications",
    "secondary_feed",
)


def draw_steps(random_seed, example_count):
    """Returns about 80 (step, check) pairs for each of `example_count` examples, determined by `random_seed`."""
    generated_steps = []

    @seed(random_seed)
    @settings(
        max_examples=example_count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(st.tuples(STEP, CHECK), min_size=100, max_size=100))
    def collect_steps(steps):
        generated_steps.extend(pair for pair in steps if pair[0][0] not in _EXCLUDED_STEPS)

    collect_steps()
    return generated_steps


class NullPerturbationInjector:
    """A no-op replacement for the model's perturbations, which need exclusive use of a stack."""

    async def reset_state(self):
        pass

    async def set_strategy(self, strategy):
        pass

    async def release_events(self):
        return 0


class ModelWorkload:
    def __init__(self, deployment, rng, steps):
        self._rng = rng
        self._steps = steps
        self._scenario = Scenario(deployment, NullPerturbationInjector(), CoverageCounter())
        self._log = []
        self._start_indexes = itertools.cycle((0, 1))

    async def run_workload(self, stop_event):
        """Runs STEPS_PER_EXAMPLE steps, or returns early once `stop_event` is set."""
        rng, scenario = self._rng, self._scenario
        history = [(rng.randrange(ACCOUNT_COUNT), "PUBLIC", rng.randrange(24)) for _ in range(4)]
        await self._run_logged(
            "set_up_accounts", scenario.set_up_accounts, "", rng.sample(PAIRS, rng.randint(14, 24)), history
        )
        for _ in range(STEPS_PER_EXAMPLE):
            if stop_event.is_set():
                return
            step, (check, arguments) = rng.choice(self._steps)
            await self._run_logged("run_step", scenario.run_step, *step)
            if check != "spot_check":
                arguments = {
                    "read_name": rng.choice(_SPOT_CHECKS),
                    "user": rng.randrange(ACCOUNT_COUNT),
                    "page_size": rng.randint(3, 8),
                }
            await self._run_logged("spot_check", scenario.spot_check, **arguments)
            # The delay leaves CPU time for a process that is restarting.
            await asyncio.sleep(rng.uniform(0, 0.1))

    async def compare_with_model(self):
        """Compares every account's home feed and the posts' counters. The other reads alternate between accounts on
        each call.
        """
        for user in range(next(self._start_indexes), ACCOUNT_COUNT, 2):
            await self._run_logged("compare_settled", self._scenario.compare_settled, user, self._rng.randint(5, 8))

    async def _run_logged(self, name, method, *args, **kwargs):
        self._log.append(f"{name} {args or ''} {kwargs or ''}")
        try:
            await method(*args, **kwargs)
        except Exception as error:
            error.add_note("\n".join([f"{getattr(self._scenario, 'accounts', '')} after:", *self._log[-12:]]))
            raise
