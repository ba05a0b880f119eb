import asyncio
import subprocess
import sys

from feedmesh.core.services import SERVICES
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.feed_pb2 import GetUserFeedRequest
from feedmesh.v1.operations_pb2 import GetStatusRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from tests.harness.commands import build_environment
from tests.harness.operations import read_metrics
from tests.harness.replica import find_free_address
from tests.harness.waiting import TIMEOUT_SECONDS

SCRIPT = """
from feedmesh.runtime.hosted_service import load_settings
from feedmesh.runtime.process import run_services
run_services({name: load_settings(name) for name in ("feed", "profile")})
"""


async def test_two_services_share_one_process_and_call_each_other(deployment):
    author = await deployment.create_account()
    posts = [await author.create_post() for _ in range(2)]
    addresses = {"profile_address": find_free_address(), "feed_address": find_free_address()}
    settings = deployment.stack.settings.model_copy(update=addresses)
    fields = ["mysql_url", "nats_url", *(f"{name}_address" for name in SERVICES)]
    env = build_environment(**{field: getattr(settings, field) for field in fields})

    with subprocess.Popen([sys.executable, "-c", SCRIPT], env=env) as process:
        try:
            async with Mesh(settings) as mesh:
                assert (await mesh.call(BatchGetProfilesRequest(user_ids=[author.id]))).profiles
                # Encoding the page token makes feed load the token key from profile.
                page = await mesh.call(GetUserFeedRequest(user_id=author.id, page_size=1))
                assert [item.post.id for item in page.items] == [posts[-1].id]
                assert page.next_page_token

                assert (await mesh.call(GetStatusRequest(), service="profile")).HasField("outbox")
                assert not (await mesh.call(GetStatusRequest(), service="feed")).HasField("outbox")
                for rpc in ("ProfileService/BatchGetProfiles", "FeedService/GetUserFeed"):
                    metric = "feedmesh_rpc_duration_seconds_count"
                    assert await read_metrics(mesh, "feed", metric, rpc=rpc, service="profile+feed") == 1
            process.terminate()
            assert await asyncio.to_thread(process.wait, TIMEOUT_SECONDS) == 0
        finally:
            process.kill()
