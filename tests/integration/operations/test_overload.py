import asyncio
from collections import Counter

import pytest

from feedmesh.core.errors import ServiceError
from feedmesh.rpc.admission import AdmissionController
from feedmesh.v1.counter_pb2 import SetLikeRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest, LoadProfilesRequest
from tests.harness.errors import expect_error, get_outcome
from tests.harness.operations import read_metrics, start_replica
from tests.harness.waiting import wait_until

LOCK = "LOCK TABLES profile_profiles WRITE"


async def test_public_calls_over_capacity_are_rejected_and_internal_calls_are_queued(deployment):
    a = await deployment.create_account()
    public, internal = BatchGetProfilesRequest(user_ids=[a.id]), LoadProfilesRequest(user_ids=[a.id])

    async with start_replica(deployment, "profile", max_running_calls=3) as connect, connect() as mesh:
        async with deployment.record.hold_locks(LOCK):
            pending_calls = [asyncio.create_task(mesh.call(request)) for request in [public] * 3 + [internal] * 6]
            await deployment.record.wait_until_blocked(a.id, len(pending_calls))
            with expect_error("OVERLOADED") as caught:
                await mesh.call(public)
            assert caught.value.retry_after > 0

        assert [len(response.profiles) for response in await asyncio.gather(*pending_calls)] == [1] * 9
        assert await get_outcome(mesh.call(public)) == "OK"


async def test_call_over_the_connection_limit_is_rejected_in_the_client(deployment):
    a = await deployment.create_account()
    request = BatchGetProfilesRequest(user_ids=[a.id])

    async with start_replica(deployment, "profile", max_connection_calls=4) as connect, connect(shed=True) as mesh:
        await mesh.call(request)
        async with deployment.record.hold_locks(LOCK):
            # The health-check stream occupies the fourth slot.
            pending_calls = [asyncio.create_task(mesh.call(request)) for _ in range(3)]
            await deployment.record.wait_until_blocked(a.id, 3)
            with expect_error("OVERLOADED"):
                await mesh.call(request)
        await asyncio.gather(*pending_calls)

        assert await read_metrics(mesh, "profile", "feedmesh_rpc_errors_total") == 0


def test_admission_compares_the_queue_age_with_the_call_timeout():
    admission = AdmissionController(max_calls=1000)
    for call in range(200):
        admission.admit_call(call, now=0, timeout=1)

    with pytest.raises(ServiceError, match="too many calls"):
        admission.admit_call("short timeout", now=0.5, timeout=1)
    admission.admit_call("long timeout", now=0.5, timeout=30)
    for call in range(200):
        admission.release_call(call)
    admission.admit_call("short timeout", now=5, timeout=1)


async def test_write_whose_deadline_expired_in_the_queue_is_not_applied(deployment):
    a, b = await deployment.create_accounts("a b")
    expired, later = await b.create_post(), await b.create_post()
    await a.like(later, False)

    async with deployment.freeze_processes("counter"):
        with pytest.raises(ServiceError):
            await deployment.call(SetLikeRequest(user_id=a.id, post_id=expired.id, liked=True), timeout=0.1)
    await a.like(later)

    assert await wait_until(a.list_liked_ids) == [later.id]


async def test_burst_of_10000_likes_succeeds_with_retries(deployment):
    post = await (await deployment.create_account()).create_post()
    accounts = await deployment.import_accounts(10_000)

    async def like_with_retries(account):
        while (result := await get_outcome(account.like(post))) == "OVERLOADED":
            await asyncio.sleep(0.1)
        return result

    assert Counter(await asyncio.gather(*map(like_with_retries, accounts))) == {"OK": 10_000}
    await deployment.settle()
    assert (await deployment.anonymous.get_counters(post)).likes == 10_000
