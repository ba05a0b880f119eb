"""The delivery strategies. Every strategy produces the same feeds, so replicas may use different ones."""

import zlib
from collections.abc import Collection

from feedmesh.fanout.settings import ServiceSettings
from feedmesh.fanout.store.fanout_store import FanoutStore

# An author stays in pull mode down to this fraction of the threshold, which prevents flapping.
_HYSTERESIS = 0.9


class DeliveryPolicy:
    def __init__(self, settings: ServiceSettings, store: FanoutStore) -> None:
        self.settings = settings
        self._store = store
        self._override_count = 0
        self._apply_strategy("")

    async def refresh_strategy(self) -> None:
        override_count = self._override_count
        override = await self._store.load_strategy()
        if override_count == self._override_count:
            self._apply_strategy(override)

    async def override_strategy(self, strategy: str) -> None:
        await self._store.save_strategy(strategy)
        self._override_count += 1
        self._apply_strategy(strategy)

    def should_pull(self, author_id: int, followers: int, *, is_pulled: bool) -> bool:
        """Returns whether `author_id` should be in pull mode, in which posts are not pushed to every follower."""
        if self.strategy == "pull" or not self._is_admitted(author_id):
            return True
        threshold = self.settings.celebrity_followers * (_HYSTERESIS if is_pulled else 1)
        return self.strategy in ("hybrid", "hybrid-active") and followers >= threshold

    def select_subscriptions(self, pulled_ids: Collection[int], mutual_ids: Collection[int]) -> set[int]:
        """Returns the subset of `pulled_ids` whose posts are pushed to the viewer while the viewer is active."""
        if self.strategy == "pull":
            return set()
        admitted_ids = {author_id for author_id in pulled_ids if self._is_admitted(author_id)}
        if self.strategy == "hybrid" and len(admitted_ids) <= self.settings.aggregate_above:
            admitted_ids.clear()
        return admitted_ids | set(mutual_ids).intersection(pulled_ids)

    def _is_admitted(self, author_id: int) -> bool:
        return self.settings.admission == "all" or author_id in self.settings.admitted_authors

    def _apply_strategy(self, override: str) -> None:
        settings = self.settings
        self.overridden = bool(override)
        self.strategy = override or settings.strategy
        # Under `active`, an inactive viewer's inbox expires, and a push never creates one.
        self.ttl = settings.active_seconds if self.strategy == "active" else settings.inbox_ttl_seconds
        parameters = (self.strategy, settings.aggregate_above, settings.admission, sorted(settings.admitted_authors))
        self.fingerprint = zlib.crc32(repr(parameters).encode())
