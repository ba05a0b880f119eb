from pydantic import Field

from feedmesh.rpc.settings import Settings


class ServiceSettings(Settings):
    notification_days: int = Field(
        default=90,
        ge=7,
        le=3650,
        description="Days for which a notification group is retained after its newest notification.",
    )
