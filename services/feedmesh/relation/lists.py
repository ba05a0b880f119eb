"""Creates and deletes an account's lists, and changes their members."""

from collections.abc import Sequence

from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import MAX_INT64
from feedmesh.events.outbox import Outbox
from feedmesh.relation.edges import LISTING, build_edge_key
from feedmesh.relation.store import lists as list_store
from feedmesh.relation.store.timestamps import CHANGE_TIMESTAMPS, build_list_key
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.storage.mysql import Database, QueryExecutor, RetryTransaction, Transaction
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.relation_pb2 import AccountList

MAX_LISTS = 100
MAX_MEMBERS = 5000


def build_list_limit_error() -> ServiceError:
    return ServiceError("LIMIT_REACHED", f"an account has at most {MAX_LISTS} lists")


def build_member_limit_error() -> ServiceError:
    return ServiceError("LIMIT_REACHED", f"a list has at most {MAX_MEMBERS:,} members")


async def delete_list_with_members(
    transaction: Transaction, unit_of_work: RelationUnitOfWork, user_id: int, list_id: int, locked_member_ids: set[int]
) -> None:
    """Deletes `list_id` and its memberships. Raises RetryTransaction if the members differ from `locked_member_ids`.

    `locked_member_ids` were read before the locks were acquired, so they may be stale.
    """
    if await list_store.load_member_ids(transaction, user_id, list_id) != locked_member_ids:
        raise RetryTransaction
    for member_id in locked_member_ids:
        unit_of_work.remove_edge(user_id, member_id, LISTING, list_id)
    list_store.delete_list(transaction, user_id, list_id)


class ListManager:
    def __init__(self, database: Database, id_generator: IdGenerator, outbox: Outbox) -> None:
        self._database = database
        self._id_generator = id_generator
        self._outbox = outbox

    async def create_list(self, user_id: int, name: str) -> AccountList:
        """Creates and returns a list named `name`, or returns the existing list of `user_id` with that name."""

        async def find_or_insert_list(transaction: Transaction) -> AccountList:
            await RelationUnitOfWork.lock_accounts(transaction, [user_id])
            lists = await list_store.load_lists(transaction, user_id)
            for account_list in lists:
                if account_list.name == name:
                    return account_list
            if len(lists) >= MAX_LISTS:
                raise build_list_limit_error()
            new_list = AccountList(id=await self._id_generator.generate_id(user_id), name=name)
            list_store.insert_list(transaction, user_id, new_list)
            return new_list

        return await self._database.run_transaction(find_or_insert_list)

    async def delete_list(self, user_id: int, list_id: int) -> None:
        async def delete_rows(transaction: Transaction) -> None:
            member_ids = await list_store.load_member_ids(transaction, user_id, list_id)
            unit_of_work = await RelationUnitOfWork.lock_accounts(transaction, {user_id, *member_ids})
            await delete_list_with_members(transaction, unit_of_work, user_id, list_id, member_ids)
            if unit_of_work.save_changes():
                self._outbox.add_event(transaction, user_id, Event(control_user_ids=member_ids))
            CHANGE_TIMESTAMPS.touch_entities(transaction, [build_list_key(user_id, list_id)])

        await self._database.run_transaction(delete_rows)

    async def set_member(self, user_id: int, list_id: int, target_id: int, is_member: bool) -> None:
        async def update_membership(transaction: Transaction) -> None:
            unit_of_work = await RelationUnitOfWork.lock_accounts(transaction, (user_id, target_id))
            member_ids = await list_store.load_member_ids(transaction, user_id, list_id)
            if is_member and target_id not in member_ids:
                await self.require_list(user_id, list_id, transaction)
                if len(member_ids) >= MAX_MEMBERS:
                    raise build_member_limit_error()
                unit_of_work.add_edge(user_id, target_id, LISTING, list_id)
            elif target_id in member_ids and not is_member:
                unit_of_work.remove_edge(user_id, target_id, LISTING, list_id)
                self._outbox.add_event(transaction, user_id, Event(control_user_ids=[target_id]))
            CHANGE_TIMESTAMPS.touch_entities(transaction, [build_edge_key(user_id, target_id, LISTING, list_id)])
            unit_of_work.save_changes()

        await self._database.run_transaction(update_membership)

    async def load_member_ids(self, user_id: int, list_id: int) -> set[int]:
        if not (member_ids := await list_store.load_member_ids(self._database, user_id, list_id)):
            await self.require_list(user_id, list_id)
        return member_ids

    async def require_list(self, user_id: int, list_id: int, executor: QueryExecutor | None = None) -> None:
        lists = await list_store.load_lists(executor or self._database, user_id)
        if all(account_list.id != list_id for account_list in lists):
            raise ServiceError("LIST_NOT_FOUND", f"account {user_id} has no list {list_id}")

    async def load_page(self, user_id: int, before: int, limit: int) -> Sequence[tuple[AccountList, int]]:
        """Returns (list, position) pairs; the position is the list's id."""
        lists = await list_store.load_lists(self._database, user_id)
        return [(account_list, account_list.id) for account_list in lists if account_list.id < (before or MAX_INT64)][
            :limit
        ]
