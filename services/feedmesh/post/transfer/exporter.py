"""Exports posts, revisions, reposts and pins as pages of rows."""

from collections.abc import Sequence

from feedmesh.core.ids import get_timestamp_ms
from feedmesh.core.paging import count_fitting_items
from feedmesh.post.store.export import PostTableScanner
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import RevisionKey, scan_posts, scan_revisions
from feedmesh.post.transfer.row_validation import build_deleted_content
from feedmesh.rpc.mesh import Mesh
from feedmesh.transfer.batch import find_missing_accounts, format_post_reference
from feedmesh.transfer.scanner import read_cursor
from feedmesh.v1 import transfer_pb2 as pb
from feedmesh.v1.post_pb2 import CreatePostRequest, StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_PUBLIC, ModerationRecord
from feedmesh.v1.transfer_pb2 import Row, RowPage, RowScan
from feedmesh.visibility.mentions import get_recipient_ids

# The maximum row count of a page. The response size limit reduces it for large posts.
_PAGE_SIZE = 400
# The fields of `Row.post`. The excluded ones are fields of the row itself.
_CONTENT_FIELDS = set(CreatePostRequest.DESCRIPTOR.fields_by_name) - {
    *("author_id", "reply_to_id", "quote_of_id", "list_id", "expires_at")
}


class PostExporter:
    def __init__(self, store: PostStore, mesh: Mesh) -> None:
        self._store = store
        self._mesh = mesh
        self._scanner = PostTableScanner(store.database, mesh)

    async def export_page(self, scan: RowScan) -> RowPage:
        match scan.kind:
            case pb.ROW_KIND_POSTS:
                return await self._export_posts(scan)
            case pb.ROW_KIND_REPOSTS:
                return await self._export_reposts(scan)
            case pb.ROW_KIND_PINS:
                return await self._export_pins(scan)
        return await self._export_revisions(scan)

    async def _export_posts(self, scan: RowScan) -> RowPage:
        posts, cursor = await self._load_post_page(scan)
        histories = await self._store.moderation.load_histories(stored.post.id for stored in posts)
        deleted_author_ids = await find_missing_accounts(self._mesh, {stored.post.author_id for stored in posts})
        for stored in posts:
            post = stored.post
            # An import requires `visibility` in every row, so an unknown audience is exported as PUBLIC.
            post.visibility = post.visibility or VISIBILITY_PUBLIC
            # The post is exported as it will be after erasure, because it still restricts its replies.
            if post.author_id in deleted_author_ids:
                stored.deleted, post.external_id = True, ""
                # No profile row stores a deleted account's `private` flag. DIRECT preserves the replies' audience.
                if stored.derived.author_private and post.visibility == VISIBILITY_PUBLIC:
                    post.visibility = VISIBILITY_DIRECT
        rows = [_build_post_row(stored, histories[stored.post.id]) for stored in posts]
        if rows and (row_count := count_fitting_items(row.ByteSize() for row in rows)) < len(rows):
            del rows[row_count:]
            cursor = [scan.user_id, rows[-1].id] if scan.user_id else [rows[-1].id]
        return RowPage(rows=rows, cursor=cursor)

    async def _export_revisions(self, scan: RowScan) -> RowPage:
        """Returns a page of revisions. `scan.cursor` is a post page cursor plus the last exported `RevisionKey`."""
        *post_cursor, post_id, revision = read_cursor(scan, 4 if scan.user_id else 3)
        posts, cursor = await self._load_post_page(RowScan(user_id=scan.user_id, cursor=post_cursor))
        edited_ids = (stored.post.id for stored in posts if stored.revision and not stored.deleted)
        revisions = await scan_revisions(self._store.database, edited_ids, RevisionKey(post_id, revision), _PAGE_SIZE)
        rows = [_build_post_row(stored) for stored in revisions]
        row_count = count_fitting_items(row.ByteSize() for row in rows) if rows else 0
        if row_count < len(rows) or row_count == _PAGE_SIZE:
            last_revision = revisions[row_count - 1]
            cursor = [*post_cursor, last_revision.post.id, last_revision.revision]
        elif cursor:
            cursor = [*cursor, 0, 0]
        return await self._scanner.filter_existing_accounts(rows[:row_count], cursor)

    async def _export_reposts(self, scan: RowScan) -> RowPage:
        reposts, cursor = await self._scanner.scan_reposts(scan, _PAGE_SIZE)
        posts = await self._store.load_posts(
            {post_id for repost in reposts for post_id in (repost.post_id, repost.entry_id)}
        )
        rows = [
            Row(
                user_id=repost.user_id,
                post_reference=format_post_reference(repost.post_id),
                id=repost.entry_id,
                created_us=posts[repost.entry_id].post.created_at.ToMicroseconds(),
            )
            for repost in reposts
            if repost.entry_id in posts and repost.post_id in posts and not posts[repost.post_id].deleted
        ]
        return await self._scanner.filter_existing_accounts(rows, cursor)

    async def _export_pins(self, scan: RowScan) -> RowPage:
        pins, cursor = await self._scanner.scan_pins(scan)
        rows = [Row(user_id=pin.author_id, post_reference=format_post_reference(pin.post_id)) for pin in pins]
        return await self._scanner.filter_existing_accounts(rows, cursor)

    async def _load_post_page(self, scan: RowScan) -> tuple[list[StoredPost], Sequence[int]]:
        """Returns the posts of one page of `scan`, and the next cursor.

        Without `scan.user_id`, deleted posts are included, because they link their replies to the thread.
        """
        if scan.user_id:
            entry_ids, cursor = await self._scanner.scan_entry_ids(scan, _PAGE_SIZE)
            entries = [stored for _, stored in sorted((await self._store.load_posts(entry_ids)).items())]
        else:
            (after_id,) = read_cursor(scan, 1)
            entries = await scan_posts(self._store.database, after_id, _PAGE_SIZE)
            cursor = [entries[-1].post.id] if len(entries) == _PAGE_SIZE else []
        return [stored for stored in entries if not stored.repost_of_id], cursor


def _build_post_row(stored: StoredPost, history: Sequence[ModerationRecord] = ()) -> Row:
    post = stored.post
    row = Row(
        id=post.id,
        user_id=post.author_id,
        created_us=post.created_at.ToMicroseconds() or get_timestamp_ms(post.id) * 1000,
        changed_us=max(stored.changed_us, stored.imported_us),
        post_reference=format_post_reference(post.reply_to_id),
        target_id=stored.parent_author_id,
        quote_reference=format_post_reference(post.quote_of_id),
        deleted=stored.deleted,
        list_id=post.list_id,
        inherits_audience=post.inherits_audience,
    )
    if stored.deleted:
        row.post.CopyFrom(build_deleted_content(post, get_recipient_ids(stored)))
    else:
        content = {field.name: value for field, value in post.ListFields() if field.name in _CONTENT_FIELDS}
        row.post.MergeFrom(CreatePostRequest(**content))
        row.hidden, row.revision = post.taken_down, stored.revision
        row.edited_us, row.expires_us = post.edited_at.ToMicroseconds(), post.expires_at.ToMicroseconds()
        row.moderation.extend(history)
    return row
