from collections import defaultdict
from hashlib import sha256

import grpc
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from feedmesh.core.errors import ServiceError
from feedmesh.rpc.catalog import get_grpc_services
from feedmesh.rpc.roles import get_required_role
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1 import profile_pb2 as pb
from feedmesh.v1.feed_pb2 import GetUserFeedRequest
from feedmesh.v1.operations_pb2 import GetStatusRequest
from feedmesh.v1.relation_pb2 import ListListsRequest
from tests.harness.commands import build_environment, get_command_error, run_feedmesh
from tests.harness.errors import get_outcome
from tests.harness.operations import start_replica
from tests.harness.waiting import wait_until

ROLES = ("client", "moderator", "operator", "service")
READ_REQUEST = pb.BatchGetProfilesRequest()


def build_token(name):
    return f"{name}-0123456789abcdef"


def build_caller_entry(name, role, *token_names, extra=""):
    digests = [sha256(build_token(token_name).encode()).hexdigest() for token_name in token_names or [name]]
    return f'[{name}]\nroles = ["{role}"]\ntoken_sha256 = {digests}\n{extra}\n'


def replace_file(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").replace(path)


async def call_profile(connect, request=READ_REQUEST, timeout=30, **caller_settings):
    async with connect(**caller_settings) as mesh:
        return await get_outcome(mesh.call(request, service="profile", timeout=timeout))


@pytest.fixture(scope="module")
def callers_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("access") / "callers.toml"
    rate_limited_entry = build_caller_entry("slow", "client", extra="calls_per_second = 0.01")
    path.write_text("".join(build_caller_entry(role, role) for role in ROLES) + rate_limited_entry)
    return path


@pytest.fixture(scope="module")
async def secured_replica(deployment, callers_file):
    async with start_replica(deployment, "profile", callers_file=callers_file) as connect:
        yield connect


def test_rpcs_require_the_role_of_their_service_type():
    by_role = defaultdict(set)
    for service in (service for name in (*SERVICES, "operations") for service in get_grpc_services(name)):
        for method in service.methods:
            by_role[get_required_role(method)].add(method.name)
            is_restricted = any(word in service.name for word in ("Internal", "Admin", "Operations"))
            assert is_restricted == (get_required_role(method) != "client"), method.full_name

    assert by_role["moderator"] >= {"TakeDownPost", "RestorePost", "ListPostModeration", "SuspendAccount"}
    assert by_role["operator"] >= {"ImportPosts", "SetStrategy", "Reconcile", "Settle", "ReplayParkedEvent"}


@pytest.mark.parametrize("role", ROLES)
async def test_caller_can_call_only_the_rpcs_of_its_role(deployment, secured_replica, role):
    account = await deployment.create_account()
    required_roles = [
        (READ_REQUEST, "client"),
        (pb.ReinstateAccountRequest(user_id=account.id, actor="m", reason="appeal"), "moderator"),
        (pb.ImportProfilesRequest(), "operator"),
        (GetStatusRequest(), "operator"),
        (pb.LoadProfilesRequest(), "service"),
    ]

    for request, required_role in required_roles:
        expected = "OK" if role in (required_role, "service") else "CALLER_NOT_ALLOWED"
        assert await call_profile(secured_replica, request, token=build_token(role)) == expected


async def test_unauthenticated_caller_can_call_only_the_health_check(secured_replica):
    for invalid_token in (None, build_token("unknown"), sha256(build_token("client").encode()).hexdigest()):
        assert await call_profile(secured_replica, token=invalid_token) == "UNAUTHENTICATED"
    async with grpc.aio.insecure_channel(secured_replica.address, [("grpc.enable_http_proxy", 0)]) as channel:
        assert (await HealthStub(channel).Check(HealthCheckRequest())).status == HealthCheckResponse.SERVING


async def test_token_rotation_needs_no_restart_and_an_invalid_callers_file_is_ignored(
    deployment, secured_replica, callers_file
):
    original_text = callers_file.read_text()

    replace_file(callers_file, original_text + build_caller_entry("web", "client", "old", "new"))
    await wait_until(lambda: call_profile(secured_replica, token=build_token("new")), "OK".__eq__)
    assert await call_profile(secured_replica, token=build_token("old")) == "OK"

    replace_file(callers_file, original_text + build_caller_entry("web", "client", "new"))
    await wait_until(lambda: call_profile(secured_replica, token=build_token("old")), "UNAUTHENTICATED".__eq__)

    log = deployment.stack.data / "logs" / "profile-replica.log"
    replace_file(callers_file, f'[web]\nroles = ["client"]\ntoken_sha256 = ["{build_token("pasted")}"]')
    await wait_until(lambda: "keeping the previous configuration" in log.read_text())
    assert await call_profile(secured_replica, token=build_token("new")) == "OK"
    assert build_token("pasted") not in log.read_text()


async def test_service_reloads_its_token_file_without_a_restart(deployment, secured_replica, callers_file, tmp_path):
    account = await deployment.create_account()
    token_file = tmp_path / "token"
    token_file.write_text(build_token("retired") + "\n")
    settings = {"token_file": token_file, "profile_address": secured_replica.address}
    request = ListListsRequest(user_id=account.id)

    async with start_replica(deployment, "relation", **settings) as connect:
        async with connect(token=build_token("retired")) as mesh:
            assert await get_outcome(mesh.call(request)) == "SOURCE_UNAVAILABLE"
        replace_file(token_file, build_token("service"))
        async with connect(token=build_token("service")) as mesh:
            await wait_until(lambda: get_outcome(mesh.call(request)), "OK".__eq__)


async def test_rate_limited_caller_gets_retry_after_and_other_callers_are_unaffected(secured_replica):
    async with secured_replica(token=build_token("slow")) as mesh:
        await mesh.call(READ_REQUEST)
        with pytest.raises(ServiceError) as caught:
            await mesh.call(READ_REQUEST)

    assert (caught.value.code, caught.value.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "RATE_LIMITED")
    assert 50 < caught.value.retry_after < 101
    assert await call_profile(secured_replica, token=build_token("client")) == "OK"


async def test_user_rate_limit_applies_per_viewer(deployment):
    a, b, c = await deployment.create_accounts("a b c")

    async with start_replica(deployment, "feed", user_calls_per_second=0.01) as connect, connect() as mesh:
        viewer_user_pairs = [(a, c), (a, b), (b, c), (deployment.anonymous, c), (deployment.anonymous, c)]
        results = [
            await get_outcome(mesh.call(GetUserFeedRequest(viewer_id=v.id, user_id=u.id))) for v, u in viewer_user_pairs
        ]

    assert results == ["OK", "RATE_LIMITED", "OK", "OK", "OK"]


def create_tls_settings(directory, authority, issuer):
    directory.mkdir()
    files = {name: directory / name for name in ("tls_ca", "tls_cert", "tls_key")}
    certificate = issuer.issue_cert("feedmesh.test")
    authority.cert_pem.write_to_path(files["tls_ca"])
    certificate.cert_chain_pems[0].write_to_path(files["tls_cert"])
    certificate.private_key_pem.write_to_path(files["tls_key"])
    return files | {"tls_server_name": "feedmesh.test"}


@pytest.mark.parametrize("mutual", [False, True])
async def test_tls_rejects_plaintext_and_mutual_tls_rejects_untrusted_certificates(deployment, tmp_path, mutual):
    trusted_ca, untrusted_ca = trustme.CA(), trustme.CA()
    trusted_settings = create_tls_settings(tmp_path / "member", trusted_ca, trusted_ca)

    async with start_replica(deployment, "profile", tls_mutual=mutual, **trusted_settings) as connect:

        async def can_connect(expected, **caller_settings):
            try:
                return await call_profile(connect, timeout=30 if expected else 0.3, **caller_settings) == "OK"
            except ServiceError:
                return False

        assert await can_connect(True, **trusted_settings)
        assert await can_connect(True, **trusted_settings, profile_address=f"{connect.address},{connect.address}")
        assert not await can_connect(False)
        assert not await can_connect(False, **trusted_settings | {"tls_server_name": "other.test"})
        assert not await can_connect(
            False, **create_tls_settings(tmp_path / "untrusted-server", untrusted_ca, trusted_ca)
        )
        for caller in (
            trusted_settings | {"tls_cert": None, "tls_key": None},
            create_tls_settings(tmp_path / "unknown", trusted_ca, untrusted_ca),
        ):
            assert await can_connect(not mutual, **caller) == (not mutual)


def test_service_does_not_start_with_invalid_security_settings(tmp_path):
    (tmp_path / "callers.toml").write_text(build_caller_entry("web", "admin"))

    for settings, cause in (
        ({"tls_mutual": "true"}, "FEEDMESH_TLS_CA"),
        ({"callers_file": str(tmp_path / "callers.toml")}, "web.roles"),
    ):
        assert cause in get_command_error(
            run_feedmesh("serve", "feed", env=build_environment(listen="127.0.0.1:0", **settings))
        )
