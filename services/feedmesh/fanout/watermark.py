"""Caches the id up to which every entry is delivered. A stale value only makes a refresh repeat more entries."""

import time

from feedmesh.concurrency.tasks import TaskManager
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_pb2 import LoadWatermarkRequest

_FRESH_SECONDS = 0.25
_STALE_SECONDS = 1


class WatermarkCache:
    def __init__(self, mesh: Mesh, tasks: TaskManager) -> None:
        self._mesh = mesh
        self._tasks = tasks
        self._value = 0
        self._loaded_at = 0.0

    async def get_watermark(self) -> int:
        """Returns the watermark. An inbox that is read after this call contains every entry up to that id."""
        age = time.monotonic() - self._loaded_at
        if age > _STALE_SECONDS:
            await self._tasks.run_shared_task(("watermark",), self._load_watermark)
        elif age > _FRESH_SECONDS:
            self._tasks.start_task(("watermark",), self._load_watermark)
        return self._value

    async def _load_watermark(self) -> None:
        self._value = (await self._mesh.call(LoadWatermarkRequest())).watermark
        self._loaded_at = time.monotonic()
