"""The RPCs of profile_deletion.proto: deleting an account, and tracking its erasure by the other services."""

from feedmesh.core.errors import AccountNotFoundError, InvalidFieldError
from feedmesh.core.validation import check_id, check_ids
from feedmesh.profile.store.deleted_accounts import find_deleted_ids
from feedmesh.profile.store.erasures import ERASING_SERVICES, ERASURE_BATCH_SIZE, ErasureSchedule
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.store.unit_of_work import ProfileUnitOfWork
from feedmesh.v1 import profile_deletion_pb2 as pb
from feedmesh.v1.resources_pb2 import Profile


class DeletionServicer:
    def __init__(self, store: ProfileStore, erasure_schedule: ErasureSchedule) -> None:
        self._store = store
        self._erasure_schedule = erasure_schedule

    async def delete_account(self, request: pb.DeleteAccountRequest) -> pb.DeleteAccountResponse:
        user_id = check_id(request.user_id, "user_id")

        async def delete_profile(unit_of_work: ProfileUnitOfWork) -> None:
            if record := unit_of_work.records.get(user_id):
                await self._store.delete_profile(unit_of_work, record.profile)
            elif not await find_deleted_ids(unit_of_work.transaction, [user_id]):
                raise AccountNotFoundError(user_id)

        await self._store.run_unit_of_work([Profile(user_id=user_id)], delete_profile)
        return pb.DeleteAccountResponse()

    async def load_erasures(self, request: pb.LoadErasuresRequest) -> pb.LoadErasuresResponse:
        _check_service(request.service)
        return await self._erasure_schedule.load_due_erasures(
            request.service, request.after, include_recent=request.recent
        )

    async def confirm_erasures(self, request: pb.ConfirmErasuresRequest) -> pb.ConfirmErasuresResponse:
        _check_service(request.service)
        check_ids(request.user_ids, "user_ids", ERASURE_BATCH_SIZE)
        await self._erasure_schedule.confirm_erasures(request.service, request.user_ids, request.loaded_ms)
        return pb.ConfirmErasuresResponse()


def _check_service(service: str) -> None:
    if service not in ERASING_SERVICES:
        raise InvalidFieldError("service", f"must be one of {', '.join(ERASING_SERVICES)}")
