from pydantic import Field

from feedmesh.rpc.settings import Settings


class ServiceSettings(Settings):
    max_follows: int = Field(
        default=50_000, ge=1, le=500_000, description="The maximum number of accounts that one account may follow."
    )
