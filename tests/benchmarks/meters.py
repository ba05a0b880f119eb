"""Measurement of CPU time and latency."""

import statistics
import time

import psutil

from feedmesh.rpc.settings import SERVICES


def get_server_processes(stack):
    """Returns the pids of the services and stores of `stack`, keyed by name."""
    return {name: stack.pids(name) for name in (*SERVICES, "mysql", "redis", "nats")}


class CpuMeter:
    """Measures the user and system CPU seconds that the processes in `pids_by_name` use inside a `with` block."""

    def __init__(self, pids_by_name):
        self._processes = {name: list(map(psutil.Process, pids)) for name, pids in pids_by_name.items()}

    def __enter__(self):
        self._before = self._read_cpu_seconds()
        return self

    def __exit__(self, *exception):
        self.seconds_by_name = {
            name: seconds - self._before[name] for name, seconds in self._read_cpu_seconds().items()
        }
        self.seconds = sum(self.seconds_by_name.values())

    def format_shares(self):
        return format_cpu_shares(self.seconds_by_name)

    def _read_cpu_seconds(self):
        return {name: sum(sum(process.cpu_times()[:2]) for process in group) for name, group in self._processes.items()}


def format_cpu_shares(seconds_by_name):
    ranked = sorted(seconds_by_name.items(), key=lambda item: -item[1])
    return ", ".join(f"{name} {seconds / sum(seconds_by_name.values()):.0%}" for name, seconds in ranked if seconds)


async def measure_call_ms(call):
    """Returns the duration of `call` in milliseconds."""
    start = time.perf_counter()
    await call()
    return (time.perf_counter() - start) * 1000


async def measure_median_ms(call, sample_count, before=None):
    """Returns the median latency in ms of `sample_count` sequential calls. `before` runs untimed before each call."""
    samples = []
    for _ in range(sample_count):
        if before:
            await before()
        samples.append(await measure_call_ms(call))
    return statistics.median(samples)
