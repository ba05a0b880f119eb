"""Every kind in the descriptor table is handled by every component that the table drives."""

from types import SimpleNamespace

import pytest

from feedmesh.counter.flusher import build_mirrored_reactions
from feedmesh.gateway.exposure import ExposurePolicy
from feedmesh.gateway.routes import ROUTES
from feedmesh.importer.kinds import KINDS as IMPORT_KINDS
from feedmesh.reactions.arithmetic import add_reaction
from feedmesh.reactions.kinds import (
    ACCOUNT_KINDS,
    BOOLEAN_KINDS,
    KINDS_BY_NUMBER,
    REACTION_KINDS,
    VIEWER_KINDS,
    ReactionSource,
)
from feedmesh.reactions.viewer_state import build_viewer_state
from feedmesh.v1 import counter_pb2
from feedmesh.v1.counter_transfer_pb2 import ExportCounterRowsRequest, ImportCounterRowsRequest
from feedmesh.v1.discovery_pb2 import LoadTrendsRequest, ReindexDiscoveryRequest
from feedmesh.v1.events_pb2 import MarkKind, PostChange
from feedmesh.v1.profile_deletion_pb2 import DeleteAccountRequest
from feedmesh.v1.resources_pb2 import Counters, Poll, ViewerState
from feedmesh.v1.transfer_pb2 import RowBatch, RowScan
from tests.harness.waiting import wait_until


def parametrize_kinds(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=[kind.name for kind in kinds])


async def set_reaction(deployment, kind, account, post, is_set=True):
    value = {"options": [1] if is_set else []} if kind.is_poll_vote else {kind.state_field: is_set}
    await deployment.call(kind.request_type(user_id=account.id, post_id=post.id, **value))


async def get_reaction_state(kind, viewer, post):
    """Returns whether `viewer` has set the reaction, and the post's counter for `kind`."""
    item = await viewer.get_item(post)
    return bool(getattr(item.viewer, kind.state_field)), getattr(item.counters, kind.counter_field)


@pytest.fixture
async def scenario(tiny_deployment):
    author, account = await tiny_deployment.create_accounts("author account")
    post = await author.create_post(poll=Poll(options=["yes", "no"]))
    return SimpleNamespace(deployment=tiny_deployment, author=author, account=account, post=post)


def test_kind_numbers_are_unique_and_agree_with_the_proto_enum():
    assert len(KINDS_BY_NUMBER) == len(REACTION_KINDS)
    assert all(1 <= number <= 127 for number in KINDS_BY_NUMBER)
    numbers = {f"MARK_KIND_{kind.name.upper()}": kind.number for kind in REACTION_KINDS} | {"MARK_KIND_UNSPECIFIED": 0}
    assert dict(MarkKind.items()).items() <= numbers.items()


def test_every_reaction_field_and_set_rpc_has_exactly_one_kind():
    counter_fields = set(Counters.DESCRIPTOR.fields_by_name) - {"views", "poll_votes"}
    assert sorted(counter_fields) == sorted(kind.counter_field for kind in REACTION_KINDS)
    state_fields = set(ViewerState.DESCRIPTOR.fields_by_name) - {"follows_author"}
    assert sorted(name for name in state_fields if not name.startswith("can_")) == sorted(
        kind.state_field for kind in VIEWER_KINDS
    )
    rpc_names = counter_pb2.DESCRIPTOR.services_by_name["CounterService"].methods_by_name
    assert sorted(name for name in rpc_names if name.startswith("Set")) == sorted(
        kind.rpc_name for kind in ACCOUNT_KINDS
    )


def test_every_kind_from_the_post_service_is_mirrored():
    reactions = build_mirrored_reactions([PostChange(id=4, repost_of_id=1, reply_to_id=2, quote_of_id=3)])
    expected = {kind.number for kind in REACTION_KINDS if kind.source is not ReactionSource.ACCOUNT}
    assert {reaction.kind_number for reaction in reactions} == expected


