"""Writes imported posts and revisions under their authors' locks: matches each row to a stored post, or inserts it."""

from collections.abc import Callable, Mapping

from feedmesh.core.errors import InvalidFieldError, PostNotFoundError
from feedmesh.post.store.import_keys import ImportKey, find_newest_post_ids, get_import_key
from feedmesh.post.store.posts import RevisionKey, load_posts, load_revision_keys
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.transfer.entry_ids import assign_entry_ids
from feedmesh.post.transfer.fingerprints import assign_external_id, match_by_content
from feedmesh.post.transfer.post_inserter import PostInserter
from feedmesh.post.transfer.post_merge import build_revision, merge_row
from feedmesh.storage.moderation import ModerationLog
from feedmesh.transfer.batch import ImportBatch, get_row_timestamp
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post
from feedmesh.v1.transfer_pb2 import ROW_KIND_REVISIONS, Row


class PostWriter:
    def __init__(
        self,
        batch: ImportBatch,
        unit: PostUnitOfWork,
        moderation: ModerationLog,
        compose_edit: Callable[[Row, Post], StoredPost],
    ) -> None:
        """`compose_edit` composes a row as an edit of the given stored post."""
        self._batch = batch
        self._unit = unit
        self._moderation = moderation
        self._compose_edit = compose_edit

    async def write_rows(self, composed_posts: Mapping[int, StoredPost]) -> None:
        """Writes the batch from `composed_posts`, keyed by row index, which stays unmodified for a retry."""
        keys = {index: get_import_key(stored.post) for index, stored in composed_posts.items()}
        post_ids, stored_posts = await self._match_rows(composed_posts, keys)
        if self._batch.kind == ROW_KIND_REVISIONS:
            await self._write_revisions(composed_posts, post_ids, stored_posts)
        else:
            await self._write_posts(composed_posts, keys, post_ids, stored_posts)

    async def _match_rows(
        self, composed_posts: Mapping[int, StoredPost], keys: Mapping[int, ImportKey]
    ) -> tuple[dict[int, int], dict[int, StoredPost]]:
        """Returns the post id of each row by index, or 0 if it has none yet, and the stored posts with those ids.

        A row is matched by its feedmesh_id, or else by its import key, or else by its content.
        """
        rows, transaction = self._batch.rows, self._unit.transaction
        ids_by_key = await find_newest_post_ids(transaction, (key for index, key in keys.items() if not rows[index].id))
        post_ids = {index: rows[index].id or ids_by_key.get(key, 0) for index, key in keys.items()}
        is_revision_batch = self._batch.kind == ROW_KIND_REVISIONS
        unmatched_posts = {
            index: composed_posts[index].post
            for index, post_id in post_ids.items()
            if not (post_id or rows[index].deleted or is_revision_batch)
        }
        content_matches = await match_by_content(transaction, unmatched_posts)
        stored_posts = await load_posts(transaction, {*post_ids.values(), *content_matches.values()} - {0})
        matched_ids: dict[ImportKey, int] = {}
        for index, post_id in content_matches.items():
            is_match = post_id in stored_posts and matched_ids.setdefault(keys[index], post_id) == post_id
            if is_match and unmatched_posts[index].external_id:
                stored_posts[post_id] = assign_external_id(self._unit, stored_posts[post_id], unmatched_posts[index])
        post_ids = {index: post_id or matched_ids.get(keys[index], 0) for index, post_id in post_ids.items()}
        return post_ids, stored_posts

    async def _write_posts(
        self,
        composed_posts: Mapping[int, StoredPost],
        keys: Mapping[int, ImportKey],
        post_ids: Mapping[int, int],
        stored_posts: Mapping[int, StoredPost],
    ) -> None:
        rows = self._batch.rows
        # Of several rows for one post, only the one with the latest timestamp is applied.
        sorted_indexes = sorted(rows, key=lambda index: (get_row_timestamp(rows[index]), index))
        latest_indexes = {post_ids[index] or keys[index]: index for index in sorted_indexes}
        hidden_ids = [post_id for index, post_id in post_ids.items() if rows[index].hidden and post_id in stored_posts]
        histories = await self._moderation.load_histories(hidden_ids) if hidden_ids else {}
        new_posts = {}
        for index in sorted(latest_indexes.values()):
            row, old, imported = rows[index], stored_posts.get(post_ids[index]), composed_posts[index]
            if old is None:
                new_posts[index] = new = StoredPost()
                new.CopyFrom(imported)
                new.post.id = row.id
            elif not self._reject_conflicting_id(index, old):
                if not (old.deleted or imported.deleted) and imported.post.text != old.post.text:
                    imported = self._compose_edit(row, old.post)
                merge_row(self._batch, self._unit, row, old, imported, histories.get(old.post.id, ()))
        await assign_entry_ids(self._unit, new_posts.values())
        await PostInserter(self._batch, self._unit, self._moderation).insert_posts(new_posts, keys)

    async def _write_revisions(
        self,
        composed_posts: Mapping[int, StoredPost],
        post_ids: Mapping[int, int],
        stored_posts: Mapping[int, StoredPost],
    ) -> None:
        revisions: dict[RevisionKey, StoredPost] = {}
        for index in self._batch.rows:
            current, imported = stored_posts.get(post_ids[index]), composed_posts[index]
            if current is None:
                self._batch.reject_row(index, PostNotFoundError())
            elif not self._reject_conflicting_id(index, current):
                revisions[RevisionKey(current.post.id, imported.revision)] = imported
        if not revisions:
            return
        stored_keys = await load_revision_keys(self._unit.transaction, {key.post_id for key in revisions})
        for key, imported in revisions.items():
            current = stored_posts[key.post_id]
            if current.deleted or key.revision >= current.revision:
                self._batch.superseded_count += 1
            elif key not in stored_keys:
                self._unit.add_revision(build_revision(current, imported))
                self._batch.imported_count += 1

    def _reject_conflicting_id(self, index: int, stored: StoredPost) -> bool:
        """Rejects the row if `stored` is a repost or another author's post, and returns whether it did."""
        if stored.post.author_id == self._batch.rows[index].user_id and not stored.repost_of_id:
            return False
        self._batch.reject_row(index, InvalidFieldError("feedmesh_id", "belongs to another post"))
        return True
