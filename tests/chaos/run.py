"""Runs rounds of faults under traffic.

The product is compared with the model after each round, because a later wipe could mask an inconsistency.
"""

import asyncio
import random
from collections import Counter

from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.fanout_pb2 import SetStrategyRequest
from feedmesh.v1.operations_pb2 import GetStatusRequest
from tests.chaos.contention_workload import ContentionWorkload
from tests.chaos.faults import FaultInjector
from tests.chaos.model_workload import ModelWorkload, draw_steps
from tests.chaos.retrying_client import RetryingDeployment
from tests.model.machine import MODEL_ENV
from tests.model.perturbations import STRATEGIES

# The optional-source timeout is below a call's first timeout, so that pages are served and checked while an optional
# source is down.
ENV = MODEL_ENV | {"FEEDMESH_OPTIONAL_BUDGET_MS": "500"}
_FAULTS_PER_ROUND = 10
_MODEL_WORKLOAD_COUNT = 4


class ChaosRun:
    def __init__(self, deployment, seed, steps, log):
        self._deployment = deployment
        self._rng = random.Random(seed)
        self._steps = steps
        self._print_log = log
        self._faults = FaultInjector(deployment, self._fork_rng())
        self.workloads = []
        self.fault_counts = Counter()

    async def run_round(self, fault_schedule, strategy):
        deployment, stop_event, first_index = self._deployment, asyncio.Event(), len(self.workloads)
        await deployment.call(SetStrategyRequest(strategy=strategy))

        async def run_workloads(create_workload):
            while not stop_event.is_set():
                self.workloads.append(workload := create_workload())
                await workload.run_workload(stop_event)

        async with asyncio.TaskGroup() as group:
            group.create_task(run_workloads(lambda: ContentionWorkload(deployment, self._fork_rng())))
            for rng in [self._fork_rng() for _ in range(_MODEL_WORKLOAD_COUNT)]:
                group.create_task(run_workloads(lambda rng=rng: ModelWorkload(deployment, rng, self._steps)))
            await self._faults.wait_for_writes(100)
            for kind, *names in fault_schedule:
                self.fault_counts[kind] += 1
                self._print_log(f"{self.fault_counts.total():4} {kind} {' and '.join(names)}")
                await getattr(self._faults, f"inject_{kind}")(*names)
                await self._faults.wait_for_writes(20)
            stop_event.set()
        await self.compare_with_model(self.workloads[first_index:])

    async def compare_with_model(self, workloads):
        deployment = self._deployment
        await deployment.settle()
        deployment.retries_degraded = True
        for workload in workloads:
            await workload.compare_with_model()
        deployment.retries_degraded = False
        for name in SERVICES:
            assert not (await deployment.call(GetStatusRequest(), service=name)).parked_events, (
                f"{name} has dead-lettered events"
            )
        self._print_log(f"     {len(workloads)} workloads agree with the model")

    def _fork_rng(self):
        return random.Random(self._rng.random())


async def run_chaos(directory, seed, fault_schedule, env=ENV, log=print):
    """Starts a stack in `directory`, injects `fault_schedule`, and returns the fault, workload and call counts."""
    steps = draw_steps(seed, example_count=4 + len(fault_schedule) // 2)
    with Stack(directory, env) as stack:
        async with Mesh(stack.settings) as mesh, RetryingDeployment(stack, mesh, env) as deployment:
            run = ChaosRun(deployment, seed, steps, log)
            start_indexes = range(0, len(fault_schedule), _FAULTS_PER_ROUND)
            for round_index, start in enumerate(start_indexes):
                await run.run_round(
                    fault_schedule[start : start + _FAULTS_PER_ROUND], STRATEGIES[round_index % len(STRATEGIES)]
                )
            if len(start_indexes) > 1:
                await run.compare_with_model(run.workloads)
            return {
                "faults": run.fault_counts.total(),
                **run.fault_counts,
                "workloads": len(run.workloads),
                **deployment.stats,
            }
