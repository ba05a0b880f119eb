"""Merges an imported row into its stored post by last-write-wins, except for deletions and audience restrictions."""

from collections.abc import Collection, Sequence
from copy import copy

from feedmesh.post.edit_post import MAX_EDITS, NARROWER_VISIBILITIES
from feedmesh.post.mentions import update_confirmed_mentions
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.transfer.batch import ImportBatch
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import ModerationRecord, Post
from feedmesh.v1.transfer_pb2 import Row

# Maps each post field to its import columns. A row replaces the field if `row.given` has any of them.
_COLUMNS_BY_FIELD = {
    **{field: {"text"} for field in ("text", "html", "mentions", "hashtags", "links")},
    **{field: {field} for field in ("title", "type", "channel", "reply_policy", "quote_policy")},
    **{field: {field} for field in ("location", "attributes", "media", "card")},
    "language": {"text", "language"},
    "visibility": {"visibility"},
    "list_id": {"visibility"},
    "inherits_audience": {"visibility", "inherits_audience"},
    "taken_down": {"hidden"},
    "expires_at": {"expires_us"},
}
# The columns whose change counts as an edit.
_CONTENT_COLUMNS = set(_COLUMNS_BY_FIELD) - {"taken_down", "expires_at"}


def merge_row(
    batch: ImportBatch,
    unit: PostUnitOfWork,
    row: Row,
    old: StoredPost,
    imported: StoredPost,
    history: Sequence[ModerationRecord],
) -> None:
    """Applies `row`, composed as `imported`, to `old`. `history` holds the moderation records of `old`."""
    new, created_us = _merge_columns(old, imported.post, set(row.given)), old.post.created_at.ToMicroseconds()
    has_difference = row.deleted != old.deleted or (not row.deleted and new != old)
    changed_us = imported.imported_us or (max(row.created_us, created_us) if row.deleted else 0)
    last_imported_us = max(old.imported_us, created_us)
    # No row restores a deleted post.
    is_superseded = old.deleted or changed_us < last_imported_us
    if row.deleted:
        # Only a later edit supersedes a deletion. A moderation decision or a link card is not the author's action.
        is_superseded = is_superseded or changed_us < old.post.edited_at.ToMicroseconds()
    elif not is_superseded and changed_us < old.changed_us:
        new = _merge_columns(old, new.post, _get_restricting_columns(row, old.post, new.post, changed_us, history))
        is_superseded = new == old
    if is_superseded:
        batch.superseded_count += has_difference
        return
    batch.imported_count += has_difference
    if row.deleted:
        unit.delete_post(old)
    elif has_difference:
        if _merge_columns(old, new.post, _CONTENT_COLUMNS).post != old.post:
            if old.revision < MAX_EDITS:
                unit.add_revision(old)
            new.revision = max(min(old.revision + 1, MAX_EDITS), imported.revision)
            new.post.edited_at.FromMicroseconds(max(row.edited_us or changed_us, old.post.edited_at.ToMicroseconds()))
        update_confirmed_mentions(new, imported.confirmed_mention_ids, old)
        new.imported_us = changed_us
        unit.update_post(old, new, is_import=True)
    elif changed_us > last_imported_us:
        unit.set_import_timestamp(old, changed_us)


def build_revision(current: StoredPost, imported: StoredPost) -> StoredPost:
    """Returns a copy of `current` with the content and revision number of `imported`."""
    revision = copy(current)
    _replace_fields(revision.post, imported.post, {*_COLUMNS_BY_FIELD, "edited_at"})
    revision.revision = imported.revision
    return revision


def _get_restricting_columns(
    row: Row, old: Post, new: Post, changed_us: int, history: Sequence[ModerationRecord]
) -> set[str]:
    """Returns the columns of `row` that apply although an RPC has changed the post since `changed_us`.

    No RPC can widen a post's audience, and only a moderator's decision can undo a takedown.
    """
    columns = set()
    clears_inheritance = old.inherits_audience and "inherits_audience" in row.given
    # `inherits_audience` overrides the visibility, so a row that sets it never narrows the audience.
    if not new.inherits_audience and (
        new.visibility in NARROWER_VISIBILITIES[old.visibility]
        or (clears_inheritance and new.visibility == old.visibility)
    ):
        columns.add("visibility")
    if row.hidden and all(record.decided_at.ToMicroseconds() < changed_us for record in history):
        columns.add("hidden")
    return columns


def _merge_columns(old: StoredPost, source: Post, columns: set[str]) -> StoredPost:
    """Returns a copy of `old` in which the fields that depend on `columns` come from `source`."""
    if source.text == old.post.text and "mentions" not in columns:
        # The mentions of an unchanged text stay bound to their accounts, even if the usernames have new owners.
        columns = columns - {"text"}
    new = copy(old)
    fields = {field for field, field_columns in _COLUMNS_BY_FIELD.items() if field_columns & columns}
    _replace_fields(new.post, source, fields)
    return new


def _replace_fields(post: Post, source: Post, field_names: Collection[str]) -> None:
    for field_name in field_names:
        post.ClearField(field_name)  # type: ignore[arg-type]
    post.MergeFrom(Post(**{field.name: value for field, value in source.ListFields() if field.name in field_names}))
