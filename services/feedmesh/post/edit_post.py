"""Implements EditPost: validates an edit, and stores it as a new revision."""

import time
from collections.abc import Iterable
from copy import copy

from feedmesh.core.errors import AccountSuspendedError, InvalidFieldError, ServiceError
from feedmesh.post.access import require_authorship, require_list
from feedmesh.post.composer import PostComposer, ProfileIndex, check_post_size, contains_link, copy_request_fields
from feedmesh.post.mentions import update_confirmed_mentions
from feedmesh.post.snapshot_loader import SnapshotLoader
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.update_post import update_post
from feedmesh.post.validation import check_not_blank
from feedmesh.rpc.mesh import Mesh
from feedmesh.text.entities import find_username_candidates
from feedmesh.text.language import detect_language
from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.counter_pb2 import LoadReactionsRequest
from feedmesh.v1.events_pb2 import MARK_KIND_VOTE
from feedmesh.v1.post_pb2 import EditPostRequest, StoredPost
from feedmesh.v1.resources_pb2 import Post, Profile
from feedmesh.visibility.mentions import get_recipient_ids

MAX_EDITS = 100
# The values to which each visibility may change. A list may contain any account, so LISTED narrows only PUBLIC.
NARROWER_VISIBILITIES = {
    resources.VISIBILITY_PUBLIC: set(resources.Visibility.values()) - {resources.VISIBILITY_PUBLIC},
    resources.VISIBILITY_FOLLOWERS: {resources.VISIBILITY_MUTUALS, resources.VISIBILITY_DIRECT},
    resources.VISIBILITY_MUTUALS: {resources.VISIBILITY_DIRECT},
    resources.VISIBILITY_LISTED: {resources.VISIBILITY_DIRECT},
    resources.VISIBILITY_DIRECT: set(),
}
_QUESTION_FIELDS = ("text", "title", "media")
_CONTENT_FIELDS = (*_QUESTION_FIELDS, "type", "channel", "language", "location", "attributes", "card")


