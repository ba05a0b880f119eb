"""Validation and pagination that the relation service's RPC handlers share."""

from collections.abc import Sequence
from typing import Protocol

from feedmesh.core.errors import AccountNotFoundError, InvalidFieldError
from feedmesh.core.paging import PagedRequest, Pager
from feedmesh.core.validation import check_id
from feedmesh.relation.store.edges import EdgeStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.visibility.account_lookups import load_profiles


class AccountPairRequest(Protocol):
    user_id: int
    target_id: int


class AccountPageRequest(PagedRequest, Protocol):
    user_id: int


def check_account_pair(request: AccountPairRequest) -> None:
    check_id(request.user_id, "user_id")
    check_id(request.target_id, "target_id")
    check_distinct_accounts(request)


def check_distinct_accounts(request: AccountPairRequest) -> None:
    if request.user_id == request.target_id:
        raise InvalidFieldError("target_id", "must differ from user_id")


async def load_neighbour_page(
    store: EdgeStore, mesh: Mesh, request: AccountPageRequest, kind: int, list_id: int = 0
) -> tuple[list[int], str]:
    """Returns the ids of existing accounts that have an edge of `kind` with the user, and the next page token."""
    pager = Pager(request, f"edges {check_id(request.user_id, 'user_id')} {kind} {list_id}")

    async def load_existing_neighbours(before: int, limit: int) -> list[tuple[int, int]]:
        neighbours: list[tuple[int, int]] = []
        while True:
            rows = await store.load_neighbours(request.user_id, kind, list_id, before, limit)
            existing_ids = await filter_existing_ids(mesh, request.user_id, [other_id for other_id, _ in rows])
            neighbours += [(other_id, position) for other_id, position in rows if other_id in existing_ids]
            if len(rows) < limit or len(neighbours) >= limit:
                return neighbours
            _, before = rows[-1]

    return await pager.load_page(load_existing_neighbours)


async def filter_existing_ids(mesh: Mesh, user_id: int, other_ids: Sequence[int]) -> set[int]:
    """Returns the existing accounts among `other_ids`. Raises AccountNotFoundError if `user_id` does not exist.

    The filter is needed because a deleted account's edges remain until they are erased.
    """
    profiles = await load_profiles(mesh, {user_id, *other_ids})
    if user_id not in profiles:
        raise AccountNotFoundError(user_id)
    return profiles.keys() & other_ids
