from pathlib import Path

from pydantic import Field

from feedmesh.rpc.settings import Settings


class ServiceSettings(Settings):
    search_folder: Path | None = Field(
        default=None,
        description="This replica's index directory. If unset, a temporary index is built at each start.",
    )
    opensearch_url: str = Field(
        default="", repr=False, description="Stores the index in OpenSearch instead: https://user:password@host:port."
    )
    opensearch_index: str = Field(
        default="feedmesh", pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$", description="The index's alias in OpenSearch."
    )
