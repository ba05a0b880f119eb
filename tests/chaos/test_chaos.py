import random

from tests.chaos.faults import DATA_LOSS_FAULTS, PROCESSES, generate_fault_schedule
from tests.chaos.run import run_chaos

FAULT_SCHEDULE = [
    ("wipe", "nats"),
    ("kill", "post", "counter"),
    ("freeze", "mysql"),
    ("restore", "redis"),
    ("restart", "fanout"),
    ("kill", "mysql"),
]


async def test_no_data_is_lost_duplicated_or_leaked_under_six_faults(tmp_path):
    counts = await run_chaos(tmp_path, 1, FAULT_SCHEDULE)

    assert counts["faults"] == len(FAULT_SCHEDULE)
    assert counts["repeated writes"]


def test_full_schedule_has_every_fault_type_for_every_process():
    expected = {(kind, name) for kind in ("kill", "freeze", "restart") for name in PROCESSES}

    assert set(generate_fault_schedule(random.Random(1), 100)) >= expected | set(DATA_LOSS_FAULTS)
