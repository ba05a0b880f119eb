"""The durable queue of post sets whose derived state must be re-evaluated."""

import secrets
from collections.abc import Collection, Sequence
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from feedmesh.core.ids import get_now_ms
from feedmesh.post.store.children import REPLY_KINDS
from feedmesh.storage.mysql import QueryExecutor, Transaction


class JobKind(IntEnum):
    """Selects a job's posts. The values are persisted in the `kind` column."""

    ALL_POSTS = 0
    POSTS_OF_AUTHOR = 1
    REPLIES_TO_POST = 2


class ReevaluationJob(NamedTuple):
    subject_id: int
    kind: int
    # A random value that each enqueue replaces, which invalidates the progress of a running batch.
    token: int
    last_post_id: int


def enqueue_jobs(transaction: Transaction, kind: JobKind, subject_ids: Collection[int]) -> None:
    """Adds a job for each of `subject_ids`, or restarts the existing one."""
    token, queued_ms = secrets.randbits(63), get_now_ms()
    transaction.queue_insert(
        "post_reevaluations (subject_id, kind, token, last_post_id, queued_ms)",
        [(subject_id, kind.value, token, 0, queued_ms) for subject_id in sorted(subject_ids)],
        "token = VALUES(token), last_post_id = 0",
    )


async def load_jobs(executor: QueryExecutor, limit: int) -> list[ReevaluationJob]:
    sql = "SELECT subject_id, kind, token, last_post_id FROM post_reevaluations ORDER BY queued_ms LIMIT %s"
    return [ReevaluationJob(*row) for row in await executor.fetch_rows(sql, limit)]


async def load_next_post_ids(
    executor: QueryExecutor, jobs: Sequence[ReevaluationJob], limit: int
) -> dict[ReevaluationJob, list[int]]:
    """Returns the next `limit` post ids of each job, in ascending order."""
    queries = {job: _build_queries(job, limit) for job in jobs}
    results = iter(await executor.fetch_result_sets(";".join(sql for job in jobs for sql in queries[job])))
    return {
        job: sorted({post_id for rows in islice(results, len(queries[job])) for (post_id,) in rows})[:limit]
        for job in jobs
    }


async def record_progress(
    executor: QueryExecutor, post_ids_by_job: dict[ReevaluationJob, list[int]], limit: int
) -> None:
    """Deletes each job with fewer than `limit` ids in `post_ids_by_job`, and advances and requeues the others."""
    statements = []
    for job, post_ids in post_ids_by_job.items():
        condition = (
            f"subject_id = {job.subject_id} AND kind = {job.kind}"
            f" AND token = {job.token} AND last_post_id = {job.last_post_id}"
        )
        if len(post_ids) < limit:
            statements.append(f"DELETE FROM post_reevaluations WHERE {condition}")
        else:
            assignments = f"last_post_id = {post_ids[-1]}, queued_ms = {get_now_ms()}"
            statements.append(f"UPDATE post_reevaluations SET {assignments} WHERE {condition}")
    await executor.fetch_result_sets(";".join(statements))


def _build_queries(job: ReevaluationJob, limit: int) -> list[str]:
    """Returns the queries for the next `limit` post ids of `job`.

    Undeleted posts are queried first, so a post that is deleted between two queries is not skipped.
    """
    match job.kind:
        case JobKind.POSTS_OF_AUTHOR:
            column = "entry_id"
            sources = [
                f"{table} WHERE author_id = {job.subject_id} AND" for table in ("post_entries", "post_deleted_entries")
            ]
        case JobKind.REPLIES_TO_POST:
            column = "id"
            sources = [
                f"post_children WHERE parent_id = {job.subject_id} AND kind = {kind} AND" for kind in REPLY_KINDS
            ]
        case _:
            column, sources = "id", ["post_posts WHERE"]
    return [
        f"SELECT {column} FROM {source} {column} > {job.last_post_id} ORDER BY {column} LIMIT {limit}"
        for source in sources
    ]
