"""The RPC handlers of profile.proto, which validate requests and build responses."""

from functools import partial

from feedmesh.core.errors import AccountNotFoundError, InvalidFieldError
from feedmesh.core.paging import Pager, check_scan_limit
from feedmesh.core.validation import check_count, check_id, check_ids, check_text
from feedmesh.profile.accounts import ProfileWriter
from feedmesh.profile.fields import WRITABLE_FIELDS, check_profile, merge_fields
from feedmesh.profile.moderation import moderate_account
from feedmesh.profile.store.keys import build_external_id_key, build_username_key
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.storage.moderation import build_moderation_record
from feedmesh.v1 import profile_pb2 as pb
from feedmesh.v1.resources_pb2 import Profile


class ProfileServicer:
    def __init__(self, writer: ProfileWriter, store: ProfileStore) -> None:
        self._writer = writer
        self._store = store

    async def create_profile(self, request: pb.CreateProfileRequest) -> pb.CreateProfileResponse:
        values = merge_fields(Profile(user_id=request.user_id), request)
        check_profile(values)
        return pb.CreateProfileResponse(profile=await self._writer.create_profile(values))

    async def update_profile(self, request: pb.UpdateProfileRequest) -> pb.UpdateProfileResponse:
        fields = request.update_mask.paths
        if not fields or not set(fields) <= set(WRITABLE_FIELDS):
            raise InvalidFieldError("update_mask", f"must name one or more of {', '.join(WRITABLE_FIELDS)}")
        values = merge_fields(
            Profile(user_id=check_id(request.profile.user_id, "profile.user_id")), request.profile, fields
        )
        check_profile(values, "profile.")
        return pb.UpdateProfileResponse(profile=await self._writer.update_profile(values, fields))

    async def batch_get_profiles(self, request: pb.BatchGetProfilesRequest) -> pb.BatchGetProfilesResponse:
        check_ids(request.user_ids, "user_ids", 100)
        check_count([*request.user_ids, *request.usernames, *request.external_ids], "request", 100)
        for field in ("usernames", "external_ids"):
            check_text(max(getattr(request, field), key=len, default=""), field, 128)
        name_keys = [*map(build_username_key, request.usernames), *map(build_external_id_key, request.external_ids)]
        return pb.BatchGetProfilesResponse(profiles=await self._store.load_profiles(request.user_ids, name_keys))

    async def upsert_profiles(self, request: pb.UpsertProfilesRequest) -> pb.UpsertProfilesResponse:
        check_count(request.profiles, "profiles", 1000)
        for index, row in enumerate(request.profiles):
            check_profile(row.profile, f"profiles[{index}].profile.")
            if not (row.profile.user_id or row.profile.external_id):
                raise InvalidFieldError(f"profiles[{index}].profile", "must have a user_id or an external_id")
            if row.source_version <= 0:
                raise InvalidFieldError(f"profiles[{index}].source_version", "must be positive")
        return await self._writer.upsert_profiles(request.profiles)


class AdminServicer:
    def __init__(self, store: ProfileStore) -> None:
        self._store = store

    async def suspend_account(self, request: pb.SuspendAccountRequest) -> pb.SuspendAccountResponse:
        await moderate_account(
            self._store, check_id(request.user_id, "user_id"), build_moderation_record(request, hidden=True)
        )
        return pb.SuspendAccountResponse()

    async def reinstate_account(self, request: pb.ReinstateAccountRequest) -> pb.ReinstateAccountResponse:
        await moderate_account(
            self._store, check_id(request.user_id, "user_id"), build_moderation_record(request, hidden=False)
        )
        return pb.ReinstateAccountResponse()

    async def list_account_moderation(
        self, request: pb.ListAccountModerationRequest
    ) -> pb.ListAccountModerationResponse:
        user_id = check_id(request.user_id, "user_id")
        pager = Pager(request, f"account moderation {user_id}")
        if not (await self._store.load_profiles([user_id]) or await self._store.has_moderation_state(user_id)):
            raise AccountNotFoundError(user_id)
        records, token = await pager.load_page(partial(self._store.moderation_log.load_records, user_id))
        return pb.ListAccountModerationResponse(records=records, next_page_token=token)


class InternalServicer:
    def __init__(self, store: ProfileStore) -> None:
        self._store = store

    async def sync_profiles(self, request: pb.SyncProfilesRequest) -> pb.SyncProfilesResponse:
        changes, _ = await self._store.change_log.load_changes(request.cursor)
        return pb.SyncProfilesResponse(changes=changes)

    async def load_profiles(self, request: pb.LoadProfilesRequest) -> pb.LoadProfilesResponse:
        name_keys = list(map(build_username_key, request.usernames))
        return pb.LoadProfilesResponse(profiles=await self._store.load_profiles(request.user_ids, name_keys))

    async def scan_profiles(self, request: pb.ScanProfilesRequest) -> pb.ScanProfilesResponse:
        records = await self._store.scan_records(request.after, check_scan_limit(request.limit))
        return pb.ScanProfilesResponse(profiles=[record.profile for record in records])
