"""The immutable description of one page to read."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

from google.protobuf.field_mask_pb2 import FieldMask

from feedmesh.core.paging import PagedRequest, get_page_size
from feedmesh.core.tokens import decode_token
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.read_mask import ReadMask, parse_read_mask
from feedmesh.feed.pipeline.sources import Source
from feedmesh.v1.cursors_pb2 import FeedCursor
from feedmesh.visibility.rules import ExclusionReason

type VisibilityRule = Callable[[FeedContext, CachedPost], ExclusionReason]

_FEED_START = ScrollCursor()


class FeedRequest(NamedTuple):
    source: Source
    rule: VisibilityRule
    viewer_id: int
    page_size: int
    mask: ReadMask
    start: ScrollCursor = _FEED_START
    token_scope: str = ""
    """The string that page tokens are bound to. It must include every parameter that determines the feed's content."""
    subject_id: int = 0
    """The id of the feed's subject account. It must exist, and a block between it and the viewer empties the feed."""
    topic_id: int = 0
    """The key that the source is queried for, if that is not `subject_id`."""
    lower_bound_id: int = 0
    """The exclusive lower bound on entry ids: the feed ends at the first entry at or below it."""
    skipped_entry_ids: Collection[int] = ()
    """The client's existing entry ids. They are omitted, but a repost among them still replaces older entries."""
    skipped_author_id: int = 0
    """The account whose entries are all treated as `skipped_entry_ids`."""
    excluded_post_ids: frozenset[int] = frozenset()
    """The ids of the posts that earlier pages returned, in addition to `start.reposted_post_ids`."""
    rule_excludes_muted: bool = False
    """Whether `rule` excludes every muted or filtered entry, so that selection need not compute `FeedItem.muted`."""
    is_size_limited: bool = True
    """Whether the page ends early to stay within MAX_PAGE_BYTES."""


class FeedRpcRequest(PagedRequest, Protocol):
    """The fields that the request message of every paged feed has."""

    viewer_id: int

    @property
    def read_mask(self) -> FieldMask: ...


def build_feed_request(
    rpc_request: FeedRpcRequest,
    source: Source,
    rule: VisibilityRule,
    token_scope: str,
    *,
    subject_id: int = 0,
    topic_id: int = 0,
    rule_excludes_muted: bool = False,
) -> FeedRequest:
    """Validates the read mask, page size and page token of `rpc_request`. The other parameters are FeedRequest's."""
    mask, page_size, start = parse_read_mask(rpc_request.read_mask), get_page_size(rpc_request), _FEED_START
    if page_token := rpc_request.page_token:
        start = ScrollCursor.from_message(decode_token(token_scope, page_token, FeedCursor))
    return FeedRequest(
        source,
        rule,
        rpc_request.viewer_id,
        page_size,
        mask,
        start,
        token_scope,
        subject_id,
        topic_id,
        rule_excludes_muted=rule_excludes_muted,
    )