class PostEditor:
    def __init__(self, store: PostStore, snapshots: SnapshotLoader, composer: PostComposer, mesh: Mesh) -> None:
        self._store = store
        self._snapshots = snapshots
        self._composer = composer
        self._mesh = mesh

    async def edit_post(self, request: EditPostRequest) -> Post:
        author_id, post_id = request.author_id, request.post_id
        mentioned_ids = {mention.user_id for mention in request.mentions}
        usernames = find_username_candidates(request.text)
        snapshot = await self._snapshots.load_snapshot({author_id: [post_id]}, mentioned_ids, usernames)
        require_authorship(snapshot, author_id, post_id)
        author, current = snapshot.require_account(author_id), snapshot.posts[post_id].post
        # An invalid visibility takes precedence over an unknown list. The transaction repeats this check, because a
        # concurrent edit may narrow the post first.
        _check_visibility_change(current, request)
        if request.list_id and request.list_id != current.list_id:
            await require_list(self._mesh, author_id, request.list_id)
        # `_has_votes` is the last RPC, to minimize the interval in which a vote can commit undetected. It precedes the
        # transaction, because an unresponsive counter service would otherwise block every write of the author.
        has_votes = _changes_poll_question(current, request) and await self._has_votes(post_id)

        def apply_edit(unit: PostUnitOfWork, old: StoredPost, new: StoredPost) -> None:
            self._apply_request(new.post, old.post, request, ProfileIndex(snapshot.profiles))
            update_confirmed_mentions(new, mentioned_ids, old)
            new.card_cleared = "card" in request.clear or (
                old.card_cleared and _get_first_link(old.post) == _get_first_link(new.post)
            )
            # A narrowing edit only removes access, so it is exempt from the limits and the suspension check.
            if not _is_narrowing_only(old, new):
                _check_content_edit(old, new.post, author, has_votes=has_votes)
            if new.post == old.post:
                return
            if old.revision < MAX_EDITS:
                unit.add_revision(old)
                new.revision += 1
            new.post.edited_at.FromMicroseconds(time.time_ns() // 1000)

        return await update_post(self._store, author, post_id, apply_edit)

    async def _has_votes(self, post_id: int) -> bool:
        request = LoadReactionsRequest(kind=MARK_KIND_VOTE, post_id=post_id, limit=1)
        return bool((await self._mesh.call(request)).slice.ids)

    def _apply_request(self, post: Post, previous: Post, request: EditPostRequest, profile_index: ProfileIndex) -> None:
        """Applies `request` to `post`, which must initially be a copy of `previous`."""
        _check_visibility_change(previous, request)
        for field in request.clear:
            post.ClearField(field)  # type: ignore[arg-type]
        was_card_linked = contains_link(previous, post.card.url)
        changes_text = request.HasField("text") and request.text != previous.text
        # Whether `language` was explicit is not stored, so a value equal to the detected one is treated as detected.
        if changes_text and post.language == detect_language(previous.text):
            post.language = ""
        copy_request_fields(post, request)
        if post.visibility != previous.visibility or request.visibility == resources.VISIBILITY_DIRECT:
            post.inherits_audience = False
        if post.visibility != resources.VISIBILITY_LISTED:
            post.list_id = 0
        self._composer.compose_post(post, request.mentions, profile_index, previous)
        if not changes_text:
            # Language detection and link extraction may have changed since the post was stored.
            if not request.HasField("language"):
                post.language = previous.language
        elif was_card_linked and not request.HasField("card") and not contains_link(post, post.card.url):
            # The card would otherwise still show the link that the edit removed.
            post.ClearField("card")


def _check_visibility_change(post: Post, request: EditPostRequest) -> None:
    if request.visibility in (0, post.visibility) and request.list_id in (0, post.list_id):
        return
    if request.visibility not in NARROWER_VISIBILITIES[post.visibility]:
        raise InvalidFieldError("visibility", "can only be narrowed")
    if request.visibility == resources.VISIBILITY_LISTED and not request.list_id:
        raise InvalidFieldError("list_id", "is required for VISIBILITY_LISTED")


def _changes_poll_question(post: Post, request: EditPostRequest) -> bool:
    if not post.HasField("poll"):
        return False
    edited = copy(post)
    if "media" in request.clear:
        edited.ClearField("media")
    copy_request_fields(edited, request)
    return _has_changed_field(post, edited, _QUESTION_FIELDS)


def _is_narrowing_only(old_stored: StoredPost, new_stored: StoredPost) -> bool:
    """Returns whether `new_stored` has the content of `old_stored` and grants no account a new permission."""
    old, new = old_stored.post, new_stored.post
    return (
        not _has_changed_field(old, new, _CONTENT_FIELDS)
        and {mention.user_id for mention in new.mentions} <= {mention.user_id for mention in old.mentions}
        and set(get_recipient_ids(new_stored)) <= set(get_recipient_ids(old_stored))
        and new.quote_policy in (old.quote_policy, resources.QUOTE_POLICY_DENY)
        and (
            old.reply_policy == resources.REPLY_POLICY_EVERYONE
            or new.reply_policy in (old.reply_policy, resources.REPLY_POLICY_NOBODY)
        )
    )


def _check_content_edit(old: StoredPost, new: Post, author: Profile, *, has_votes: bool) -> None:
    check_not_blank(new)
    check_post_size(new)
    if author.suspended:
        raise AccountSuspendedError(author.user_id)
    if has_votes and _has_changed_field(old.post, new, _QUESTION_FIELDS):
        raise ServiceError("POLL_HAS_VOTES", "the text, title and media of a poll cannot be edited once it has votes")
    if old.revision >= MAX_EDITS:
        message = f"a post can be edited {MAX_EDITS} times; only narrowing it is still allowed"
        raise ServiceError("LIMIT_REACHED", message)


def _has_changed_field(old: Post, new: Post, fields: Iterable[str]) -> bool:
    return any(getattr(old, field) != getattr(new, field) for field in fields)


def _get_first_link(post: Post) -> str:
    return post.links[0].url if post.links else ""
