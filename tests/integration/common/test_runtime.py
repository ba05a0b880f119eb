"""Health checks, reflection, error details and authentication, as a plain gRPC client sees them."""

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from google.rpc.error_details_pb2 import BadRequest, ErrorInfo
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_status import rpc_status

from feedmesh.rpc.catalog import get_grpc_services
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from tests.harness.errors import get_outcome
from tests.harness.replica import find_free_address, get_addresses, run_replica


def open_channel(stack, name):
    return grpc.insecure_channel(get_addresses(stack.settings, name)[0], [("grpc.enable_http_proxy", 0)])


@pytest.mark.parametrize("name", SERVICES)
def test_service_implements_health_checks_and_reflection(stack, name):
    service = get_grpc_services(name)[0].full_name

    with open_channel(stack, name) as channel:
        statuses = [
            HealthStub(channel).Check(HealthCheckRequest(service=service_name)).status for service_name in ("", service)
        ]
        database = ProtoReflectionDescriptorDatabase(channel)

        assert statuses == [HealthCheckResponse.SERVING] * 2
        assert service in database.get_services()
        assert DescriptorPool(database).FindServiceByName(service).methods


def test_a_call_built_from_reflection_gets_an_error_with_standard_details(stack):
    with open_channel(stack, "feed") as channel:
        pool = DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
        request = GetMessageClass(pool.FindMessageTypeByName("feedmesh.v1.GetHomeFeedRequest"))(viewer_id=-1)
        with pytest.raises(grpc.RpcError) as caught:
            channel.unary_unary("/feedmesh.v1.FeedService/GetHomeFeed")(request.SerializeToString())

    info, bad = ErrorInfo(), BadRequest()
    assert all(detail.Unpack(info) or detail.Unpack(bad) for detail in rpc_status.from_call(caught.value).details)
    assert (caught.value.code(), info.domain, info.reason) == (
        grpc.StatusCode.INVALID_ARGUMENT,
        "feedmesh",
        "INVALID_FIELD",
    )
    assert [violation.field for violation in bad.field_violations] == ["viewer_id"]


async def test_service_with_a_token_rejects_calls_without_it(stack):
    token, address = "a token made up for this test", find_free_address()
    settings = stack.settings.model_copy(update={"profile_address": address})
    request = BatchGetProfilesRequest(user_ids=[1])

    async with run_replica(stack, "profile", address, {"FEEDMESH_TOKEN": token}), Mesh(settings) as mesh:
        headers = ([], [("authorization", f"Bearer {token[:-1]}")], [("authorization", f"Bearer {token}")])
        results = [await get_outcome(mesh.call(request, metadata=metadata)) for metadata in headers]

    assert results == ["UNAUTHENTICATED", "UNAUTHENTICATED", "OK"]


def test_unparsable_request_is_invalid_argument(stack):
    with open_channel(stack, "post") as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary("/feedmesh.v1.PostService/CreatePost")(b"\xff\xff\xff")

    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
