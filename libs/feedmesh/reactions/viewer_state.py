"""Converts a viewer's reactions to a post into the fields of ViewerState."""

from feedmesh.reactions.arithmetic import decode_vote
from feedmesh.reactions.kinds import KINDS_BY_NUMBER
from feedmesh.v1.resources_pb2 import ViewerState

# Sorted (kind number, non-zero value) pairs. They are plain tuples because they are a cache key for every feed item.
type ReactionValues = tuple[tuple[int, int], ...]


def build_viewer_state(reactions: ReactionValues) -> ViewerState:
    """Returns a new ViewerState in which only the fields of `reactions` are set."""
    state = ViewerState()
    for number, value in reactions:
        kind = KINDS_BY_NUMBER[number]
        if kind.is_poll_vote:
            getattr(state, kind.state_field).extend(decode_vote(value))
        else:
            setattr(state, kind.state_field, True)
    return state
