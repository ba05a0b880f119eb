"""CreatePost. Concurrent requests are batched, and share one call to each other service and one commit."""

from collections import defaultdict
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from functools import partial

from feedmesh.concurrency.batcher import RequestBatcher
from feedmesh.core.errors import AccountSuspendedError, ServiceError
from feedmesh.core.validation import check_future_time
from feedmesh.post.access import build_sharing_error, require_list
from feedmesh.post.composer import PostComposer, ProfileIndex, copy_request_fields
from feedmesh.post.idempotency import BatchDeduplicator, PublishRequest, PublishResult, load_duplicate_results
from feedmesh.post.mentions import update_confirmed_mentions
from feedmesh.post.publisher import EntryPublisher
from feedmesh.post.snapshot_loader import SnapshotLoader, VisibilitySnapshot
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.request_ids import RequestRecord
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.threads import attach_reply, build_depth_limit_error
from feedmesh.rpc.mesh import Mesh
from feedmesh.text.entities import find_username_candidates
from feedmesh.v1.post_pb2 import CreatePostRequest, StoredPost
from feedmesh.v1.resources_pb2 import (
    VISIBILITY_DIRECT,
    VISIBILITY_FOLLOWERS,
    VISIBILITY_LISTED,
    VISIBILITY_PUBLIC,
    VISIBILITY_UNSPECIFIED,
    Post,
    Profile,
)

# Maps a parent's visibility to that of a reply with `inherits_audience`, for the values where the two differ.
_INHERITED_VISIBILITY = {VISIBILITY_PUBLIC: VISIBILITY_FOLLOWERS, VISIBILITY_LISTED: VISIBILITY_DIRECT}


class PostCreator:
    def __init__(
        self,
        store: PostStore,
        snapshots: SnapshotLoader,
        composer: PostComposer,
        publisher: EntryPublisher,
        mesh: Mesh,
    ) -> None:
        self._store = store
        self._snapshots = snapshots
        self._composer = composer
        self._publisher = publisher
        self._mesh = mesh
        self._batcher = RequestBatcher[PublishRequest, Post]("publish", self._process_batch)

    def create_post(self, request: CreatePostRequest) -> Awaitable[Post]:
        return self._batcher.submit_request(PublishRequest(request))

    async def _process_batch(self, requests: Sequence[PublishRequest]) -> list[PublishResult]:
        snapshot = await self._load_snapshot(request.message for request in requests)
        profile_index = ProfileIndex(snapshot.profiles)
        new_posts: dict[PublishRequest, StoredPost] = {}
        results: dict[PublishRequest, PublishResult] = {}
        for request in requests:
            try:
                new_posts[request] = await self._build_post(request.message, snapshot, profile_index)
            except ServiceError as error:
                results[request] = error
        # A duplicate gets the original result, even if its parent has been deleted or its expiry time has passed since.
        failed_requests = [request for request in results if request.message.author_id in snapshot.profiles]
        results |= await load_duplicate_results(self._store.database, failed_requests)
        if new_posts:
            author_ids = {request.message.author_id for request in new_posts}
            write_posts = partial(self._write_posts, new_posts, snapshot.profiles)
            results |= await self._store.run_unit_of_work(author_ids, write_posts)
        return [results[request] for request in requests]

    async def _load_snapshot(self, requests: Iterable[CreatePostRequest]) -> VisibilitySnapshot:
        post_ids_by_author, mentioned_ids, usernames = defaultdict[int, set[int]](set), set[int](), set[str]()
        for request in requests:
            post_ids_by_author[request.author_id].update(filter(None, (request.reply_to_id, request.quote_of_id)))
            mentioned_ids.update(mention.user_id for mention in request.mentions)
            usernames.update(find_username_candidates(request.text))
        return await self._snapshots.load_snapshot(post_ids_by_author, mentioned_ids, usernames)

    async def _build_post(
        self, request: CreatePostRequest, snapshot: VisibilitySnapshot, profile_index: ProfileIndex
    ) -> StoredPost:
        """Returns the post without an id. Errors in the request's fields take precedence over permission errors."""
        if request.HasField("expires_at"):
            check_future_time(request.expires_at, "expires_at")
        if request.poll.HasField("closes_at"):
            check_future_time(request.poll.closes_at, "poll.closes_at")
        stored = StoredPost()
        post, context = stored.post, snapshot.contexts[request.author_id]
        copy_request_fields(post, request)
        # Mention binding depends on the visibility, so an inherited one is set first.
        if request.reply_to_id and (parent := context.get_visible_post(request.reply_to_id)):
            attach_reply(stored, snapshot.posts[parent.id])
            if request.visibility in (VISIBILITY_UNSPECIFIED, VISIBILITY_PUBLIC) and not context.can_repost(parent):
                post.inherits_audience = True
                post.visibility = _INHERITED_VISIBILITY.get(parent.visibility, parent.visibility)
        post.visibility = post.visibility or VISIBILITY_PUBLIC
        self._composer.compose_post(post, request.mentions, profile_index)
        update_confirmed_mentions(stored, {mention.user_id for mention in request.mentions})
        if request.list_id:
            await require_list(self._mesh, request.author_id, request.list_id)
        _check_permissions(request, snapshot)
        return stored

    async def _write_posts(
        self, new_posts: Mapping[PublishRequest, StoredPost], profiles: Mapping[int, Profile], unit: PostUnitOfWork
    ) -> dict[PublishRequest, PublishResult]:
        """Publishes the posts that are neither duplicates nor rate limited, and returns every request's result."""
        unit.update_accounts(profiles)
        results = await load_duplicate_results(unit.transaction, new_posts)
        deduplicator = BatchDeduplicator()
        accepted_posts: dict[PublishRequest, StoredPost] = {}
        for request, stored in new_posts.items():
            if request in results:
                continue
            if (result := deduplicator.get_duplicate_result(request)) is not None:
                results[request] = result
                continue
            try:
                self._publisher.acquire_rate_token(unit.authors[stored.post.author_id])
            except ServiceError as error:
                results[request] = error
                continue
            deduplicator.add_request(request, stored.post)
            accepted_posts[request], results[request] = stored, stored.post
        if accepted_posts:
            await self._publisher.publish_entries(unit, list(accepted_posts.values()))
        for request, stored in accepted_posts.items():
            if request.key:
                unit.add_request_record(request.key, RequestRecord(request.content_hash, stored.post.id))
        return results


def _check_permissions(request: CreatePostRequest, snapshot: VisibilitySnapshot) -> None:
    author, context = snapshot.require_account(request.author_id), snapshot.contexts[request.author_id]
    parent = request.reply_to_id and snapshot.require_visible_post(author.user_id, request.reply_to_id)
    quoted = request.quote_of_id and snapshot.require_visible_post(author.user_id, request.quote_of_id)
    if author.suspended:
        raise AccountSuspendedError(author.user_id)
    if parent and not context.matches_reply_policy(parent):
        raise ServiceError("REPLY_NOT_ALLOWED", f"the reply_policy of post {parent.id} excludes author_id")
    if quoted and not context.can_quote(quoted):
        raise build_sharing_error()
    if parent and context.is_blocked_in_thread(parent):
        raise ServiceError("BLOCKED", "there is a block between author_id and the author of an ancestor of reply_to_id")
    if parent and context.is_at_depth_limit(parent):
        raise build_depth_limit_error()
