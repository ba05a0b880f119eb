"""The names and addresses of the services."""

from pydantic import Field
from pydantic_settings import BaseSettings

# In dependency order: a service calls only the services that precede it.
SERVICES = ("profile", "relation", "post", "counter", "fanout", "search", "discovery", "notification", "feed")


class ServiceAddresses(BaseSettings):
    gateway_address: str = Field(default="127.0.0.1:50080", description="The host:port of the HTTP gateway.")
    feed_address: str = Field(default="127.0.0.1:50051", description="The gRPC address of the feed service.")
    profile_address: str = Field(default="127.0.0.1:50052", description="The gRPC address of the profile service.")
    relation_address: str = Field(default="127.0.0.1:50053", description="The gRPC address of the relation service.")
    post_address: str = Field(default="127.0.0.1:50054", description="The gRPC address of the post service.")
    counter_address: str = Field(default="127.0.0.1:50055", description="The gRPC address of the counter service.")
    fanout_address: str = Field(default="127.0.0.1:50056", description="The gRPC address of the fanout service.")
    search_address: str = Field(default="127.0.0.1:50057", description="The gRPC address of the search service.")
    discovery_address: str = Field(default="127.0.0.1:50058", description="The gRPC address of the discovery service.")
    notification_address: str = Field(
        default="127.0.0.1:50059", description="The gRPC address of the notification service."
    )

    def address(self, service: str) -> str:
        address: str = getattr(self, f"{service}_address")
        return address
