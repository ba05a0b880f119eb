"""The selection stage: applies the visibility rule to a batch of entries and removes duplicates. It does no I/O."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from feedmesh.core.paging import MAX_EXAMINED_ENTRIES
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.pipeline.items import PERMISSION_TABLE, SelectedItem
from feedmesh.feed.pipeline.pagination import PaginationState
from feedmesh.feed.pipeline.read_mask import ReadMask
from feedmesh.feed.pipeline.sources import EntryIdBatch
from feedmesh.v1.feed_pb2 import FeedItem

_QUOTE_UNAVAILABLE_PART = FeedItem(quote_unavailable=True).SerializeToString()
_MUTED_PART = FeedItem(muted=True).SerializeToString()
_EMPTY_LAST_BATCH = EntryIdBatch((), (), is_last=True)


@dataclass(slots=True)
class Selection:
    """The items selected from one batch, and the resulting values of PaginationState's fields."""

    items: Sequence[SelectedItem]
    repost_ids: Mapping[int, int]
    position: int
    examined_count: int
    is_done: bool = False
    has_more: bool = False
    deleted_entry_ids: Sequence[int] = ()
    unchecked_post_ids: Collection[int] = ()
    """If not empty, the batch was not consumed, because earlier pages may have shown these posts as reposts."""


def select_items(state: PaginationState, batch: EntryIdBatch, context: FeedContext) -> Selection:
    """Selects the visible items of `batch`. Raises CacheMissError if `context` lacks an entity that the rule needs."""
    request, posts, excluded_post_ids = state.request, context.posts, state.excluded_post_ids
    if request.subject_id and context.has_block(request.subject_id):
        batch = _EMPTY_LAST_BATCH
    if request.start.reposts_truncated:
        post_ids = {entry.repost_of_id or entry.id for entry_id in batch.entry_ids if (entry := posts[entry_id])}
        if unchecked_ids := post_ids - state.checked_post_ids - excluded_post_ids:
            return Selection(
                (), state.repost_ids, state.position, state.examined_count, unchecked_post_ids=unchecked_ids
            )

    # The loop runs for every entry of every page, so it reads only local variables.
    rule, mask, lower_bound_id = request.rule, request.mask, request.lower_bound_id
    skipped_entry_ids, skipped_author_id = request.skipped_entry_ids, request.skipped_author_id
    may_be_muted = not request.rule_excludes_muted
    repost_ids, remaining_count = dict(state.repost_ids), request.page_size - len(state.items)
    is_exhausted, is_overflowing = batch.is_last, False
    items: list[SelectedItem] = []
    deleted_entry_ids = []
    for entry_id, position in zip(batch.entry_ids, batch.positions, strict=True):
        if entry_id <= lower_bound_id:
            is_exhausted = True
            break
        entry = posts[entry_id]
        if entry is None or rule(context, entry):
            if entry and entry.deleted:
                deleted_entry_ids.append(entry_id)
            continue
        post_id = entry.repost_of_id or entry_id
        if post_id in repost_ids or post_id in excluded_post_ids:
            continue
        if entry_id not in skipped_entry_ids and entry.author_id != skipped_author_id:
            if not remaining_count:
                is_overflowing = True
                break
            items.append(_build_item(entry, position, context, mask, may_be_muted))
            remaining_count -= 1
        if entry.repost_of_id:
            repost_ids[post_id] = entry_id

    examined_count = state.examined_count + len(batch.entry_ids)
    is_done = is_overflowing or is_exhausted or examined_count >= MAX_EXAMINED_ENTRIES
    has_more = is_overflowing or (is_done and not is_exhausted)
    if has_more and not remaining_count and (items or state.items):
        # A full page resumes after its last item. A partial page resumes after the last entry of `batch`.
        next_position = (items[-1] if items else state.items[-1].selected).position
    else:
        next_position = batch.positions[-1] if batch.entry_ids else state.position
    return Selection(items, repost_ids, next_position, examined_count, is_done, has_more, deleted_entry_ids)


def _build_item(
    entry: CachedPost, position: int, context: FeedContext, mask: ReadMask | None, may_be_muted: bool
) -> SelectedItem:
    """Builds the item for the visible `entry`. `mask` is None for a quoted post, whose own quote is not resolved."""
    accounts = context.accounts
    parts: tuple[bytes, ...]
    if entry.repost_of_id:
        post = context.posts[entry.repost_of_id] or entry
        parts = entry.entry_wire, accounts[entry.author_id].reposter_wire, post.wire, accounts[post.author_id].wire
    else:
        post = entry
        parts = entry.entry_wire, post.wire, accounts[post.author_id].wire
    quoted = None
    if post.quote_of_id and mask:
        if (quoted_post := context.get_quoted_post(post)) is None:
            parts += (_QUOTE_UNAVAILABLE_PART,)
        elif mask.quoted:
            # get_quoted_post never returns a muted post.
            quoted = _build_item(quoted_post, 0, context, None, may_be_muted=False)
    permissions = None
    if viewer_id := context.viewer_id:
        if may_be_muted and (context.get_mute_exclusion(post) or context.is_muted(entry.author_id)):
            parts += (_MUTED_PART,)
        follows_author = context.relationships[post.author_id].following
        if accounts[viewer_id].suspended:
            permissions = PERMISSION_TABLE[follows_author][False][False][False]
        else:
            can_repost = context.can_repost(post)
            can_quote = can_repost and context.matches_quote_policy(post)
            permissions = PERMISSION_TABLE[follows_author][context.can_reply(post)][can_repost][can_quote]
    return SelectedItem(entry.id, position, post, parts, permissions, quoted)
