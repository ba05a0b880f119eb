from pydantic import Field

from feedmesh.rpc.settings import Settings


class ServiceSettings(Settings):
    trend_half_life_seconds: float = Field(
        default=21_600, gt=0, le=300_000, description="The age at which an engagement's weight in trends is halved."
    )
    trend_accounts: int = Field(default=3, ge=2, description="The minimum number of distinct accounts for a trend.")
    trend_refresh_seconds: float = Field(
        default=15, gt=0, description="The age at which a request triggers a recomputation of trends."
    )
