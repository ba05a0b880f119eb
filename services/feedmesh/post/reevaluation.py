"""Re-evaluates posts after a change of their author's account or of an ancestor. Every step is idempotent."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from itertools import batched

from feedmesh.post.store.authors import delete_unused_author_rows, load_account_flags
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import load_posts
from feedmesh.post.store.reevaluation_queue import JobKind, load_jobs, load_next_post_ids, record_progress
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.events_pb2 import Event
from feedmesh.visibility.account_lookups import load_profiles
from feedmesh.visibility.derived_state import is_account_outdated

_POSTS_PER_TRANSACTION = 200
_JOBS_PER_TRANSACTION = 50
_ACCOUNTS_PER_TRANSACTION = 500


class PostReevaluator:
    def __init__(self, store: PostStore, mesh: Mesh) -> None:
        self._store = store
        self._mesh = mesh
        self._batch_lock = asyncio.Lock()

    async def handle_profile_events(self, events: Sequence[Event]) -> None:
        user_ids = sorted({user_id for event in events for user_id in event.user_ids})
        for batch in batched(user_ids, _ACCOUNTS_PER_TRANSACTION, strict=False):
            profiles = await load_profiles(self._mesh, batch)
            flags = await load_account_flags(self._store.database, batch)
            if outdated_ids := [user_id for user_id in profiles if is_account_outdated(flags, profiles[user_id])]:
                await self._reevaluate_batch((), outdated_ids)

    async def drain_queue(self) -> bool:
        """Runs jobs until the queue is empty, and returns True."""
        database = self._store.database
        while True:
            async with self._batch_lock:
                if not (jobs := await load_jobs(database, _JOBS_PER_TRANSACTION)):
                    return True
                limit = _POSTS_PER_TRANSACTION // len(jobs)
                post_ids_by_job = await load_next_post_ids(database, jobs, limit)
                await self._reevaluate_batch(
                    {post_id for post_ids in post_ids_by_job.values() for post_id in post_ids},
                    [job.subject_id for job in jobs if job.kind == JobKind.POSTS_OF_AUTHOR],
                )
                await record_progress(database, post_ids_by_job, limit)

    async def reevaluate_posts(self, post_ids: Iterable[int]) -> None:
        for batch in batched(post_ids, _POSTS_PER_TRANSACTION, strict=False):
            await self._reevaluate_batch(batch, ())

    async def _reevaluate_batch(self, post_ids: Collection[int], account_ids: Collection[int]) -> None:
        """Refreshes the account flags of `account_ids` and of the posts' authors, and then the posts."""
        posts = await self._store.load_posts(post_ids)
        author_ids = {*account_ids, *(stored.post.author_id for stored in posts.values())}
        if not author_ids:
            return
        profiles = await load_profiles(self._mesh, author_ids)

        async def apply_changes(unit: PostUnitOfWork) -> None:
            unit.update_accounts(profiles)
            if deleted_ids := author_ids - profiles.keys():
                for author_id in deleted_ids:
                    unit.mark_account_deleted(author_id)
                delete_unused_author_rows(unit.transaction, deleted_ids)
            for _, stored in sorted((await load_posts(unit.transaction, post_ids)).items()):
                unit.reevaluate_post(stored)

        await self._store.run_unit_of_work(author_ids, apply_changes, bulk=True)
