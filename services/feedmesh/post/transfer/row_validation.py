"""Validates imported rows of posts, revisions and reposts."""

from collections.abc import Iterable

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.ids import PARTITION_COUNT, get_now_ms, get_timestamp_ms
from feedmesh.core.validation import check_count, check_enum, check_optional_id, check_range, check_text
from feedmesh.post.edit_post import MAX_EDITS
from feedmesh.post.settings import ServiceSettings
from feedmesh.post.validation import MAX_MENTIONS, check_new_post
from feedmesh.storage.moderation import check_moderation_history
from feedmesh.v1.post_pb2 import CreatePostRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_LISTED, VISIBILITY_PUBLIC, Mention, Post, Visibility
from feedmesh.v1.transfer_pb2 import Row

# An exported post lists every mention in its text, which may be more than the MAX_MENTIONS of CreatePost.
_MAX_ROW_MENTIONS = 2000


def check_entry_row(row: Row, *, is_repost: bool) -> None:
    """Checks the creation time and the id. Only the removal of a repost may omit the time."""
    if not (row.created_us or (row.deleted and is_repost)):
        raise InvalidFieldError("created_at", "must be from the year 2000 until now")
    if check_optional_id(row.id, "feedmesh_id") and (
        (row.id - row.user_id) % PARTITION_COUNT or get_timestamp_ms(row.id) > get_now_ms()
    ):
        raise InvalidFieldError("feedmesh_id", "must encode the partition of the account and a past timestamp")


def normalize_post_row(row: Row, settings: ServiceSettings) -> None:
    """Checks a post or revision, and copies the row's author, list id and expiry time into `row.post`."""
    post = row.post
    if row.deleted:
        _normalize_deleted_content(row)
    post.author_id, post.list_id = row.user_id, row.list_id
    post.reply_to_id = post.quote_of_id = 0
    if not row.deleted:
        _normalize_content(row, settings)
    if row.inherits_audience and (not row.post_reference or post.visibility in (VISIBILITY_PUBLIC, VISIBILITY_LISTED)):
        message = "requires reply_to_id, and a visibility other than public or listed"
        raise InvalidFieldError("inherits_audience", message)
    check_optional_id(row.target_id, "reply_to_author_id")
    check_range(row.revision, "revision", 0, MAX_EDITS)
    check_moderation_history(row.moderation)


def build_deleted_content(post: CreatePostRequest | Post, recipient_ids: Iterable[int]) -> CreatePostRequest:
    """Returns the fields that a deleted post keeps: its external id, and those that define its audience."""
    mentions = [Mention(user_id=user_id) for user_id in dict.fromkeys(recipient_ids)]
    return CreatePostRequest(external_id=post.external_id, visibility=post.visibility, mentions=mentions)


def _normalize_deleted_content(row: Row) -> None:
    """Discards the deleted content, apart from the audience that the post's replies need."""
    post = row.post
    check_text(post.external_id, "external_id", 128)
    if not (row.id or post.external_id):
        raise InvalidFieldError("external_id", "is required for a deleted post")
    check_count(post.mentions, "mentions", _MAX_ROW_MENTIONS)
    check_enum(post.visibility, "visibility", Visibility.values())
    check_optional_id(row.list_id, "list_id")
    post.CopyFrom(build_deleted_content(post, [mention.user_id for mention in post.mentions]))


def _normalize_content(row: Row, settings: ServiceSettings) -> None:
    post = row.post
    if row.expires_us:
        post.expires_at.FromMicroseconds(row.expires_us)
    # `check_new_post` would reject the mentions beyond MAX_MENTIONS, so they are removed while it runs.
    if excess_mentions := post.mentions[MAX_MENTIONS:]:
        check_count(post.mentions, "mentions", _MAX_ROW_MENTIONS)
        del post.mentions[MAX_MENTIONS:]
    check_new_post(post, settings)
    if excess_mentions:
        post.mentions.extend(excess_mentions)
    if not post.visibility:
        raise InvalidFieldError("visibility", "is required")
