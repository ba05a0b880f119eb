"""The settings of the feed service."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ImportString

from feedmesh.feed.scoring import Scorer
from feedmesh.rpc.settings import Settings


class EnricherSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    address: str = Field(min_length=3)
    key: Literal["post", "author"] = "post"
    budget_ms: float = Field(default=100, gt=0)
    essential: bool = False
    token: str = Field(default="", pattern=r"^[!-~]*$", repr=False)


class ServiceSettings(Settings):
    default_deadline_seconds: float = Field(default=2, gt=0, description="The timeout of a read that has no deadline.")
    optional_budget_ms: float = Field(default=100, gt=0, description="The timeout for a page's optional data.")
    cache_megabytes: int = Field(default=1024, ge=1, description="The approximate memory limit of the caches.")
    enrichers: dict[Annotated[str, Field(pattern=r"^[a-z0-9_]{1,40}$")], EnricherSettings] = Field(
        default={}, max_length=32, description="Custom data sources, as JSON; see [enrichers](../guides/enrichers.md)."
    )

    promoted_every: int = Field(default=10, ge=2, description="The interval between for-you promoted slots.")
    promoted_per_page: int = Field(default=1, ge=0, le=20, description="The limit on promoted slots per page.")
    trending_every: int = Field(default=5, ge=2, description="The interval between for-you trending slots.")
    trending_per_page: int = Field(default=5, ge=0, le=20, description="The limit on trending slots per page.")
    interest_every: int = Field(default=8, ge=2, description="The interval between for-you interest slots.")
    interest_per_page: int = Field(default=3, ge=0, le=20, description="The limit on interest slots per page.")
    scorer: ImportString[Scorer] = Field(  # type: ignore[assignment]
        default="feedmesh.feed.scoring:score", description="Ranks for-you items: `module:function`."
    )
