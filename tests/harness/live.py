"""A client of the home stream that maintains a local copy of the feed."""

import asyncio
from contextlib import asynccontextmanager

from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from tests.harness.account import get_id
from tests.harness.waiting import TIMEOUT_SECONDS


class HomeStreamReader:
    def __init__(self, messages, items):
        self._messages = messages
        self.items = items
        self.added, self.updated, self.removed = [], [], []
        self.token = ""

    @property
    def post_ids(self):
        return [self.items[entry_id].post.id for entry_id in sorted(self.items, reverse=True)]

    async def read(self):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            message = await anext(self._messages)
        self.items.update((item.entry_id, item) for item in (*message.items, *message.updated))
        for entry_id in message.removed_entry_ids:
            self.items.pop(entry_id, None)
        self.added += [item.entry_id for item in message.items]
        self.updated += [item.entry_id for item in message.updated]
        self.removed += message.removed_entry_ids
        self.token = message.resume_token
        return message

    async def read_until(self, predicate):
        while not predicate():
            await self.read()

    async def expect_posts(self, *posts):
        """Reads messages until the local copy contains exactly `posts`, in order."""
        try:
            await self.read_until(lambda: self.post_ids == list(map(get_id, posts)))
        except TimeoutError:
            assert self.post_ids == list(map(get_id, posts))


@asynccontextmanager
async def watch_home_feed(deployment, viewer, after=None, **fields):
    """Yields a HomeStreamReader for `viewer`. It resumes from the reader `after` if given, or else loads the feed."""
    request = WatchHomeFeedRequest(viewer_id=viewer.id, **{"resume_token": after.token if after else ""} | fields)
    async with deployment.stream(request) as messages:
        reader = HomeStreamReader(messages, after.items if after else {})
        await reader.read()
        if not request.resume_token:
            reader.items.update((item.entry_id, item) for item in await viewer.get_home_items())
        yield reader
