"""Updates the derived state of the posts in one transaction, and enqueues the posts that depend on them."""

from collections.abc import Iterable
from dataclasses import dataclass

from feedmesh.events.posts import get_derived_state
from feedmesh.post.store.authors import save_account_flags
from feedmesh.post.store.children import find_posts_with_replies
from feedmesh.post.store.posts import load_posts_with_shared_locks
from feedmesh.post.store.reevaluation_queue import JobKind, enqueue_jobs
from feedmesh.storage.mysql import Transaction
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.post_state_pb2 import DerivedPostState
from feedmesh.v1.resources_pb2 import Profile
from feedmesh.visibility.derived_state import (
    AccountFlags,
    ParentState,
    derive_state,
    get_parent_state,
    is_account_outdated,
)

_DEFAULT_FLAGS = AccountFlags()
_DEFAULT_PARENT = ParentState()


@dataclass(slots=True)
class TrackedPost:
    stored: StoredPost
    # `previous_state` and `previous_parent_state` are None for a post that this transaction inserts.
    previous_state: DerivedPostState | None = None
    previous_parent_state: ParentState | None = None
    # False for a post that is being published, which can have no replies yet.
    may_have_replies: bool = True


class DerivedStateTracker:
    """Tracks the posts whose `derived` state must be evaluated. The transaction must hold their authors' locks."""

    def __init__(self, transaction: Transaction, flags_by_author: dict[int, AccountFlags]) -> None:
        self.posts: dict[int, TrackedPost] = {}
        self._transaction = transaction
        self._flags_by_author = flags_by_author
        self._deleted_account_ids: set[int] = set()

    def update_accounts(self, profiles: Iterable[Profile]) -> None:
        """Stores the changed flags of `profiles`. The enqueued jobs reload them, which corrects stale ones."""
        changed_flags = {
            profile.user_id: AccountFlags(profile.version, profile.private, profile.suspended)
            for profile in profiles
            if is_account_outdated(self._flags_by_author, profile)
        }
        if changed_flags:
            self._flags_by_author |= changed_flags
            save_account_flags(self._transaction, changed_flags)
            enqueue_jobs(self._transaction, JobKind.POSTS_OF_AUTHOR, changed_flags)

    def mark_account_deleted(self, author_id: int) -> None:
        self._deleted_account_ids.add(author_id)

    def is_account_deleted(self, author_id: int) -> bool:
        return author_id in self._deleted_account_ids

    def track_new_post(self, stored: StoredPost, *, may_have_replies: bool) -> None:
        self.posts[stored.post.id] = TrackedPost(stored, may_have_replies=may_have_replies)

    def track_post(self, old: StoredPost, new: StoredPost) -> None:
        """Tracks `new` and saves the state of `old`, which must be unmodified. Both may be the same object."""
        if tracked := self.posts.get(old.post.id):
            tracked.stored = new
            return
        previous_state = DerivedPostState()
        previous_state.CopyFrom(get_derived_state(old))
        self.posts[old.post.id] = TrackedPost(new, previous_state, get_parent_state(old, previous_state))
        new.derived.CopyFrom(previous_state)

    async def evaluate_posts(self) -> None:
        """Sets `derived` in each tracked post. A parent that was never imported restricts nothing."""
        related_posts = await self._load_related_posts()
        related_posts |= {post_id: tracked.stored for post_id, tracked in self.posts.items()}
        for tracked in self.posts.values():
            post = tracked.stored.post
            parent, root = related_posts.get(post.reply_to_id), related_posts.get(post.root_id)
            state = derive_state(
                tracked.stored,
                self._get_author_flags(tracked.stored),
                get_parent_state(parent, get_derived_state(parent)) if parent else _DEFAULT_PARENT,
                root.post.author_id if root else 0,
            )
            tracked.stored.derived.CopyFrom(state)

    async def enqueue_replies(self) -> None:
        """Enqueues a REPLIES_TO_POST job for each tracked post that has replies and a changed `ParentState`.

        Must be called after the changed records are written, and before new replies are inserted. A concurrent
        reply holds a shared lock on its parent, so either it reads the new record or this query finds it.
        """
        parent_ids = [
            post_id
            for post_id, tracked in self.posts.items()
            if tracked.may_have_replies
            and not tracked.stored.repost_of_id
            and get_parent_state(tracked.stored, get_derived_state(tracked.stored))
            != (tracked.previous_parent_state or _DEFAULT_PARENT)
        ]
        if parent_ids:
            subject_ids = await find_posts_with_replies(self._transaction, parent_ids)
            enqueue_jobs(self._transaction, JobKind.REPLIES_TO_POST, subject_ids)

    def _get_author_flags(self, stored: StoredPost) -> AccountFlags:
        """Returns the author flags for `stored`. A deleted account counts as suspended, and retains `private`."""
        author_id = stored.post.author_id
        flags = self._flags_by_author.get(author_id)
        if author_id not in self._deleted_account_ids:
            return flags or _DEFAULT_FLAGS
        # Erasure deletes the account's row last, after it has copied `private` to every post's `author_private`.
        return AccountFlags(private=flags.private if flags else stored.derived.author_private, suspended=True)

    async def _load_related_posts(self) -> dict[int, StoredPost]:
        """Loads the parents, and the roots of private accounts' replies, with shared locks."""
        post_ids = set()
        for tracked in self.posts.values():
            post = tracked.stored.post
            post_ids.add(post.reply_to_id)
            if self._get_author_flags(tracked.stored).private:
                post_ids.add(post.root_id)
        return await load_posts_with_shared_locks(self._transaction, post_ids - {0, *self.posts})
