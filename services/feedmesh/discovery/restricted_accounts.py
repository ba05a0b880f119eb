"""Replicates which accounts are private or suspended, so that trends can exclude their earlier engagements."""

from collections.abc import Collection

from feedmesh.discovery.store.restricted_accounts import RestrictedAccountStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.visibility.account_lookups import load_profiles


class RestrictedAccountReplicator:
    def __init__(self, store: RestrictedAccountStore, mesh: Mesh) -> None:
        self._store = store
        self._mesh = mesh

    async def sync_accounts(self, user_ids: Collection[int]) -> None:
        """Replicates the restrictions of `user_ids` to the store.

        It repeats until the store matches the profiles, because a write may overwrite another replica's newer
        state.
        """
        while True:
            profiles = (await load_profiles(self._mesh, user_ids)).values()
            expected = {
                profile.user_id: profile.suspended for profile in profiles if profile.private or profile.suspended
            }
            stored = await self._store.load_accounts(user_ids)
            if stored == expected:
                return
            await self._store.delete_accounts(stored.keys() - expected)
            await self._store.save_accounts(dict(expected.items() - stored.items()))
