"""Writes imported pins, under their accounts' locks."""

from feedmesh.core.errors import ServiceError
from feedmesh.post.pins import pin_post
from feedmesh.post.store.change_timestamps import CHANGE_TIMESTAMPS, get_pin_entity_key
from feedmesh.post.store.pins import delete_pin, load_pin_keys
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.transfer.references import resolve_latest_rows
from feedmesh.transfer.batch import ImportBatch, ImportConflictResolver


async def write_pins(batch: ImportBatch, unit: PostUnitOfWork) -> None:
    transaction = unit.transaction
    resolved_rows = await resolve_latest_rows(transaction, batch)
    pin_keys = await load_pin_keys(transaction, unit.authors)
    entity_keys = [get_pin_entity_key(*key) for key in resolved_rows]
    resolver = ImportConflictResolver(batch, await CHANGE_TIMESTAMPS.load_timestamps(transaction, entity_keys))
    # Removals are applied first, so that the removed pins do not count towards MAX_PINS.
    for index, row, target in sorted(resolved_rows.values(), key=lambda resolved: not resolved.row.deleted):
        author_id, post_id = row.user_id, target.post.id
        if target.post.author_id != author_id:
            batch.reject_row(index, ServiceError("NOT_AUTHOR", "only the post's author may pin it"))
            continue
        entity_key = get_pin_entity_key(author_id, post_id)
        changes_pin = not target.deleted and row.deleted == ((author_id, post_id) in pin_keys)
        if not resolver.accept_row(entity_key, row, 0, differs=changes_pin):
            continue
        if row.deleted:
            delete_pin(transaction, author_id, post_id)
            continue
        try:
            await pin_post(transaction, author_id, post_id)
        except ServiceError as error:
            resolver.reject_row(entity_key, index, error)
    CHANGE_TIMESTAMPS.save_timestamps(transaction, resolver.timestamps)
