"""The descriptor table of reaction kinds.

Storage, the Set RPCs, erasure, reconciliation, import and export, trends, presentation, the gateway and the client
generator all read `REACTION_KINDS`. A new boolean kind needs an entry in it, an RPC in counter.proto, and a field in
each of Counters and ViewerState in resources.proto.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from feedmesh.v1 import counter_pb2
from feedmesh.v1.events_pb2 import MarkKind
from feedmesh.v1.transfer_pb2 import RowKind

# Proto3 enums are open, so a kind needs no RowKind member: without one, its row kind is this offset plus its number.
DERIVED_ROW_KIND_OFFSET = 1000


class ReactionSource(Enum):
    """The origin of a reaction, which determines whether its `member_id` column is an account id or a post id."""

    # The account `member_id` sets the reaction through the counter service, which imports, exports and erases it.
    ACCOUNT = auto()
    # The reaction is derived from a repost by the account `member_id`.
    REPOST = auto()
    # The reaction is derived from the reply or quote whose post id is `member_id`.
    CHILD_POST = auto()


@dataclass(frozen=True, slots=True)
class ReactionKind:
    # The singular name in snake case: "like" is set by the RPC SetLike and by PUT /posts/{post_id}/like.
    name: str
    # The kind's id, from 1 to 127. It is stored in the `kind` columns and sent as a MarkKind, so it is never reused.
    number: int
    # The field of Counters that counts the reactions of this kind.
    counter_field: str
    # The field of ViewerState that holds the viewer's reaction. A boolean kind's Set request has the same field.
    state_field: str = ""
    source: ReactionSource = ReactionSource.ACCOUNT
    # Whether the value is a bitmask of poll options instead of 0 or 1.
    is_poll_vote: bool = False
    # Whether a reaction of this kind is an engagement, which is an input of trends and of the viewer's interests.
    is_engagement: bool = False
    # The kind's name in `feedmesh import` and `feedmesh export`, if that is not `counter_field`.
    transfer_alias: str = ""

    @property
    def mark_kind(self) -> MarkKind.ValueType:
        return MarkKind.ValueType(self.number)

    @property
    def rpc_name(self) -> str:
        return "Set" + self.name.title().replace("_", "")

    @property
    def request_type(self) -> Any:
        return getattr(counter_pb2, f"{self.rpc_name}Request")

    @property
    def response_type(self) -> Any:
        return getattr(counter_pb2, f"{self.rpc_name}Response")

    @property
    def transfer_name(self) -> str:
        return self.transfer_alias or self.counter_field.replace("_", "-")

    @property
    def row_kind(self) -> RowKind.ValueType:
        """The value of RowBatch.kind and RowScan.kind for this kind's rows."""
        member = RowKind.DESCRIPTOR.values_by_name.get(f"ROW_KIND_{self.transfer_name.upper().replace('-', '_')}")
        return RowKind.ValueType(member.number if member else DERIVED_ROW_KIND_OFFSET + self.number)


REACTION_KINDS = (
    LIKE := ReactionKind("like", 1, "likes", "liked", is_engagement=True),
    BOOKMARK := ReactionKind("bookmark", 2, "bookmarks", "bookmarked"),
    VOTE := ReactionKind("vote", 3, "voters", "voted_options", is_poll_vote=True, transfer_alias="votes"),
    REPOST := ReactionKind("repost", 4, "reposts", "reposted", ReactionSource.REPOST, is_engagement=True),
    REPLY := ReactionKind("reply", 5, "replies", source=ReactionSource.CHILD_POST, is_engagement=True),
    QUOTE := ReactionKind("quote", 6, "quotes", source=ReactionSource.CHILD_POST, is_engagement=True),
)

KINDS_BY_NUMBER = {kind.number: kind for kind in REACTION_KINDS}
# The kinds that have a Set RPC, and that the counter service imports, exports and erases.
ACCOUNT_KINDS = tuple(kind for kind in REACTION_KINDS if kind.source is ReactionSource.ACCOUNT)
# The account kinds whose Set request is (user_id, post_id, `state_field`).
BOOLEAN_KINDS = tuple(kind for kind in ACCOUNT_KINDS if not kind.is_poll_vote)
# The kinds that appear in ViewerState.
VIEWER_KINDS = tuple(kind for kind in REACTION_KINDS if kind.state_field)
