"""The allow-list of the fields that the gateway returns within each resource, at any depth of any response."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from feedmesh.reactions.kinds import REACTION_KINDS, VIEWER_KINDS
from feedmesh.v1.resources_pb2 import Counters, ViewerState


def _list_fields(resource: Any, base_fields: str, reaction_fields: Iterable[str]) -> str:
    """Returns the allow-list of a message with one field per reaction kind, in declaration order."""
    names = {*base_fields.split(), *reaction_fields}
    return " ".join(field.name for field in resource.DESCRIPTOR.fields if field.name in names)


# A new proto field is not returned until it is listed here. Route.returns lists a response's top-level fields.
_RESOURCE_FIELDS = {
    "AccountList": "id name",
    "Card": "url title description image_url display_url",
    "Counters": _list_fields(Counters, "views poll_votes", (kind.counter_field for kind in REACTION_KINDS)),
    "FeedItem": (
        "entry_id post author reposted_by quoted counters viewer quote_unavailable unavailable origin extensions"
        " missing_extensions muted"
    ),
    "Hashtag": "tag start end",
    "KeywordFilter": "keyword expires_at",
    "Link": "url start end",
    "Location": "latitude longitude name",
    "Media": "type url alt_text width height duration_ms size_bytes variants",
    "MediaVariant": "name url width height size_bytes",
    "Mention": "user_id username start end",
    "NotificationGroup": "notification_id kind post_id post actors actor_count capped unread_count notified_at",
    "NotificationKey": "kind post_id",
    "Poll": "options multiple closes_at",
    "Post": (
        "id author_id text html visibility reply_to_id created_at external_id mentions hashtags links root_id"
        " quote_of_id list_id reply_policy quote_policy title type channel language location attributes media poll card"
        " edited_at expires_at taken_down inherits_audience"
    ),
    "Profile": "user_id username display_name avatar_url external_id private bio suspended version",
    "ProfileCounts": "followers following posts",
    "ProfileItem": "profile relationship",
    "Relationship": (
        "user_id target_id following followed_by requested requested_by blocking blocked_by muting mute_expires_at"
        " hiding_reposts"
    ),
    "SearchTotal": "count capped",
    "Suggestion": "person reason via paths",
    "TrendingTag": "tag accounts",
    "ViewerState": _list_fields(
        ViewerState, "follows_author can_reply can_repost can_quote", (kind.state_field for kind in VIEWER_KINDS)
    ),
}
# Fields that only their owner receives, each with the sibling field that holds the owner's id.
OWNER_ID_FIELDS = {"feedmesh.v1.Profile.external_id": "user_id", "feedmesh.v1.Post.external_id": "author_id"}
ATTRIBUTES_FIELD = "feedmesh.v1.Post.attributes"


@dataclass(frozen=True)
class ExposurePolicy:
    # The keys of Post.attributes that are returned; "*" matches every key.
    attribute_keys: frozenset[str] = frozenset()

    def get_fields(self, resource: Any) -> dict[str, Any]:
        """Returns the exposed fields of the descriptor `resource`, by name. Raises KeyError if it has no allow-list."""
        fields = (resource.fields_by_name[name] for name in _RESOURCE_FIELDS[resource.name].split())
        return {field.name: field for field in fields if self.attribute_keys or field.full_name != ATTRIBUTES_FIELD}

    def filter_attributes(self, attributes: Any) -> dict[str, str]:
        keys = self.attribute_keys
        return {key: value for key, value in attributes.items() if key in keys or "*" in keys}
