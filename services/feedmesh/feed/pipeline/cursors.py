"""The cursors that several feeds share."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from feedmesh.core.paging import PagedRequest, get_page_size
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.v1.cursors_pb2 import FeedCursor, RankedListCursor

_MAX_RANKED_LIST_LENGTH = 200


class ScrollCursor(NamedTuple):
    """The boundary between two pages of a feed. The default is the start of the feed."""

    position: int = 0
    """The source's position of the last entry consumed."""
    reposted_post_ids: Sequence[int] = ()
    """The posts that were most recently shown as reposts, in the order shown."""
    first_repost_id: int = 0
    """The entry id of the first repost shown in the scroll, or 0."""
    reposts_truncated: bool = False
    """Whether `reposted_post_ids` is incomplete, so that earlier reposts must be loaded from the post service."""

    @classmethod
    def from_message(cls, message: FeedCursor) -> Self:
        return cls(message.position, message.reposted_post_ids[:], message.first_repost_id, message.reposts_truncated)

    def to_message(self) -> FeedCursor:
        return FeedCursor(
            position=self.position,
            reposted_post_ids=self.reposted_post_ids,
            first_repost_id=self.first_repost_id,
            reposts_truncated=self.reposts_truncated,
        )


class RankedListPager:
    """Pages through a short list whose order may change at any time. The token lists every id that was shown."""

    def __init__(self, request: PagedRequest, token_scope: str) -> None:
        self._token_scope = token_scope
        self.shown_ids = decode_token(token_scope, request.page_token, RankedListCursor).shown_ids[:]
        self.page_size = max(0, min(get_page_size(request), _MAX_RANKED_LIST_LENGTH - len(self.shown_ids)))

    def encode_next_token(self, page_ids: Sequence[int], *, has_more: bool) -> str:
        shown_ids = (*self.shown_ids, *page_ids)
        if not has_more or len(shown_ids) >= _MAX_RANKED_LIST_LENGTH:
            return ""
        return encode_token(self._token_scope, RankedListCursor(shown_ids=shown_ids))
