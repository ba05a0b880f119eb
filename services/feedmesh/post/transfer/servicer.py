"""The RPCs of post_transfer.proto, and ImportPosts, which is a simplified form of ImportPostRows."""

from feedmesh.core.ids import MAX_INT64
from feedmesh.core.validation import check_count
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.transfer.exporter import PostExporter
from feedmesh.post.transfer.importer import MAX_BATCH_ROWS, ROW_KINDS, PostImporter
from feedmesh.post.transfer.references import resolve_references
from feedmesh.transfer.batch import format_post_reference
from feedmesh.transfer.scanner import check_scan
from feedmesh.v1 import post_transfer_pb2 as pb
from feedmesh.v1.post_pb2 import ImportPostsRequest, ImportPostsResponse
from feedmesh.v1.transfer_pb2 import ROW_KIND_POSTS, RowBatch


class TransferServicer:
    def __init__(self, importer: PostImporter, exporter: PostExporter, store: PostStore) -> None:
        self._importer = importer
        self._exporter = exporter
        self._store = store

    async def import_post_rows(self, request: pb.ImportPostRowsRequest) -> pb.ImportPostRowsResponse:
        return pb.ImportPostRowsResponse(outcome=await self._importer.import_batch(request.batch))

    async def import_posts(self, request: ImportPostsRequest) -> ImportPostsResponse:
        check_count(request.posts, "posts", MAX_BATCH_ROWS)
        batch = RowBatch(kind=ROW_KIND_POSTS, create_profiles=request.create_profiles)
        for imported_post in request.posts:
            post, created_at = imported_post.post, imported_post.created_at
            batch.rows.add(
                post=post,
                user_id=post.author_id,
                list_id=post.list_id,
                post_reference=format_post_reference(post.reply_to_id),
                quote_reference=format_post_reference(post.quote_of_id),
                created_us=max(0, min(created_at.seconds * 10**6 + created_at.nanos // 1000, MAX_INT64)),
            )
        outcome = await self._importer.import_batch(batch)
        return ImportPostsResponse(imported=outcome.imported, refusals=outcome.refusals)

    async def export_post_rows(self, request: pb.ExportPostRowsRequest) -> pb.ExportPostRowsResponse:
        check_scan(request.scan, ROW_KINDS)
        return pb.ExportPostRowsResponse(page=await self._exporter.export_page(request.scan))

    async def resolve_posts(self, request: pb.ResolvePostsRequest) -> pb.ResolvePostsResponse:
        check_count(request.references, "references", 10_000)
        resolved = await resolve_references(self._store.database, request.references)
        response = pb.ResolvePostsResponse(ambiguous=resolved.ambiguous_references)
        for reference, stored in resolved.posts.items():
            summary = response.posts[reference]
            summary.deleted = stored.deleted
            summary.post.id, summary.post.author_id = stored.post.id, stored.post.author_id
            if stored.post.HasField("poll"):
                summary.post.poll.CopyFrom(stored.post.poll)
        return response
