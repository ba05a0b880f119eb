"""The RPC handlers. Each validates its request, calls a use case or a query, and builds the response."""

from collections import defaultdict
from functools import partial

from feedmesh.core.errors import PostNotFoundError
from feedmesh.core.paging import Pager, build_positions, check_scan_limit
from feedmesh.core.validation import check_count, check_future_time, check_id, check_ids
from feedmesh.post.access import check_visibility
from feedmesh.post.create_post import PostCreator
from feedmesh.post.delete_post import PostDeleter
from feedmesh.post.edit_post import PostEditor
from feedmesh.post.moderation import PostModerator
from feedmesh.post.pins import PinManager
from feedmesh.post.reevaluation import PostReevaluator
from feedmesh.post.reposts import RepostManager
from feedmesh.post.settings import ServiceSettings
from feedmesh.post.snapshot_loader import SnapshotLoader
from feedmesh.post.store.authors import load_author_summary
from feedmesh.post.store.children import load_children, load_descendant_ids
from feedmesh.post.store.entries import load_newest_entry_ids
from feedmesh.post.store.pending_deliveries import PendingDeliveryStore
from feedmesh.post.store.pins import load_pins
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import load_revisions, load_serialized_posts, scan_posts
from feedmesh.post.store.reposts import find_repost_entry_ids, load_repost_entry_ids
from feedmesh.post.validation import check_edit_request, check_new_post
from feedmesh.storage.moderation import build_moderation_record
from feedmesh.v1 import post_pb2 as pb
from feedmesh.v1.encoded_pb2 import EncodedPosts
from feedmesh.v1.post_controls_pb2 import LoadPinsRequest, LoadPinsResponse, SetPinRequest, SetPinResponse
from feedmesh.v1.post_reposts_pb2 import FindRepostEntriesRequest, FindRepostEntriesResponse
from feedmesh.v1.post_state_pb2 import ReevaluatePostsRequest, ReevaluatePostsResponse
from feedmesh.v1.sync_pb2 import Lookup


class PostServicer:
    """Handles the RPCs that create, edit, delete, repost and pin posts."""

    def __init__(
        self,
        creator: PostCreator,
        editor: PostEditor,
        deleter: PostDeleter,
        reposts: RepostManager,
        pins: PinManager,
        settings: ServiceSettings,
    ) -> None:
        self._creator = creator
        self._editor = editor
        self._deleter = deleter
        self._reposts = reposts
        self._pins = pins
        self._settings = settings

    async def create_post(self, request: pb.CreatePostRequest) -> pb.CreatePostResponse:
        check_new_post(request, self._settings)
        return pb.CreatePostResponse(post=await self._creator.create_post(request))

    async def edit_post(self, request: pb.EditPostRequest) -> pb.EditPostResponse:
        check_edit_request(request, self._settings)
        return pb.EditPostResponse(post=await self._editor.edit_post(request))

    async def delete_post(self, request: pb.DeletePostRequest) -> pb.DeletePostResponse:
        await self._deleter.delete_post(check_id(request.author_id, "author_id"), check_id(request.post_id, "post_id"))
        return pb.DeletePostResponse()

    async def schedule_post_deletion(self, request: pb.SchedulePostDeletionRequest) -> pb.SchedulePostDeletionResponse:
        author_id, post_id = check_id(request.author_id, "author_id"), check_id(request.post_id, "post_id")
        expires_at = request.expires_at if request.HasField("expires_at") else None
        if expires_at is not None:
            check_future_time(expires_at, "expires_at")
        post = await self._deleter.schedule_deletion(author_id, post_id, expires_at)
        return pb.SchedulePostDeletionResponse(post=post)

    async def repost(self, request: pb.RepostRequest) -> pb.RepostResponse:
        user_id, post_id = check_id(request.user_id, "user_id"), check_id(request.post_id, "post_id")
        return pb.RepostResponse(entry_id=await self._reposts.create_repost(user_id, post_id))

    async def unrepost(self, request: pb.UnrepostRequest) -> pb.UnrepostResponse:
        await self._reposts.delete_repost(check_id(request.user_id, "user_id"), check_id(request.post_id, "post_id"))
        return pb.UnrepostResponse()

    async def set_pin(self, request: SetPinRequest) -> SetPinResponse:
        author_id, post_id = check_id(request.author_id, "author_id"), check_id(request.post_id, "post_id")
        await self._pins.set_pin(author_id, post_id, pinned=request.pinned)
        return SetPinResponse()


class AdminServicer:
    """Handles the RPCs that take down and restore posts, and list their moderation records."""

    def __init__(self, moderator: PostModerator, store: PostStore) -> None:
        self._moderator = moderator
        self._store = store

    async def take_down_post(self, request: pb.TakeDownPostRequest) -> pb.TakeDownPostResponse:
        post_id = check_id(request.post_id, "post_id")
        await self._moderator.apply_decision(post_id, build_moderation_record(request, hidden=True))
        return pb.TakeDownPostResponse()

    async def restore_post(self, request: pb.RestorePostRequest) -> pb.RestorePostResponse:
        post_id = check_id(request.post_id, "post_id")
        await self._moderator.apply_decision(post_id, build_moderation_record(request, hidden=False))
        return pb.RestorePostResponse()

    async def list_post_moderation(self, request: pb.ListPostModerationRequest) -> pb.ListPostModerationResponse:
        post_id = check_id(request.post_id, "post_id")
        pager = Pager(request, f"post moderation {post_id}")
        if not await self._store.load_posts([post_id]):
            raise PostNotFoundError()
        records, token = await pager.load_page(partial(self._store.moderation.load_records, post_id))
        return pb.ListPostModerationResponse(records=records, next_page_token=token)


