"""The interface of a search engine. It receives text that is already tokenised, and queries as clause trees."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from feedmesh.core.errors import ServiceError

# Increment INDEX_VERSION when documents or tokens change. An index of another version is rebuilt before any search.
INDEX_VERSION = 2

TEXT_FIELDS = ("text", "tags", "author", "traits", "name", "beginnings")
INTEGER_FIELDS = (
    "post_id",
    "user_id",
    "author_id",
    "stamp",
    "revision",
    "created_us",
    "popularity",
    "latitude",
    "longitude",
)

# A text field holds space-separated tokens. The key field of a post is `post_id`, and that of a profile is `user_id`.
type Document = dict[str, str | int]


@dataclass(frozen=True)
class PhraseClause:
    field: str
    words: Sequence[str]


@dataclass(frozen=True)
class TermSetClause:
    field: str
    values: Collection[int]


@dataclass(frozen=True)
class RangeClause:
    """Matches the documents whose `field` is between `min_value` and `max_value`, inclusive."""

    field: str
    min_value: int
    max_value: int


@dataclass(frozen=True)
class OrClause:
    clauses: Sequence[Clause]


@dataclass(frozen=True)
class AndClause:
    """Matches all of `clauses`, which must not be empty, and none of `excluded`."""

    clauses: Sequence[Clause]
    excluded: Sequence[Clause] = ()


type Clause = PhraseClause | TermSetClause | RangeClause | OrClause | AndClause


class DocumentMatch(NamedTuple):
    # The index in `tiers` of the clause that matched.
    tier_index: int
    field_values: dict[str, int]


class IndexState(NamedTuple):
    """Metadata that is stored inside the index. The names and the order of the fields are part of the stored format."""

    # A random identifier that changes whenever the index is recreated.
    nonce: str
    # Whether the initial scan of all posts and profiles has completed.
    built: bool = False
    counter_cursor: int = 0
    # When the index was last known to be consuming events, in Unix seconds.
    followed_at: float = 0
    # The INDEX_VERSION of its documents. Version 1 did not store this field.
    version: int = 1


class IndexUnavailableError(ServiceError):
    def __init__(self) -> None:
        super().__init__("SOURCE_UNAVAILABLE", "the search index is being rebuilt")


class SearchEngine(Protocol):
    # The prefix of the NATS consumer names. Replicas that write to the same index have the same one.
    consumer_name: str
    # Whether other replicas write to the same index.
    is_shared: bool

    async def open_index(self) -> IndexState:
        """Returns the state, creating a missing index. An index of another INDEX_VERSION gets a new, unbuilt state."""

    async def save_state(self, state: IndexState) -> None:
        """Stores `state`. Raises IndexUnavailableError if the index's nonce differs from `state.nonce`."""

    async def write_documents(self, key_field: str, documents: Mapping[int, Document | None]) -> None:
        """Replaces documents, and deletes those that are None. On return the changes are durable and searchable."""

    async def find_documents(
        self,
        tiers: Sequence[Clause],
        sort_fields: Sequence[str],
        limit: int,
        extra_fields: Sequence[str] = (),
        require_built: bool = True,
    ) -> list[DocumentMatch]:
        """Returns the matches of each of `tiers` in turn, in descending order of one or two `sort_fields`.

        A match has the values of `sort_fields` and `extra_fields`. With `require_built`, an incomplete index raises
        IndexUnavailableError.
        """

    async def close(self) -> None: ...
