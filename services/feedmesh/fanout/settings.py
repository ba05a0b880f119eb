from typing import Annotated, Literal

from pydantic import Field
from pydantic_settings import NoDecode

from feedmesh.rpc.settings import COMMA_SEPARATED, Settings

Strategy = Literal["hybrid", "hybrid-active", "active", "push", "pull"]


class ServiceSettings(Settings):
    strategy: Strategy = Field(
        default="hybrid", description="The delivery strategy: which authors are pushed or pulled."
    )
    celebrity_followers: int = Field(
        default=10_000, ge=1, description="The follower count at which an author is pulled."
    )
    inbox_size: int = Field(
        default=500, ge=1, le=5000, description="The number of entries that an inbox keeps when it is trimmed."
    )
    recent_size: int = Field(
        default=100, ge=1, le=5000, description="The number of entries in a pulled author's cache."
    )
    aggregate_above: int = Field(
        default=100, ge=0, description="A viewer who follows more pulled authors than this has their posts pushed."
    )
    active_seconds: int = Field(default=3 * 3600, ge=1, description="How long a viewer stays active after a read.")
    inbox_ttl_seconds: int = Field(default=7 * 86_400, ge=1, description="How long an unread inbox or cache is kept.")
    fanout_chunk: int = Field(
        default=10_000, ge=1, le=100_000, description="The number of followers in one chunk of a large fan-out."
    )
    admission: Literal["all", "mutual"] = Field(
        default="all", description="With `mutual`, only mutual follows and admitted authors are pushed."
    )
    admitted_authors: Annotated[frozenset[int], NoDecode, COMMA_SEPARATED] = Field(
        default=frozenset(), description="Authors who are always pushed under `mutual` admission."
    )