class InternalServicer:
    """The RPCs that only other services call."""

    def __init__(
        self,
        store: PostStore,
        snapshots: SnapshotLoader,
        deliveries: PendingDeliveryStore,
        reevaluator: PostReevaluator,
    ) -> None:
        self._store = store
        self._database = store.database
        self._snapshots = snapshots
        self._deliveries = deliveries
        self._reevaluator = reevaluator

    async def sync_posts(self, request: pb.SyncPostsRequest) -> pb.SyncPostsResponse:
        changes, viewers = await self._store.load_changes(request.cursor, request.viewer_ids)
        return pb.SyncPostsResponse(changes=changes, viewers=viewers)

    async def load_posts(self, request: pb.LoadPostsRequest) -> EncodedPosts:
        return EncodedPosts(posts=await load_serialized_posts(self._database, request.ids))

    async def load_reposts(self, request: pb.LoadRepostsRequest) -> pb.LoadRepostsResponse:
        lookups = ((lookup.viewer_id, lookup.ids) for lookup in request.lookups)
        entry_ids = await load_repost_entry_ids(self._database, lookups)
        post_ids_by_user = defaultdict(list)
        for user_id, post_id in entry_ids:
            post_ids_by_user[user_id].append(post_id)
        reposted = [Lookup(viewer_id=user_id, ids=post_ids) for user_id, post_ids in post_ids_by_user.items()]
        return pb.LoadRepostsResponse(reposted=reposted, entry_ids=entry_ids.values())

    async def find_repost_entries(self, request: FindRepostEntriesRequest) -> FindRepostEntriesResponse:
        check_ids(request.post_ids, "post_ids", 2000)
        entry_ids = await find_repost_entry_ids(
            self._database,
            request.post_ids,
            request.author_ids,
            min_entry_id=request.min_entry_id,
            max_entry_id=request.max_entry_id,
            limit=check_scan_limit(request.limit),
        )
        return FindRepostEntriesResponse(entry_ids=entry_ids)

    async def load_entries(self, request: pb.LoadEntriesRequest) -> pb.LoadEntriesResponse:
        for entry_range in request.ranges:
            check_scan_limit(entry_range.limit)
        id_lists = await load_newest_entry_ids(self._database, request.ranges)
        return pb.LoadEntriesResponse(lists=[pb.EntryList(entry_ids=entry_ids) for entry_ids in id_lists])

    async def load_children(self, request: pb.LoadChildrenRequest) -> pb.LoadChildrenResponse:
        limit = check_scan_limit(request.limit)
        rows = await load_children(self._database, request.post_id, request.kind, request.cursor, limit)
        return pb.LoadChildrenResponse(slice=build_positions(rows))

    async def load_descendants(self, request: pb.LoadDescendantsRequest) -> pb.LoadDescendantsResponse:
        check_count(request.post_ids, "post_ids", 1000)
        id_lists = await load_descendant_ids(self._database, request.post_ids, check_scan_limit(request.limit))
        return pb.LoadDescendantsResponse(lists=[pb.EntryList(entry_ids=entry_ids) for entry_ids in id_lists])

    async def load_revisions(self, request: pb.LoadRevisionsRequest) -> pb.LoadRevisionsResponse:
        return pb.LoadRevisionsResponse(revisions=await load_revisions(self._database, request.post_id))

    async def load_pins(self, request: LoadPinsRequest) -> LoadPinsResponse:
        rows = await load_pins(self._database, request.author_id, request.before)
        return LoadPinsResponse(slice=build_positions(rows))

    async def load_author(self, request: pb.LoadAuthorRequest) -> pb.LoadAuthorResponse:
        author = await load_author_summary(self._database, request.author_id)
        return pb.LoadAuthorResponse(version=author.version, public_posts=author.public_post_count)

    async def check_visibility(self, request: pb.CheckVisibilityRequest) -> pb.CheckVisibilityResponse:
        return await check_visibility(self._snapshots, request)

    async def load_watermark(self, request: pb.LoadWatermarkRequest) -> pb.LoadWatermarkResponse:
        return pb.LoadWatermarkResponse(watermark=await self._deliveries.load_watermark())

    async def confirm_delivery(self, request: pb.ConfirmDeliveryRequest) -> pb.ConfirmDeliveryResponse:
        await self._deliveries.confirm_delivery(request.entry_ids)
        return pb.ConfirmDeliveryResponse()

    async def scan_posts(self, request: pb.ScanPostsRequest) -> pb.ScanPostsResponse:
        posts = await scan_posts(self._database, request.after, check_scan_limit(request.limit))
        return pb.ScanPostsResponse(posts=posts)

    async def reevaluate_posts(self, request: ReevaluatePostsRequest) -> ReevaluatePostsResponse:
        check_ids(request.ids, "ids", 1000)
        await self._reevaluator.reevaluate_posts(request.ids)
        return ReevaluatePostsResponse()
