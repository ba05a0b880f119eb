from pydantic import Field

from feedmesh.rpc.settings import Settings


class ServiceSettings(Settings):
    flush_changes: int = Field(
        default=1000, ge=1, le=5000, description="The number of pending changes that triggers a flush of the counters."
    )
    flush_seconds: float = Field(default=1, ge=0, le=3, description="The maximum delay before a change is flushed.")
