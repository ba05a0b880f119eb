"""The settings of the post service."""

from ipaddress import IPv4Network, IPv6Network
from typing import Annotated

from pydantic import Field
from pydantic_settings import NoDecode

from feedmesh.rpc.settings import COMMA_SEPARATED, Settings


class ServiceSettings(Settings):
    max_graphemes: int = Field(default=500, ge=1, le=20_000, description="The maximum text length, in graphemes.")
    max_text_bytes: int = Field(
        default=20_000, ge=4, le=40_000, description="The maximum text size, in bytes of UTF-8."
    )
    posts_per_minute: int = Field(
        default=600, ge=0, description="The rate limit of posts and reposts for each author; 0 disables it."
    )
    purge_after_seconds: int = Field(
        default=30 * 86_400, ge=0, description="The retention period of a deleted post's content."
    )
    mention_url: str = Field(default="/users/{user_id}", description="The URL template of a mention's link in `html`.")
    hashtag_url: str = Field(default="/tags/{tag}", description="The URL template of a hashtag's link in `html`.")
    unfurl: bool = Field(default=False, description="Whether to fetch a card for a post's first link.")
    unfurl_max_bytes: int = Field(default=512 * 1024, ge=1024, description="The maximum size read from a linked page.")
    unfurl_seconds: float = Field(default=5, gt=0, le=30, description="The timeout for fetching a linked page.")
    unfurl_networks: Annotated[list[IPv4Network | IPv6Network], NoDecode, COMMA_SEPARATED] = Field(
        default=[], description="Private networks from which cards may be fetched."
    )
