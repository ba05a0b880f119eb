"""Suspends and reinstates accounts."""

from copy import copy

from feedmesh.core.errors import AccountNotFoundError
from feedmesh.profile.store.barred_ids import find_banned_accounts
from feedmesh.profile.store.deleted_accounts import lock_tombstone
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.store.unit_of_work import ProfileUnitOfWork
from feedmesh.v1.resources_pb2 import ModerationRecord, Profile


async def moderate_account(store: ProfileStore, user_id: int, decision: ModerationRecord) -> None:
    """Suspends the account if `decision.hidden`, and otherwise reinstates it, even if it is deleted."""

    async def apply_decision(unit_of_work: ProfileUnitOfWork) -> None:
        if user_id not in unit_of_work.records and not decision.hidden:
            await _reinstate_deleted_account(store, unit_of_work, user_id, decision)
            return
        profile = copy(unit_of_work.require_profile(user_id))
        store.change_timestamps.touch_entities(unit_of_work.transaction, [(user_id, "suspended")])
        if profile.suspended != decision.hidden:
            profile.suspended = decision.hidden
            version = unit_of_work.put_profile(profile).version
            store.moderation_log.append_record(unit_of_work.transaction, user_id, version, decision)

    await store.run_unit_of_work([Profile(user_id=user_id)], apply_decision)


async def _reinstate_deleted_account(
    store: ProfileStore, unit_of_work: ProfileUnitOfWork, user_id: int, decision: ModerationRecord
) -> None:
    transaction = unit_of_work.transaction
    await lock_tombstone(transaction, user_id)
    history = (await store.moderation_log.load_histories([user_id], transaction))[user_id]
    if await find_banned_accounts(transaction, [user_id]) or (history and history[-1].hidden):
        unit_of_work.remove_bans(user_id)
        await store.moderation_log.extend_history(transaction, user_id, [decision])
    elif not history:
        raise AccountNotFoundError(user_id)
