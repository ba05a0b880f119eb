"""Fault injection for a stack's processes. When a method returns, the fault has ended and the process responds."""

import asyncio
import itertools
import shutil

import psutil

from feedmesh.rpc.settings import SERVICES
from tests.harness import faults
from tests.harness.waiting import wait_until

PROCESSES = (*SERVICES, "mysql", "redis", "nats")
DATA_LOSS_FAULTS = [("wipe", "redis"), ("restore", "redis"), ("wipe", "nats"), ("restore", "nats"), ("wipe", "search")]


def generate_fault_schedule(rng, count):
    """Returns `count` faults from shuffled cycles.

    A cycle has a kill, a freeze and a restart of each of PROCESSES, DATA_LOSS_FAULTS twice, and four two-process
    kills.
    """

    def generate_cycle():
        fault_schedule = [
            *itertools.product(("kill", "freeze", "restart"), PROCESSES),
            *DATA_LOSS_FAULTS,
            *DATA_LOSS_FAULTS,
        ]
        fault_schedule += [("kill", *rng.sample(PROCESSES, 2)) for _ in range(4)]
        rng.shuffle(fault_schedule)
        return fault_schedule

    return list(itertools.islice(itertools.chain.from_iterable(iter(generate_cycle, None)), count))


class FaultInjector:
    def __init__(self, deployment, rng):
        self._deployment = deployment
        self._stack = deployment.stack
        self._rng = rng

    async def inject_kill(self, *names):
        async with faults.kill_processes(self._stack, *names):
            await self._wait_random_duration(0.8)

    async def inject_freeze(self, name):
        async with faults.freeze_processes(self._stack, name):
            await self._wait_random_duration(3)

    async def inject_restart(self, name):
        pids = self._stack.pids(name)
        for pid in pids:
            psutil.Process(pid).terminate()
        await asyncio.to_thread(self._stack.wait_restarted, name, pids)

    async def inject_wipe(self, name):
        if name == "redis":
            await self._deployment.redis.flushall()
        else:
            async with faults.kill_processes(self._stack, name):
                shutil.rmtree(self._stack.data / name)

    async def inject_restore(self, name):
        """Snapshots the store `name`, waits for 30 more writes, and restores the snapshot."""
        directory, snapshot = self._stack.data / name, self._stack.data / "snapshot"
        if name == "redis":
            await self._deployment.redis.save()
        async with faults.freeze_processes(self._stack, name):
            shutil.copytree(directory, snapshot)
        await self.wait_for_writes(30)
        async with faults.kill_processes(self._stack, name):
            shutil.rmtree(directory)
            snapshot.rename(directory)
        # Redis would otherwise load dump.rdb on every later start.
        (directory / "dump.rdb").unlink(missing_ok=name != "redis")

    async def wait_for_writes(self, write_count):
        """Waits until `write_count` more writes are acknowledged, so that every fault occurs under traffic."""
        stats = self._deployment.stats
        for target_count in range(stats["writes"] + 1, stats["writes"] + write_count + 1):
            await wait_until(lambda: stats["writes"], target_count.__le__)

    async def _wait_random_duration(self, max_seconds):
        await asyncio.sleep(self._rng.uniform(0.1, max_seconds))
