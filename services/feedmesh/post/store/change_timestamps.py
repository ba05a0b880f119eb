"""The post_stamps table: when each repost and pin last changed, so that an older imported row cannot override it."""

from feedmesh.storage.change_timestamps import ChangeTimestampStore, EntityKey

# The entity key of a repost is its `RepostKey`.
CHANGE_TIMESTAMPS = ChangeTimestampStore("post")


def get_pin_entity_key(author_id: int, post_id: int) -> EntityKey:
    return author_id, "pin", post_id
