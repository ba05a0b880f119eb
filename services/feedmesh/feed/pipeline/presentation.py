"""The presentation stage: serialises items by concatenating cached parts. It does no I/O and applies no rules."""

from functools import lru_cache
from typing import NamedTuple

from feedmesh.core.paging import MAX_PAGE_BYTES, count_fitting_items
from feedmesh.core.tokens import encode_token
from feedmesh.feed.hydration.entities import CachedCounters
from feedmesh.feed.pipeline.items import OptionalData, SelectedItem, ViewerPermissions
from feedmesh.feed.pipeline.pagination import PaginationState
from feedmesh.feed.pipeline.read_mask import ReadMask, apply_read_mask
from feedmesh.reactions.arithmetic import pad_votes
from feedmesh.reactions.viewer_state import ReactionValues, build_viewer_state
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.feed_pb2 import FeedItem


class FeedPage(NamedTuple):
    items: list[bytes]
    """The serialised FeedItem of each of `state.items`."""
    state: PaginationState

    def to_message(self) -> EncodedPage:
        """Returns the page as an EncodedPage, which has the wire format of every paged FeedItem response."""
        state, token = self.state, ""
        if state.has_more:
            token = encode_token(state.request.token_scope, state.build_next_cursor().to_message())
        return EncodedPage(items=self.items, next_page_token=token, degraded=state.degraded)


def present_page(state: PaginationState) -> FeedPage:
    """Serialises `state.items`. If `is_size_limited` is set, the page is truncated to at most MAX_PAGE_BYTES."""
    mask = state.request.mask
    items = [serialize_item(item.selected, item.optional_data, mask) for item in state.items]
    if state.request.is_size_limited and sum(map(len, items)) > MAX_PAGE_BYTES:
        item_count = count_fitting_items(map(len, items))
        return FeedPage(items[:item_count], state.truncate_items(item_count))
    return FeedPage(items, state)


def serialize_item(item: SelectedItem, optional_data: OptionalData, mask: ReadMask) -> bytes:
    parts, post = item.parts, item.post
    if optional_data.get_extension_part:
        parts += (optional_data.get_extension_part(post),)
    if optional_data.counters is not None:
        reactions = optional_data.viewer_reactions.get(post.id)
        # Skips the `get_counters` call in the common case that the viewer has no reaction to `post`.
        counters = (reactions and optional_data.get_counters(post.id)) or optional_data.counters[post.id]
        counters_part = (
            _serialize_poll_counters(counters, post.poll_option_count) if post.poll_option_count else counters.wire
        )
        if item.permissions:
            parts += counters_part, _serialize_viewer_state(item.permissions, reactions.values if reactions else ())
        else:
            parts += (counters_part,)
    serialized = b"".join([apply_read_mask(part, mask) for part in parts] if mask.fields else parts)
    if item.quoted and mask.quoted:
        quoted = FeedItem.FromString(serialize_item(item.quoted, optional_data, mask.quoted))
        serialized += FeedItem(quoted=quoted).SerializeToString()
    return serialized


def _serialize_poll_counters(cached_counters: CachedCounters, option_count: int) -> bytes:
    """Serialises `cached_counters` with `option_count` vote counts, because stored counters omit trailing zeros."""
    counters = cached_counters.parse_counters()
    pad_votes(counters, option_count)
    return FeedItem(counters=counters).SerializeToString()


@lru_cache(maxsize=4096)
def _serialize_viewer_state(permissions: ViewerPermissions, reaction_values: ReactionValues) -> bytes:
    state = build_viewer_state(reaction_values)
    state.follows_author = permissions.follows_author
    state.can_reply = permissions.can_reply
    state.can_repost = permissions.can_repost
    state.can_quote = permissions.can_quote
    return FeedItem(viewer=state).SerializeToString()
