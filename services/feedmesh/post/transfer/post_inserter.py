"""Inserts the new posts of an import batch, each after its parent and its quoted post."""

from collections.abc import Collection, Mapping
from copy import copy

from feedmesh.core.errors import InvalidFieldError, ServiceError
from feedmesh.post.store.import_keys import ImportKey
from feedmesh.post.store.pending_deliveries import add_pending_deliveries
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.threads import attach_reply, build_depth_limit_error
from feedmesh.post.transfer.fingerprints import save_fingerprints
from feedmesh.post.transfer.reference_graph import ReferenceGraph, load_depths
from feedmesh.post.transfer.references import build_references, parse_post_id, resolve_references
from feedmesh.storage.moderation import ModerationLog
from feedmesh.transfer.batch import ImportBatch, build_reference_error
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post
from feedmesh.v1.transfer_pb2 import Row
from feedmesh.visibility.ancestors import MAX_THREAD_DEPTH


class PostInserter:
    """Holds the reference targets, reference graph and thread depths for one call of `insert_posts`."""

    def __init__(self, batch: ImportBatch, unit: PostUnitOfWork, moderation: ModerationLog) -> None:
        self._batch = batch
        self._unit = unit
        self._moderation = moderation
        # The parents and quoted posts, by reference. It grows as the posts of the batch are inserted.
        self._targets: dict[str, StoredPost] = {}
        self._ambiguous_references: set[str] = set()
        # The references that name a post of this batch.
        self._batch_references: set[str] = set()
        self._graph = ReferenceGraph()
        self._depths: dict[int, int] = {}

    async def insert_posts(self, new_posts: Mapping[int, StoredPost], keys: Mapping[int, ImportKey]) -> None:
        """Inserts `new_posts` with their `keys`, both keyed by row index. Rejects rows with an unresolved reference."""
        rows = self._batch.rows
        await self._load_targets(new_posts)
        pending_indexes = sorted(new_posts, key=lambda index: (rows[index].created_us, index))
        undeleted_posts = []
        while True:
            deferred_indexes = []
            for index in pending_indexes:
                row, stored = rows[index], new_posts[index]
                if self._get_unresolved_reference(row):
                    deferred_indexes.append(index)
                elif error := self._link_post(row, stored):
                    self._batch.reject_row(index, error)
                else:
                    self._insert_post(row, stored, keys[index])
                    self._register_target(stored)
                    if not stored.deleted:
                        undeleted_posts.append(stored.post)
            if len(deferred_indexes) == len(pending_indexes):
                break
            pending_indexes = deferred_indexes
        for index in sorted(pending_indexes):
            reference = self._get_unresolved_reference(rows[index])
            self._batch.reject_row(index, build_reference_error(reference, self._ambiguous_references))
        save_fingerprints(self._unit.transaction, undeleted_posts)
        add_pending_deliveries(self._unit.transaction, [post.id for post in undeleted_posts], bulk=True)

    async def _load_targets(self, new_posts: Mapping[int, StoredPost]) -> None:
        transaction, rows = self._unit.transaction, [self._batch.rows[index] for index in new_posts]
        references = {reference for row in rows for reference in (row.post_reference, row.quote_reference)} - {""}
        self._targets, self._ambiguous_references = await resolve_references(transaction, references)
        self._batch_references = references.intersection(
            reference for stored in new_posts.values() for reference in build_references(stored.post)
        )
        if self._batch.request.keep_orphans:
            self._add_placeholder_targets(rows)
        if any(row.id for row in rows):
            await self._graph.load_reachable_posts(transaction, self._targets.values())
        self._depths = await load_depths(transaction, self._targets.values())

    def _add_placeholder_targets(self, rows: Collection[Row]) -> None:
        """Adds a placeholder to `_targets` for each prefixed Feedmesh id in `rows` that has no post.

        The author id of a placeholder parent is `row.target_id`.
        """
        for row in rows:
            for reference, author_id in ((row.post_reference, row.target_id), (row.quote_reference, 0)):
                post_id = parse_post_id(reference, require_prefix=True)
                if post_id and reference not in self._batch_references and not self._has_known_author(reference):
                    self._targets[reference] = StoredPost(post=Post(id=post_id, author_id=author_id))

    def _has_known_author(self, reference: str) -> bool:
        return reference in self._targets and bool(self._targets[reference].post.author_id)

    def _get_unresolved_reference(self, row: Row) -> str:
        """Returns the first unresolved quote or parent reference of `row`, or an empty string if there is none."""
        if row.quote_reference and row.quote_reference not in self._targets:
            return row.quote_reference
        # Without its parent's author, a reply would be treated as a top-level post.
        return "" if self._has_known_author(row.post_reference) else row.post_reference

    def _link_post(self, row: Row, stored: StoredPost) -> ServiceError | None:
        """Sets the references of `stored`. Returns an error for a cycle or a depth over MAX_THREAD_DEPTH."""
        post, depth = stored.post, 0
        if row.post_reference:
            attach_reply(stored, self._targets[row.post_reference])
            depth = self._depths[post.reply_to_id] + 1
        if row.quote_reference:
            post.quote_of_id = self._targets[row.quote_reference].post.id
        if self._graph.closes_cycle(post):
            return InvalidFieldError("feedmesh_id", "would close a cycle of replies or quotes")
        if depth > MAX_THREAD_DEPTH:
            return build_depth_limit_error()
        self._graph.add_post(post)
        self._depths[post.id] = depth
        return None

    def _insert_post(self, row: Row, stored: StoredPost, key: ImportKey) -> None:
        author = self._unit.authors[row.user_id]
        author.version += self._moderation.restore_history(self._unit.transaction, stored.post.id, row.moderation)
        if stored.deleted:
            # A post that is imported as deleted is never purged, so it stores only the hash of its external id.
            stored = copy(stored)
            stored.post.external_id = ""
        self._unit.add_post(stored, key)
        self._batch.imported_count += 1

    def _register_target(self, stored: StoredPost) -> None:
        """Adds `stored` to `_targets` under its references, and marks one ambiguous if another author also uses it."""
        if not self._batch_references:
            return
        for reference in self._batch_references.intersection(build_references(stored.post)):
            if reference in self._ambiguous_references:
                continue
            if self._targets.setdefault(reference, stored).post.author_id != stored.post.author_id:
                self._ambiguous_references.add(reference)
                del self._targets[reference]
