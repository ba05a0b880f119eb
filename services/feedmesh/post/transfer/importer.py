"""Imports a batch of posts, revisions, reposts or pins. Rows are validated and composed before any lock is taken."""

import asyncio
from collections.abc import Mapping
from functools import partial

from feedmesh.core.errors import ServiceError
from feedmesh.post.composer import PostComposer, ProfileIndex, copy_request_fields
from feedmesh.post.mentions import update_confirmed_mentions
from feedmesh.post.settings import ServiceSettings
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.transfer.pin_writer import write_pins
from feedmesh.post.transfer.post_writer import PostWriter
from feedmesh.post.transfer.repost_writer import write_reposts
from feedmesh.post.transfer.row_validation import check_entry_row, normalize_post_row
from feedmesh.rpc.mesh import Mesh
from feedmesh.text.entities import extract_entities, find_username_candidates
from feedmesh.transfer.batch import ImportBatch
from feedmesh.v1 import transfer_pb2 as pb
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.profile_transfer_pb2 import FindAccountsRequest
from feedmesh.v1.resources_pb2 import Mention, Post, Profile
from feedmesh.visibility.account_lookups import load_profiles

ROW_KINDS = (pb.ROW_KIND_POSTS, pb.ROW_KIND_REVISIONS, pb.ROW_KIND_REPOSTS, pb.ROW_KIND_PINS)
MAX_BATCH_ROWS = 2000
# `_compose_rows` is CPU-bound, so it yields to the event loop after this many rows.
_ROWS_PER_YIELD = 50


class PostImporter:
    def __init__(self, store: PostStore, composer: PostComposer, mesh: Mesh, settings: ServiceSettings) -> None:
        self._store = store
        self._composer = composer
        self._mesh = mesh
        self._settings = settings

    async def import_batch(self, request: pb.RowBatch) -> pb.RowOutcome:
        batch = ImportBatch(request, ROW_KINDS, MAX_BATCH_ROWS)
        has_content = batch.kind in (pb.ROW_KIND_POSTS, pb.ROW_KIND_REVISIONS)
        if batch.kind != pb.ROW_KIND_PINS:
            batch.validate_rows(partial(check_entry_row, is_repost=not has_content))
        if has_content:
            batch.validate_rows(partial(normalize_post_row, settings=self._settings))
        # An exported deleted post restricts its replies even if its author's account was deleted too.
        await batch.require_accounts(self._mesh, "user_id", is_exempt=_is_exported_deletion if has_content else None)
        if batch.kind == pb.ROW_KIND_POSTS and not (request.public_authors or request.dry_run):
            await self._restrict_placeholder_authors(batch)
        author_ids = {row.user_id for row in batch.rows.values()}
        profiles = await load_profiles(self._mesh, author_ids)
        profile_index = await self._load_profile_index(batch, profiles) if has_content else ProfileIndex({})
        composed_posts = await self._compose_rows(batch, profile_index) if has_content else {}

        async def write_rows(unit: PostUnitOfWork) -> None:
            unit.update_accounts(profiles)
            if has_content:
                writer = PostWriter(batch, unit, self._store.moderation, partial(self._compose_row, profile_index))
                await writer.write_rows(composed_posts)
            elif batch.kind == pb.ROW_KIND_PINS:
                await write_pins(batch, unit)
            else:
                await write_reposts(batch, unit)

        return await batch.commit_rows(partial(self._store.run_unit_of_work, author_ids, bulk=True), write_rows)

    async def _restrict_placeholder_authors(self, batch: ImportBatch) -> None:
        """Makes the placeholder authors in `batch` private until their profile rows are imported.

        Those accounts may be private in the source system.
        """
        if author_ids := {row.user_id for row in batch.rows.values() if not row.deleted}:
            response = await self._mesh.call(FindAccountsRequest(user_ids=author_ids, restrict_placeholders=True))
            batch.restricted_author_count = len(response.restricted_ids)

    async def _load_profile_index(self, batch: ImportBatch, authors: Mapping[int, Profile]) -> ProfileIndex:
        rows = batch.rows.values()
        mentioned_ids = {mention.user_id for row in rows for mention in row.post.mentions}
        usernames = {
            name for row in rows if "mentions" not in row.given for name in find_username_candidates(row.post.text)
        }
        # `authors` are included because mention binding depends on the author's `private` flag.
        return ProfileIndex({**authors, **await load_profiles(self._mesh, mentioned_ids, usernames)})

    async def _compose_rows(self, batch: ImportBatch, profile_index: ProfileIndex) -> dict[int, StoredPost]:
        """Returns the posts by row index, and removes from `batch` the rows that it rejects."""
        posts = {}
        for index, row in list(batch.rows.items()):
            try:
                posts[index] = self._compose_row(profile_index, row)
            except ServiceError as error:
                batch.reject_row(index, error)
                del batch.rows[index]
            if index % _ROWS_PER_YIELD == 0:
                await asyncio.sleep(0)
        return posts

    def _compose_row(self, profile_index: ProfileIndex, row: pb.Row, previous: Post | None = None) -> StoredPost:
        """Returns the post built from `row`. `previous` is the stored post if `row` edits its text."""
        stored = StoredPost(deleted=row.deleted, revision=row.revision, imported_us=max(row.changed_us, row.edited_us))
        post = stored.post
        copy_request_fields(post, row.post)
        post.created_at.FromMicroseconds(row.created_us)
        post.inherits_audience = row.inherits_audience
        # A mention of an account that does not exist becomes plain text.
        mentions = [mention for mention in row.post.mentions if mention.user_id in profile_index.profiles]
        if row.deleted:
            post.mentions.extend(mentions)
            return stored
        post.taken_down = row.hidden
        if row.edited_us:
            post.edited_at.FromMicroseconds(row.edited_us)
        if "mentions" in row.given:
            mentions, profile_index = _restrict_to_listed_mentions(mentions, post.text, profile_index)
            previous = None
        self._composer.compose_post(post, mentions, profile_index, previous)
        update_confirmed_mentions(stored, {mention.user_id for mention in mentions})
        return stored


def _restrict_to_listed_mentions(
    mentions: list[Mention], text: str, profile_index: ProfileIndex
) -> tuple[list[Mention], ProfileIndex]:
    """Returns the explicit mentions and the index with which the composer binds no names other than `mentions`.

    A mention grants access, so a name that the row does not list must not be bound to its current owner.
    """
    listed_ids = {mention.username.lower(): mention.user_id for mention in mentions}
    extracted_names = {span.value for span in extract_entities(text).mentions}
    # An explicit name also matches within longer words, so only the names that extraction misses are explicit.
    explicit_mentions = [mention for mention in mentions if mention.username not in extracted_names]
    return explicit_mentions, ProfileIndex(profile_index.profiles, listed_ids)


def _is_exported_deletion(row: pb.Row) -> bool:
    return row.deleted and row.id > 0 and row.user_id > 0