@parametrize_kinds(REACTION_KINDS)
def test_kind_sets_fields_that_the_gateway_exposes(kind):
    counters = Counters()
    add_reaction(counters, kind.number, 1)
    assert getattr(counters, kind.counter_field) == 1
    assert kind.counter_field in ExposurePolicy().get_fields(Counters.DESCRIPTOR)
    if kind.state_field:
        assert [field.name for field, _ in build_viewer_state(((kind.number, 1),)).ListFields()] == [kind.state_field]
        assert kind.state_field in ExposurePolicy().get_fields(ViewerState.DESCRIPTOR)


@parametrize_kinds(BOOLEAN_KINDS)
def test_boolean_kind_has_routes_to_set_and_clear_it(kind):
    assert [route.http_method for route in ROUTES if route.method.name == kind.rpc_name] == ["PUT", "DELETE"]


@parametrize_kinds(ACCOUNT_KINDS)
async def test_reaction_is_stored_counted_and_cleared(scenario, kind):
    for is_set in (True, False):
        await set_reaction(scenario.deployment, kind, scenario.account, scenario.post, is_set)
        assert await get_reaction_state(kind, scenario.account, scenario.post) == (is_set, int(is_set))
        await scenario.deployment.settle()
        assert await get_reaction_state(kind, scenario.author, scenario.post) == (False, int(is_set))


@parametrize_kinds(ACCOUNT_KINDS)
async def test_account_deletion_erases_the_reaction(scenario, kind):
    deployment, user_id = scenario.deployment, scenario.account.id
    await set_reaction(deployment, kind, scenario.account, scenario.post)
    await deployment.settle()

    await deployment.call(DeleteAccountRequest(user_id=user_id))
    await deployment.settle()

    await wait_until(
        lambda: get_reaction_state(kind, scenario.author, scenario.post), lambda state: state == (False, 0)
    )
    assert not await deployment.record.query(
        "SELECT kind FROM counter_marks WHERE post_id = %s AND member_id = %s", scenario.post.id, user_id
    )
    assert not await deployment.record.query("SELECT kind FROM counter_user_marks WHERE user_id = %s", user_id)


@parametrize_kinds(ACCOUNT_KINDS)
async def test_reconcile_restores_the_counter(scenario, kind):
    deployment, post = scenario.deployment, scenario.post
    await set_reaction(deployment, kind, scenario.account, post)
    await deployment.settle()
    await deployment.record.query("UPDATE counter_totals SET counters = '' WHERE post_id = %s", post.id)

    assert (await deployment.call(counter_pb2.ReconcileRequest(cursor=post.id - 1))).corrected == 1

    assert await get_reaction_state(kind, scenario.author, post) == (False, 1)


@parametrize_kinds(ACCOUNT_KINDS)
async def test_exported_reaction_can_be_imported_for_another_account(scenario, kind):
    deployment, row_kind = scenario.deployment, IMPORT_KINDS[kind.transfer_name].row_kind
    await set_reaction(deployment, kind, scenario.account, scenario.post)

    request = ExportCounterRowsRequest(scan=RowScan(kind=row_kind, user_id=scenario.account.id))
    (row,) = (await deployment.call(request)).page.rows
    row.user_id = scenario.author.id
    response = await deployment.call(ImportCounterRowsRequest(batch=RowBatch(kind=row_kind, rows=[row])))
    await deployment.settle()

    assert response.outcome.imported == 1
    assert await get_reaction_state(kind, scenario.author, scenario.post) == (True, 2)


@parametrize_kinds(ACCOUNT_KINDS)
async def test_post_trends_only_if_the_kind_is_an_engagement(scenario, kind):
    deployment, post = scenario.deployment, scenario.post

    async def is_trending():
        await deployment.settle()
        return post.id in (await deployment.call(LoadTrendsRequest())).post_ids

    for account in await deployment.create_accounts("a b c"):
        await set_reaction(deployment, kind, account, post)
    assert await is_trending() == kind.is_engagement

    await deployment.record.query("DELETE FROM discovery_engagements WHERE post_id = %s", post.id)
    await deployment.call(ReindexDiscoveryRequest(cursor=post.id - 1))
    assert await is_trending() == kind.is_engagement
