"""The representations of an item between the selection and presentation stages.

The classes are slots dataclasses that are never mutated. They are not frozen, because one is created for every
entry of every page and a frozen dataclass is several times slower to create.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from feedmesh.feed.hydration.counters import ViewerReactions
from feedmesh.feed.hydration.entities import CachedCounters, CachedPost


@dataclass(slots=True, eq=False)
class ViewerPermissions:
    """The fields of ViewerState that the visibility rules determine. PERMISSION_TABLE has every instance."""

    follows_author: bool
    can_reply: bool
    can_repost: bool
    can_quote: bool


_BOOLEANS = (False, True)
# Indexed by the four fields in order. Indexing is faster than creating or hashing an instance for every item.
PERMISSION_TABLE = [
    [
        [[ViewerPermissions(follows, reply, repost, quote) for quote in _BOOLEANS] for repost in _BOOLEANS]
        for reply in _BOOLEANS
    ]
    for follows in _BOOLEANS
]


@dataclass(slots=True, eq=False)
class SelectedItem:
    """An entry that passed the visibility rule, with its essential data."""

    entry_id: int
    position: int
    post: CachedPost
    """The entry's post or, for a repost, the reposted post."""
    parts: tuple[bytes, ...]
    """Serialised partial FeedItems, which merge when they are concatenated."""
    permissions: ViewerPermissions | None
    """The viewer's permissions on `post`; None for an anonymous viewer."""
    quoted: SelectedItem | None


@dataclass(slots=True, eq=False)
class OptionalData:
    """The optional data of one viewer for the items of one step, by post id."""

    counters: Mapping[int, CachedCounters] | None
    """Counters by post id; None if counters and viewer state are degraded or were not requested."""
    viewer_reactions: Mapping[int, ViewerReactions | None]
    get_extension_part: Callable[[CachedPost], bytes] | None

    def get_counters(self, post_id: int) -> CachedCounters | None:
        """Returns the shared counters, or the viewer's own copy if that is newer and so includes their reactions."""
        if self.counters is None:
            return None
        counters, reactions = self.counters[post_id], self.viewer_reactions.get(post_id)
        return reactions.counters if reactions and reactions.counters.version > counters.version else counters


@dataclass(slots=True, eq=False)
class HydratedItem:
    """A SelectedItem with its OptionalData: the input of ranking and presentation."""

    selected: SelectedItem
    optional_data: OptionalData
