"""Measures the throughput and memory usage of `feedmesh import` at 1× and 10× the row count."""

import asyncio
import csv
import random
import time
from collections import defaultdict
from contextlib import suppress

import psutil

from feedmesh.dev.service import FEEDMESH_COMMAND
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.meters import CpuMeter, get_server_processes

_TARGETS = {"follows": 50_000, "posts": 5000}
_TIMEOUT_SECONDS = 1800


def _generate_follows(rng, account_count):
    """Generates 25 follows per account, with followees drawn from a long-tailed distribution."""
    yield "follower", "followee"
    for follower in range(1, account_count + 1):
        followees = set()
        while len(followees) < 25:
            followees |= {int(account_count * rng.random() ** 2.5) + 1} - {follower}
        yield from ((follower, followee) for followee in followees)


def _generate_posts(rng, account_count):
    """Yields two CSV rows per account, 60 s apart. Mention, tag, link and `reply_to` each have probability 0.2."""
    yield "id", "author", "created_at", "visibility", "reply_to", "text"
    for index in range(account_count * 2):
        extras = (f"@user{rng.randint(1, account_count)}", f"#tag{rng.randrange(1000)}", f"https://example.com/{index}")
        text = " ".join([*rng.choices(data.WORDS, k=18), *(extra for extra in extras if rng.random() < 0.2)])
        parent = f"p{rng.randrange(index)}" if index and rng.random() < 0.2 else ""
        yield f"p{index}", rng.randint(1, account_count), 1_600_000_000 + index * 60, "public", parent, text


async def run_scenario(bench):
    results = defaultdict(list)
    for _ in bench.rounds:
        for scale_factor in (1, 10):
            account_count = bench.scale_size(10_000, min_size=100) * scale_factor
            async with bench.start_deployment() as deployment:
                await data.load_profiles(deployment, range(1, account_count + 1))
                for kind, rows in (("follows", _generate_follows), ("posts", _generate_posts)):
                    measured = await _measure_import(deployment, kind, rows(random.Random(1), account_count))
                    for name, value in measured.items():
                        results[kind, scale_factor, name].append(value)

    for kind, target in _TARGETS.items():
        for scale_factor in (1, 10):
            rows, label = results[kind, scale_factor, "rows"], f"{results[kind, scale_factor, 'rows'][0]:,} {kind}"
            bench.record_result(
                f"{label}, stored",
                compute_ratios(rows, results[kind, scale_factor, "stored"]),
                "rows/s",
                at_least=target,
            )
            bench.record_result(
                f"{label}, until settled", compute_ratios(rows, results[kind, scale_factor, "settled"]), "rows/s"
            )
            for name in ("the command", "the services"):
                bench.record_result(f"{label}, peak memory of {name}", results[kind, scale_factor, name], "MiB")
        for name, description, max_ratio in (
            ("stored", "time", 12),
            ("the command", "command's memory", 1.2),
            ("the services", "services' memory", 1.2),
        ):
            growth = compute_ratios(results[kind, 10, name], results[kind, 1, name])
            bench.record_result(f"Ten times the {kind}: {description}", growth, "×", at_most=max_ratio)


async def _measure_import(deployment, kind, rows):
    path = deployment.stack.data / f"{kind}.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        count = sum(bool(writer.writerow(row)) for row in rows) - 1
    pids = get_server_processes(deployment.stack)
    services = [psutil.Process(pid) for name in pids.keys() - {"mysql", "redis", "nats"} for pid in pids[name]]
    peaks = {"the command": 0, "the services": 0}

    with CpuMeter(pids) as cpu:
        start = time.perf_counter()
        command = await asyncio.create_subprocess_exec(
            *FEEDMESH_COMMAND, "import", kind, path, "--data", deployment.stack.data, stdout=asyncio.subprocess.PIPE
        )
        monitored_processes = {"the command": [psutil.Process(command.pid)], "the services": services}
        output_task = asyncio.create_task(command.communicate())
        while not (await asyncio.wait([output_task], timeout=0.1))[0]:
            for name, processes in monitored_processes.items():
                with suppress(psutil.NoSuchProcess):
                    peaks[name] = max(peaks[name], sum(map(_get_memory_mebibytes, processes)))
        import_seconds = time.perf_counter() - start
    assert command.returncode == 0
    assert f"Imported: {count:,}." in output_task.result()[0].decode()
    await deployment.mesh.settle(_TIMEOUT_SECONDS)
    print(f"  {count:,} {kind}: {cpu.seconds / count * 1e6:.0f} µs of server CPU a row; {cpu.format_shares()}")
    return {"rows": count, "stored": import_seconds, "settled": time.perf_counter() - start, **peaks}


def _get_memory_mebibytes(process):
    """Returns the RSS of `process` in MiB, excluding mapped files (a search index) that the kernel can reclaim."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 2**20
