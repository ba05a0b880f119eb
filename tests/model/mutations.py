"""Mutation tests of the state machine: python -m tests.model.mutations [FAULT...].

Each mutation is applied to a temporary copy of the source, and the state machine must detect it.
"""

import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from tests.model.machine import MODEL_ENV, ModelMismatchError, start_runner

ROOT = Path(__file__).parents[2]
_SOURCES = ("libs", "services")
_SEEDS, _EXAMPLE_COUNT = range(1, 6), 10

# Maps each mutation name to (path, unique source text, replacement, expected failure message substrings).
MUTATIONS = {
    "inclusive-cursor": (
        "services/feedmesh/fanout/inbox_format.py",
        "end = bisect_left(self.sorted_ids, before)",
        "end = bisect_right(self.sorted_ids, before)",
        ("hidden, repeated or out of order", "is not full"),
    ),
    "no-cold-fallback": (
        "services/feedmesh/fanout/timeline_reader.py",
        "return await self._read_from_database(request)",
        "return pb.TimelineSlice(covered=True, end=True, follows_version=request.follows_version,"
        " posts_version=request.posts_version)",
        ("is missing", "unread, not"),
    ),
    "skipped-block-check": (
        "libs/feedmesh/visibility/rules.py",
        "if relationship.blocking or relationship.blocked_by:\n            return pb.EXCLUSION_BLOCKED\n"
        "        if post.taken_down:",
        "if post.taken_down:",
        ("may see", "may not see", "hidden, repeated or out of order", "product returned OK", "'quoted': (True"),
    ),
    "trusted-failover": (
        "services/feedmesh/fanout/inbox_format.py",
        "self.has_current_replication_id = self.header.run_id == run_id",
        "self.has_current_replication_id = bool(self.header.run_id)",
        ("is missing", "ROUTE_PENDING", "unread, not"),
    ),
    "unannounced-handover": (
        "services/feedmesh/fanout/delivery.py",
        "[encode_element(-author_id)] if delivery.handover else list(",
        "list(",
        ("is missing", "ROUTE_PENDING", "unread, not"),
    ),
    "undone-repost-notifies": (
        "libs/feedmesh/visibility/notifications.py",
        "action in active_reactions and",
        "(action.kind == pb.NOTIFICATION_KIND_REPOST or action in active_reactions) and",
        ("a notification should be hidden", "unread notifications"),
    ),
    "ignored-keyword": (
        "libs/feedmesh/visibility/rules.py",
        "return pb.EXCLUSION_KEYWORD",
        "pass",
        (
            "hidden, repeated or out of order",
            "'quoted': (True",
            "'muted': (False, True)",
            "ExplainFeed for viewer",
            "unread, not",
        ),
    ),
}


def apply_mutation(name):
    """Returns the path of a mutation's file, and its text with the mutation applied."""
    path, old, new, _ = MUTATIONS[name]
    text = (ROOT / path).read_text()
    assert text.count(old) == 1, f"{name} no longer applies: {path} contains {old!r} {text.count(old)} times"
    return path, text.replace(old, new)


async def detect_mutation(name, directory):
    """Returns whether the state machine detected the mutation."""
    path, text = apply_mutation(name)
    for source in _SOURCES:
        shutil.copytree(ROOT / source, directory / source, ignore=shutil.ignore_patterns("__pycache__"))
    (directory / path).write_text(text)
    env = MODEL_ENV | {"PYTHONPATH": os.pathsep.join(str(directory / source) for source in _SOURCES)}
    async with start_runner(directory / "stack", env) as runner:
        try:
            for seed in _SEEDS:
                await runner.run_examples(seed, _EXAMPLE_COUNT)
        except ModelMismatchError as mismatch:
            failure_messages = "".join(line for line in str(mismatch).splitlines() if "AssertionError" in line)
            if matches := [substring for substring in MUTATIONS[name][3] if substring in failure_messages]:
                print(f"{name}: found after {runner.steps} steps ({matches[0]!r})", flush=True)
                return True
            print(f"{name}: the machine failed for another reason, {mismatch}", flush=True)
        else:
            print(f"{name}: NOT found in {runner.steps} steps", flush=True)
    return False


async def detect_mutations(names):
    detections = []
    for name in names:
        with tempfile.TemporaryDirectory(prefix="feedmesh-planted-") as directory:
            detections.append(await detect_mutation(name, Path(directory)))
    return all(detections)


@click.command(help="Apply each mutation, and exit with 1 unless the state machine detects all of them.")
@click.argument("faults", nargs=-1, type=click.Choice(list(MUTATIONS)))
def main(faults):
    sys.exit(not asyncio.run(detect_mutations(faults or MUTATIONS)))


if __name__ == "__main__":
    main()
