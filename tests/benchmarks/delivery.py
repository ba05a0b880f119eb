"""Measures deliveries per CPU-second to 9,999 full inboxes against a sorted-set baseline, and bytes per entry."""

import os
from collections import Counter
from itertools import cycle, islice

import redis

from feedmesh.core.ids import get_first_id_at, get_now_ms
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.inboxes import DeliveryConfirmations, read_inboxes, seed_inboxes
from tests.benchmarks.meters import CpuMeter, format_cpu_shares, get_server_processes

_INBOX_SIZE = 500
# An inbox is trimmed once per _TRIM_INTERVAL pushes, so a round of that many posts includes the amortized trim cost.
_TRIM_INTERVAL = _INBOX_SIZE // 2
_AUTHORS = range(1, 26)
_COPY_SCRIPT = "for _, key in ipairs(KEYS) do redis.call('COPY', 'baseline:0', key) end"


class SortedSetBaseline:
    """Baseline fan-out that runs ZADD and ZREMRANGEBYRANK for each follower in a redis-py pipeline."""

    def __init__(self, deployment, followers, entry_ids):
        self._redis = redis.Redis.from_url(deployment.stack.settings.redis_url)
        self._pids = {"client": [os.getpid()], "redis": deployment.stack.pids("redis")}
        self._keys = [f"baseline:{follower}" for follower in followers]
        self._last_entry_id = entry_ids[-1]
        self._redis.zadd("baseline:0", {entry_id: entry_id >> 22 for entry_id in entry_ids})
        for keys in data.split_batches(self._keys, 500):
            self._redis.eval(_COPY_SCRIPT, len(keys), *keys)

    def measure_rate(self, post_count):
        with CpuMeter(self._pids) as cpu:
            for _ in range(post_count):
                self._last_entry_id += 1 << 22
                for keys in data.split_batches(self._keys, 1000):
                    pipeline = self._redis.pipeline(transaction=False)
                    for key in keys:
                        pipeline.zadd(key, {self._last_entry_id: self._last_entry_id >> 22})
                        pipeline.zremrangebyrank(key, 0, -_INBOX_SIZE - 1)
                    assert pipeline.execute() == [1] * (2 * len(keys))
        return post_count * len(self._keys) / cpu.seconds


async def run_scenario(bench):
    followers = range(100, 100 + bench.scale_size(9999, min_size=100))
    initial_entry_ids = [get_first_id_at(get_now_ms() - 1_000_000 + index) for index in range(_INBOX_SIZE)]
    async with bench.start_deployment() as deployment, DeliveryConfirmations(deployment) as confirmations:
        await data.load_profiles(deployment, [*_AUTHORS, *followers], named=False)
        await data.load_follows(deployment, [(follower, author) for author in _AUTHORS for follower in followers])
        await seed_inboxes(deployment, followers, initial_entry_ids)
        baseline = SortedSetBaseline(deployment, followers, initial_entry_ids)

        async def measure_delivery(post_count):
            """Returns the post ids, the delivery CPU seconds by process, and the total CPU seconds including
            publishing.

            One post per author is queued for fan-out at a time, so that no push contains two entries.
            """
            post_ids, delivery_cpu = [], Counter()
            with CpuMeter(get_server_processes(deployment.stack)) as total_cpu:
                for authors in data.split_batches(islice(cycle(_AUTHORS), post_count), len(_AUTHORS)):
                    async with deployment.freeze_processes("fanout"):
                        batch_ids = [
                            (await deployment.call(data.generate_plain_post(author))).post.id for author in authors
                        ]
                        cpu = CpuMeter(get_server_processes(deployment.stack)).__enter__()
                    for post_id in reversed(batch_ids):
                        await confirmations.wait_for_entry(post_id, poll_interval=0.1 * (post_id == batch_ids[-1]))
                    cpu.__exit__()
                    delivery_cpu.update(cpu.seconds_by_name)
                    post_ids += batch_ids
            return post_ids, delivery_cpu, total_cpu.seconds

        sizes = [await _measure_bytes_per_entry(deployment, followers)]
        await measure_delivery(_TRIM_INTERVAL - 1)
        sizes.append(await _measure_bytes_per_entry(deployment, followers))
        baseline_rates, delivery_rates, end_to_end_rates = [], [], []
        for _ in bench.rounds:
            baseline_rates.append(baseline.measure_rate(10))
            post_ids, delivery_cpu, total_cpu = await measure_delivery(_TRIM_INTERVAL)
            delivery_rates.append(_TRIM_INTERVAL * len(followers) / delivery_cpu.total())
            end_to_end_rates.append(_TRIM_INTERVAL * len(followers) / total_cpu)
            async for key, entry_ids in read_inboxes(deployment, followers):
                assert sorted(entry_ids)[-_TRIM_INTERVAL:] == post_ids, key
                assert _INBOX_SIZE <= len(entry_ids) <= _INBOX_SIZE + _TRIM_INTERVAL, key

    bench.record_result("The baseline: deliveries per CPU-second", baseline_rates, "/s")
    bench.record_result(f"Event to {len(followers):,} full inboxes: deliveries per CPU-second", delivery_rates, "/s")
    bench.record_result("  against the baseline", compute_ratios(delivery_rates, baseline_rates), "×", at_least=7.5)
    print(f"    {format_cpu_shares(delivery_cpu)}")
    bench.record_result(
        "  the same with the CPU of publishing each post alone", compute_ratios(end_to_end_rates, baseline_rates), "×"
    )
    bench.record_result("Redis bytes per entry of a full inbox, at its worst", [max(sizes)], "bytes", at_most=21)


async def _measure_bytes_per_entry(deployment, followers):
    """Returns the mean inbox memory usage, including key, header and untrimmed entries, divided by _INBOX_SIZE."""
    sample = [key async for key, _ in read_inboxes(deployment, followers[:100])]
    return sum([await deployment.redis.memory_usage(key, samples=0) for key in sample]) / len(sample) / _INBOX_SIZE
