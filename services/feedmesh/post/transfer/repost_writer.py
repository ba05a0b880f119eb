"""Writes imported reposts, under their accounts' locks."""

from collections import defaultdict

from feedmesh.core.ids import get_timestamp_ms
from feedmesh.post.store.change_timestamps import CHANGE_TIMESTAMPS
from feedmesh.post.store.pending_deliveries import add_pending_deliveries
from feedmesh.post.store.posts import load_posts
from feedmesh.post.store.reposts import load_repost_entry_ids
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.transfer.entry_ids import assign_entry_ids
from feedmesh.post.transfer.references import resolve_latest_rows
from feedmesh.transfer.batch import ImportBatch, ImportConflictResolver
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC, Post


async def write_reposts(batch: ImportBatch, unit: PostUnitOfWork) -> None:
    transaction = unit.transaction
    resolved_rows = await resolve_latest_rows(transaction, batch)
    post_ids_by_user = defaultdict(list)
    for user_id, post_id in resolved_rows:
        post_ids_by_user[user_id].append(post_id)
    entry_ids = await load_repost_entry_ids(transaction, post_ids_by_user.items())
    resolver = ImportConflictResolver(batch, await CHANGE_TIMESTAMPS.load_timestamps(transaction, resolved_rows))
    new_reposts, deleted_entry_ids = [], []
    for key, resolved in resolved_rows.items():
        row, post_id = resolved.row, resolved.target.post.id
        # A repost's id must exceed its post's id, so an earlier time is raised to `min_created_ms`. A stored repost
        # with exactly that time therefore has an unknown creation time, which is passed as 0.
        min_created_ms, stored_created_ms = get_timestamp_ms(post_id) + 1, None
        if key in entry_ids:
            entry_ms = get_timestamp_ms(entry_ids[key])
            stored_created_ms = 0 if entry_ms == min_created_ms else entry_ms
        if not resolver.accept_row(key, row, stored_created_ms, differs=row.deleted == (key in entry_ids)):
            continue
        if row.deleted:
            deleted_entry_ids.append(entry_ids[key])
        else:
            post = Post(id=row.id if row.id > post_id else 0, author_id=row.user_id, visibility=VISIBILITY_PUBLIC)
            post.created_at.FromMilliseconds(max(row.created_us // 1000, 0 if post.id else min_created_ms))
            new_reposts.append(StoredPost(post=post, repost_of_id=post_id))
    for stored in (await load_posts(transaction, deleted_entry_ids)).values():
        unit.delete_post(stored)
    await assign_entry_ids(unit, new_reposts)
    for stored in new_reposts:
        unit.add_post(stored)
    add_pending_deliveries(transaction, [stored.post.id for stored in new_reposts], bulk=True)
    CHANGE_TIMESTAMPS.save_timestamps(transaction, resolver.timestamps)
