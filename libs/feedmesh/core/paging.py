"""Page size limits, in items and in bytes, and keyset pagination on one integer position."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import takewhile
from typing import Protocol

from google.protobuf.message import Message

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.core.validation import check_range
from feedmesh.v1.cursors_pb2 import PositionCursor
from feedmesh.v1.sync_pb2 import Positions

MAX_EXAMINED_ENTRIES = 1000
# gRPC clients reject a message above 4 MiB by default. 64 KiB is reserved for tokens, field tags and other fields.
MAX_PAGE_BYTES = (4 << 20) - (64 << 10)
_MAX_SCAN_LIMIT = 100_000


class PagedRequest(Protocol):
    page_size: int
    page_token: str


def get_page_size(request: PagedRequest) -> int:
    size = request.page_size
    if size < 0:
        raise InvalidFieldError("page_size", "must not be negative")
    return min(size or 20, 100)


def get_window_size(window: int, default: int) -> int:
    """Returns the number of items that a stream tracks: `window`, or `default` if it is 0, capped at 100."""
    if window < 0:
        raise InvalidFieldError("window", "must not be negative")
    return min(window or default, 100)


def check_scan_limit(limit: int) -> int:
    """Validates the `limit` field of an internal range scan."""
    check_range(limit, "limit", 1, _MAX_SCAN_LIMIT)
    return limit


def build_positions(rows: Sequence[tuple[int, ...]]) -> Positions:
    return Positions(ids=[row[0] for row in rows], positions=[row[1] for row in rows])


class ResponseBudget:
    """Limits a response's items to MAX_PAGE_BYTES. The first item is always accepted, so that pagination advances."""

    def __init__(self) -> None:
        self._used_bytes = 0
        self.exhausted = False

    def reserve_bytes(self, size: int) -> bool:
        """Reserves `size` bytes and returns True, or sets `exhausted` and returns False if they exceed the budget."""
        if self._used_bytes and self._used_bytes + size > MAX_PAGE_BYTES:
            self.exhausted = True
            return False
        self._used_bytes += size
        return True

    def reserve_items(self, sizes: Iterable[int]) -> int:
        """Reserves bytes for the leading `sizes` within the remaining budget, and returns the item count."""
        return sum(1 for _ in takewhile(self.reserve_bytes, sizes))


def count_fitting_items(sizes: Iterable[int]) -> int:
    """Returns the number of leading `sizes`, in bytes, that a new ResponseBudget accepts."""
    return ResponseBudget().reserve_items(sizes)


class Pager:
    """Paginates a list that is ordered by one integer position. The constructor validates the request."""

    def __init__(self, request: PagedRequest, query: str) -> None:
        self.size = get_page_size(request)
        self.cursor = decode_token(query, request.page_token, PositionCursor).position
        self._query = query

    def encode_token(self, position: int) -> str:
        return encode_token(self._query, PositionCursor(position=position))

    async def load_page[T](
        self, load_rows: Callable[[int, int], Awaitable[Sequence[tuple[T, int]]]]
    ) -> tuple[list[T], str]:
        """Returns a page and the next page token. `load_rows(cursor, limit)` returns (item, position) pairs."""
        rows = await load_rows(self.cursor, self.size + 1)
        items = [item for item, _ in rows[: self.size]]
        count = count_fitting_items(item.ByteSize() if isinstance(item, Message) else 0 for item in items)
        return items[:count], self.encode_token(rows[count - 1][1]) if len(rows) > count else ""
