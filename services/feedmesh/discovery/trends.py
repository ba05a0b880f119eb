"""Caches the trending posts and tags, and refreshes them in the background."""

import time

from feedmesh.concurrency.tasks import TaskManager
from feedmesh.discovery.settings import ServiceSettings
from feedmesh.discovery.store.engagements import EngagementStore
from feedmesh.discovery.store.recent_posts import RecentPostStore
from feedmesh.v1.discovery_pb2 import LoadTrendsResponse

_REFRESH_TASK_KEY = ("trends",)


class TrendCache:
    def __init__(
        self, engagements: EngagementStore, recent_posts: RecentPostStore, tasks: TaskManager, settings: ServiceSettings
    ) -> None:
        self._engagements = engagements
        self._recent_posts = recent_posts
        self._tasks = tasks
        self._settings = settings
        self._trends: LoadTrendsResponse | None = None
        self._stale_at = 0.0
        # Incremented by `clear_cache`, so that a refresh that started earlier discards its result.
        self._generation = 0

    async def load_trends(self) -> LoadTrendsResponse:
        """Returns the cached trends, blocking only if there are none. Stale trends start a background refresh."""
        while self._trends is None:
            await self._tasks.run_shared_task(_REFRESH_TASK_KEY, self._refresh_trends)
        if time.monotonic() > self._stale_at:
            self._tasks.start_task(_REFRESH_TASK_KEY, self._refresh_trends)
        return self._trends

    async def clear_cache(self) -> None:
        self._trends = None
        self._generation += 1

    async def _refresh_trends(self) -> None:
        generation, settings = self._generation, self._settings
        trends = await self._engagements.compute_trends(
            settings.trend_half_life_seconds * 1000, settings.trend_accounts
        )
        trends.recent_ids.extend(await self._recent_posts.load_post_ids())
        if generation == self._generation:
            self._trends, self._stale_at = trends, time.monotonic() + settings.trend_refresh_seconds
