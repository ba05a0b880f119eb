"""Detects duplicate CreatePost requests of an author, by request_id or by the external_id of an undeleted post."""

from collections.abc import Collection, Iterable
from hashlib import blake2b

from feedmesh.core.errors import ServiceError
from feedmesh.post.composer import copy_request_fields
from feedmesh.post.store.import_keys import find_all_post_ids, get_external_id_key, get_import_key
from feedmesh.post.store.posts import load_first_revision, load_posts
from feedmesh.post.store.request_ids import RequestKey, load_request_records
from feedmesh.storage.mysql import QueryExecutor
from feedmesh.v1.post_pb2 import CreatePostRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC, VISIBILITY_UNSPECIFIED, Post
from feedmesh.visibility.entities import is_deleted_or_expired

type PublishResult = Post | ServiceError

_COMPARED_FIELDS = set(CreatePostRequest.DESCRIPTOR.fields_by_name) - {"request_id", "mentions", "visibility"}
# Language detection, link unfurling and SchedulePostDeletion set these when the request omits them.
_DEFAULTED_FIELDS = {"language", "card", "expires_at"}


class PublishRequest:
    """One CreatePost call. It is hashed by identity, so calls with equal messages are distinct dictionary keys."""

    __slots__ = ("content_hash", "key", "message")

    def __init__(self, message: CreatePostRequest) -> None:
        self.message = message
        # `key` is None and `content_hash` is empty if `message` has no request_id.
        self.key: RequestKey | None = None
        self.content_hash = b""
        if message.request_id:
            self.key = RequestKey(message.author_id, _compute_hash(b"request " + message.request_id.encode()))
            self.content_hash = _compute_hash(message.SerializeToString(deterministic=True))


class BatchDeduplicator:
    """Detects duplicates of the earlier requests in a batch, which are not in the database yet."""

    def __init__(self) -> None:
        self._originals_by_key: dict[RequestKey, tuple[bytes, Post]] = {}
        self._posts_by_external_id: dict[tuple[int, str], Post] = {}

    def add_request(self, request: PublishRequest, post: Post) -> None:
        if request.key:
            self._originals_by_key[request.key] = request.content_hash, post
        if post.external_id:
            self._posts_by_external_id[post.author_id, post.external_id] = post

    def get_duplicate_result(self, request: PublishRequest) -> PublishResult | None:
        """Returns the original post or a conflict error if `request` is a duplicate, and otherwise None."""
        if request.key and (original := self._originals_by_key.get(request.key)):
            return _resolve_request_id(request, *original)
        message = request.message
        if post := self._posts_by_external_id.get((message.author_id, message.external_id)):
            return _resolve_external_id(message, post, post)
        return None


async def load_duplicate_results(
    executor: QueryExecutor, requests: Collection[PublishRequest]
) -> dict[PublishRequest, PublishResult]:
    """Returns the result of each request whose request_id or external_id is already stored."""
    results = await _load_results_by_request_id(executor, requests)
    remaining_requests = (request for request in requests if request not in results)
    return results | await _load_results_by_external_id(executor, remaining_requests)


async def _load_results_by_request_id(
    executor: QueryExecutor, requests: Collection[PublishRequest]
) -> dict[PublishRequest, PublishResult]:
    records = await load_request_records(executor, {request.key for request in requests if request.key})
    return {
        request: _resolve_request_id(request, record.content_hash, await load_first_revision(executor, record.post_id))
        for request in requests
        if request.key and (record := records.get(request.key))
    }


async def _load_results_by_external_id(
    executor: QueryExecutor, requests: Iterable[PublishRequest]
) -> dict[PublishRequest, PublishResult]:
    keys = {
        request: get_external_id_key(request.message.author_id, request.message.external_id)
        for request in requests
        if request.message.external_id
    }
    if not keys:
        return {}
    posts = await load_posts(executor, [post_id for _, post_id in await find_all_post_ids(executor, keys.values())])
    posts_by_key = {
        get_import_key(stored.post): stored for _, stored in sorted(posts.items()) if not is_deleted_or_expired(stored)
    }
    results = {}
    for request, key in keys.items():
        if stored := posts_by_key.get(key):
            first_revision = await load_first_revision(executor, stored.post.id) if stored.revision else stored.post
            results[request] = _resolve_external_id(request.message, stored.post, first_revision)
    return results


def _resolve_request_id(request: PublishRequest, original_content_hash: bytes, post: Post) -> PublishResult:
    if request.content_hash == original_content_hash:
        return post
    return ServiceError("REQUEST_ID_REUSED", "request_id was used for other content", field="request_id")


def _resolve_external_id(request: CreatePostRequest, post: Post, first_revision: Post) -> PublishResult:
    """Returns `post` if `request` has its current or its original content, and an error otherwise."""
    if _has_same_content(request, post) or _has_same_content(request, first_revision):
        return post
    message = f"post {post.id} has this external_id and different content"
    return ServiceError("POST_EXISTS", message, field="external_id")


def _has_same_content(request: CreatePostRequest, post: Post) -> bool:
    requested_post = Post()
    copy_request_fields(requested_post, request)
    omitted_fields = _DEFAULTED_FIELDS - {field.name for field, _ in request.ListFields()}
    if request.visibility in (VISIBILITY_UNSPECIFIED, VISIBILITY_PUBLIC):
        has_same_audience = post.visibility == VISIBILITY_PUBLIC or post.inherits_audience
    else:
        has_same_audience = post.visibility == request.visibility and not post.inherits_audience
    return (
        has_same_audience
        and {mention.user_id for mention in request.mentions} <= {mention.user_id for mention in post.mentions}
        and all(getattr(requested_post, field) == getattr(post, field) for field in _COMPARED_FIELDS - omitted_fields)
    )


def _compute_hash(value: bytes) -> bytes:
    return blake2b(value, digest_size=16).digest()
