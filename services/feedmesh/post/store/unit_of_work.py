"""Collects changes to posts under their authors' locks, and writes them with every index that they affect."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from operator import attrgetter
from typing import Self

from feedmesh.core.ids import get_now_ms
from feedmesh.events.posts import build_post_change
from feedmesh.post.store.authors import AuthorRow, lock_author_rows, save_author_rows
from feedmesh.post.store.children import DELETED_REPLY_KIND
from feedmesh.post.store.import_keys import ImportKey, get_import_key
from feedmesh.post.store.pins import delete_pin
from feedmesh.post.store.request_ids import RequestKey, RequestRecord
from feedmesh.post.store.state_tracker import DerivedStateTracker
from feedmesh.post.store.topics import TopicRow, build_topic_rows
from feedmesh.storage.mysql import Row, Transaction
from feedmesh.storage.sql import format_int_rows
from feedmesh.v1 import events_pb2 as events
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.post_state_pb2 import DerivedPostState
from feedmesh.v1.resources_pb2 import Mention, Profile
from feedmesh.visibility.mentions import get_recipient_ids

_TOPICS_TABLE = "post_topics (subject_id, topic, entry_id)"
_CHILDREN_TABLE = "post_children (parent_id, kind, id, author_id)"
# The reference and audience fields, which `purge_post` retains because the post's replies depend on them.
_FIELDS_KEPT_BY_PURGE = {
    *("id", "author_id", "reply_to_id", "root_id", "quote_of_id"),
    *("visibility", "list_id", "inherits_audience"),
}
_get_reported_values = attrgetter("public", "counted", "counted_in_profile")


class PostUnitOfWork:
    """One transaction's changes to the posts of the locked authors. `PostStore.run_unit_of_work` creates it."""

    def __init__(
        self, transaction: Transaction, authors: dict[int, AuthorRow], tracker: DerivedStateTracker, purge_after_ms: int
    ) -> None:
        self.transaction = transaction
        self.authors = authors
        self.changes: list[events.PostChange] = []
        # The new versions of posts that caches must reload, although no event reports a change.
        self.invalidated_versions: dict[int, int] = {}
        self._tracker = tracker
        self._purge_after_ms = purge_after_ms
        self._new_rows_by_table: defaultdict[str, list[Row]] = defaultdict(list)
        self._changed_author_ids: set[int] = set()
        self._deleted_entries: list[StoredPost] = []

    @classmethod
    async def lock_authors(cls, transaction: Transaction, author_ids: Collection[int], purge_after_ms: int) -> Self:
        """Locks `author_ids` and returns a unit of work. The accounts must exist, as missing rows are inserted."""
        authors, account_flags = await lock_author_rows(transaction, author_ids)
        return cls(transaction, authors, DerivedStateTracker(transaction, account_flags), purge_after_ms)

    def update_accounts(self, profiles: Mapping[int, Profile]) -> None:
        """Applies the locked authors' `profiles`, so that this transaction's events need no earlier profile event."""
        self._tracker.update_accounts(profiles[author_id] for author_id in self.authors if author_id in profiles)

    def mark_account_deleted(self, author_id: int) -> None:
        self._tracker.mark_account_deleted(author_id)

    def reevaluate_post(self, stored: StoredPost) -> None:
        """Makes `save_changes` correct the derived state of `stored`, with an event if consumers are affected."""
        self._tracker.track_post(stored, stored)
        if stored.deleted:
            self._deleted_entries.append(stored)

    def add_post(self, stored: StoredPost, import_key: ImportKey | None = None) -> None:
        """Inserts a post or repost. Only an import passes `import_key`, or adds a post that is already deleted."""
        post, new_rows = stored.post, self._new_rows_by_table
        kind = events.POST_CHANGE_KIND_DELETED if stored.deleted else events.POST_CHANGE_KIND_CREATED
        change = self._record_change(stored, kind)
        self._tracker.track_new_post(stored, may_have_replies=import_key is not None)
        if post.mentions:
            change.newly_mentioned_ids.extend(_get_mentioned_ids(stored))
        if import_key or post.external_id:
            new_rows["post_names (name, identity, post_id)"].append((*(import_key or get_import_key(post)), post.id))
        if stored.deleted:
            self._deleted_entries.append(stored)
            return
        author = self.authors[post.author_id]
        author.newest_entry_id = max(author.newest_entry_id, post.id)
        new_rows["post_entries (author_id, entry_id)"].append((post.author_id, post.id))
        new_rows[_TOPICS_TABLE] += build_topic_rows(stored)
        if parent_key := _get_parent_key(stored):
            new_rows[_CHILDREN_TABLE].append((*parent_key, post.id, post.author_id))
        if stored.repost_of_id:
            author.highest_reposted_id = max(author.highest_reposted_id, stored.repost_of_id)
            new_rows["post_reposts (user_id, post_id, entry_id)"].append((post.author_id, stored.repost_of_id, post.id))

    def add_request_record(self, key: RequestKey, record: RequestRecord) -> None:
        self._new_rows_by_table["post_requests (author_id, request, content, post_id)"].append((*key, *record))

    def add_revision(self, stored: StoredPost) -> None:
        row = (stored.post.id, stored.revision, stored.SerializeToString())
        self._new_rows_by_table["post_revisions (post_id, revision, record)"].append(row)

    def update_post(self, old: StoredPost, new: StoredPost, *, is_import: bool = False) -> None:
        if not is_import:
            new.changed_us = time.time_ns() // 1000
        self._tracker.track_post(old, new)
        change = self._record_change(new, events.POST_CHANGE_KIND_UPDATED)
        change.newly_mentioned_ids.extend(_get_mentioned_ids(new) - _get_mentioned_ids(old))
        self._write_record(new, _get_expiry_ms(new))
        self._update_topics(build_topic_rows(old), build_topic_rows(new))

    def set_import_timestamp(self, stored: StoredPost, imported_us: int) -> None:
        """Stores `imported_us` for an imported row that equals `stored`, so that older rows are superseded."""
        stored.imported_us = imported_us
        self._write_record(stored, _get_expiry_ms(stored))

    def touch_post(self, stored: StoredPost) -> None:
        """Sets `stored.changed_us` to the current time, so that an older imported row cannot override a no-op RPC."""
        stored.changed_us = time.time_ns() // 1000
        self._write_record(stored, _get_expiry_ms(stored))

    def delete_post(self, stored: StoredPost) -> None:
        """Marks a post or repost as deleted and removes it from the indexes. `purge_post` later erases the content."""
        author_id, post_id = stored.post.author_id, stored.post.id
        queue_statement = self.transaction.queue_statement
        self._tracker.track_post(stored, stored)
        self._deleted_entries.append(stored)
        self._update_topics(build_topic_rows(stored), set())
        delete_pin(self.transaction, author_id, post_id)
        stored.deleted, stored.changed_us = True, time.time_ns() // 1000
        self._record_change(stored, events.POST_CHANGE_KIND_DELETED)
        self._write_record(stored, None if stored.repost_of_id else get_now_ms() + self._purge_after_ms)
        queue_statement("DELETE FROM post_entries WHERE author_id = %s AND entry_id = %s", author_id, post_id)
        if parent_key := _get_parent_key(stored):
            sql = "DELETE FROM post_children WHERE parent_id = %s AND kind = %s AND id = %s"
            queue_statement(sql, *parent_key, post_id)
        if stored.repost_of_id:
            sql = "DELETE FROM post_reposts WHERE user_id = %s AND post_id = %s"
            queue_statement(sql, author_id, stored.repost_of_id)
        else:
            queue_statement("INSERT INTO post_unpurged (author_id, post_id) VALUES (%s, %s)", author_id, post_id)

    def purge_post(self, stored: StoredPost) -> None:
        """Erases the revisions of a deleted post, and every field that threads and counters do not need."""
        post = stored.post
        self._tracker.track_post(stored, stored)
        recipient_ids = get_recipient_ids(stored)
        for field, _ in post.ListFields():
            if field.name not in _FIELDS_KEPT_BY_PURGE:
                post.ClearField(field.name)  # type: ignore[arg-type]
        post.mentions.extend(Mention(user_id=user_id) for user_id in recipient_ids)
        stored.ClearField("confirmed_mention_ids")
        self._write_record(stored, None)
        self.transaction.queue_statement("DELETE FROM post_revisions WHERE post_id = %s", post.id)
        sql = "DELETE FROM post_unpurged WHERE author_id = %s AND post_id = %s"
        self.transaction.queue_statement(sql, post.author_id, post.id)

    async def save_changes(self) -> None:
        transaction = self.transaction
        await self._save_derived_state()
        self._index_deleted_posts()
        for table, rows in self._new_rows_by_table.items():
            # Rows that contain only integers are formatted without the driver's slower escaping.
            if rows and bytes not in map(type, rows[0]):
                transaction.queue_statement(f"INSERT INTO {table} VALUES {format_int_rows(sorted(rows))}")
            else:
                transaction.queue_insert(table, sorted(rows))
        deletions = (change for change in self.changes if change.kind == events.POST_CHANGE_KIND_DELETED)
        for author_id in {change.author_id for change in deletions}:
            sql = "SELECT MAX(entry_id) FROM post_entries WHERE author_id = %s"
            self.authors[author_id].newest_entry_id = await transaction.fetch_value(sql, author_id) or 0
        save_author_rows(transaction, {author_id: self.authors[author_id] for author_id in self._changed_author_ids})

    async def _save_derived_state(self) -> None:
        tracked_posts, changed_ids = self._tracker.posts, {change.id for change in self.changes}
        await self._tracker.evaluate_posts()
        for post_id, tracked in tracked_posts.items():
            stored, previous = tracked.stored, tracked.previous_state or DerivedPostState()
            author = self.authors[stored.post.author_id]
            author.public_posts += stored.derived.counted_in_profile - previous.counted_in_profile
            if tracked.previous_state is None:
                row = (post_id, _get_expiry_ms(stored), stored.SerializeToString())
                self._new_rows_by_table["post_posts (id, due_ms, record)"].append(row)
            elif stored.derived != previous:
                if post_id not in changed_ids:
                    self._record_derived_change(stored, previous)
                sql = "UPDATE post_posts SET record = %s WHERE id = %s"
                self.transaction.queue_statement(sql, stored.SerializeToString(), post_id)
        for change in self.changes:
            state = tracked_posts[change.id].stored.derived
            change.public, change.counted = state.public, state.counted
        await self._tracker.enqueue_replies()

    def _record_derived_change(self, stored: StoredPost, previous: DerivedPostState) -> None:
        if _get_reported_values(stored.derived) != _get_reported_values(previous):
            self._record_change(stored, events.POST_CHANGE_KIND_UPDATED)
        elif stored.derived.author_private != previous.author_private:
            # No event reports `author_private`, but the visibility rules read it from cached posts of deleted
            # accounts.
            self.invalidated_versions[stored.post.id] = self._increment_version(stored)

    def _index_deleted_posts(self) -> None:
        posts = [stored.post for stored in self._deleted_entries if not stored.repost_of_id]
        replies = {(post.reply_to_id, DELETED_REPLY_KIND, post.id, 0) for post in posts if post.reply_to_id}
        entries = {(post.author_id, post.id) for post in posts if not self._tracker.is_account_deleted(post.author_id)}
        self.transaction.queue_insert(_CHILDREN_TABLE, sorted(replies), "author_id = 0")
        self.transaction.queue_insert(
            "post_deleted_entries (author_id, entry_id)", sorted(entries), "entry_id = entry_id"
        )

    def _increment_version(self, stored: StoredPost) -> int:
        """Increments the author's version, assigns it to `stored.version`, and returns it."""
        author_id = stored.post.author_id
        self._changed_author_ids.add(author_id)
        author = self.authors[author_id]
        author.version = stored.version = author.version + 1
        return author.version

    def _record_change(self, stored: StoredPost, kind: events.PostChangeKind.ValueType) -> events.PostChange:
        self._increment_version(stored)
        change = build_post_change(stored, kind)
        self.changes.append(change)
        return change

    def _update_topics(self, old_rows: set[TopicRow], new_rows: set[TopicRow]) -> None:
        self._new_rows_by_table[_TOPICS_TABLE] += new_rows - old_rows
        if removed_rows := sorted(old_rows - new_rows):
            conditions = ("(subject_id = {} AND topic = {} AND entry_id = {})".format(*row) for row in removed_rows)
            self.transaction.queue_statement(f"DELETE FROM post_topics WHERE {' OR '.join(conditions)}")

    def _write_record(self, stored: StoredPost, due_ms: int | None) -> None:
        sql = "UPDATE post_posts SET due_ms = %s, record = %s WHERE id = %s"
        self.transaction.queue_statement(sql, due_ms, stored.SerializeToString(), stored.post.id)


def _get_mentioned_ids(stored: StoredPost) -> set[int]:
    return {mention.user_id for mention in stored.post.mentions}


def _get_expiry_ms(stored: StoredPost) -> int | None:
    return stored.post.expires_at.ToMilliseconds() + 1 if stored.post.HasField("expires_at") else None


def _get_parent_key(stored: StoredPost) -> tuple[int, int] | None:
    """Returns the parent_id and kind columns of post_children for a reply or repost."""
    if stored.repost_of_id:
        return stored.repost_of_id, events.MARK_KIND_REPOST
    return (stored.post.reply_to_id, events.MARK_KIND_REPLY) if stored.post.reply_to_id else None
