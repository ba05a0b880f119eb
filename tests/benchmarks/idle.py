"""Measures the CPU and memory usage of an idle stack."""

import asyncio

import psutil

from tests.benchmarks.meters import CpuMeter, get_server_processes


async def run_scenario(bench):
    seconds, cpu_percentages = bench.scale_size(20.0, min_size=1), []
    async with bench.start_deployment() as deployment:
        await deployment.wait_until_recovered()
        pids = get_server_processes(deployment.stack) | {"gateway": deployment.stack.pids("gateway")}
        with CpuMeter(pids) as total_cpu:
            for _ in bench.rounds:
                with CpuMeter(pids) as cpu:
                    await asyncio.sleep(seconds)
                cpu_percentages.append(100 * cpu.seconds / seconds)
        for name, (pid,) in pids.items():
            bench.record_result(f"Idle {name}: memory", [psutil.Process(pid).memory_info().rss / 2**20], "MiB")
            bench.record_result(
                "  CPU", [100 * total_cpu.seconds_by_name[name] / seconds / len(cpu_percentages)], "% of a core"
            )
    bench.record_result("An idle stack: CPU", cpu_percentages, "% of a core", at_most=2)
