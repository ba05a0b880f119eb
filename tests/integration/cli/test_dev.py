"""`feedmesh dev` supervises a local stack, and terminates all of its processes on exit."""

import json
import shlex
import signal
import socket
import stat
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest

from feedmesh.dev.ports import DEFAULT_PORTS
from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.operations_pb2 import GetStatusRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest, CreateProfileRequest
from tests.harness.commands import build_environment, get_command_error, read_manifest, run_feedmesh
from tests.harness.errors import get_outcome
from tests.harness.waiting import wait_until
from tests.integration.gateway.http import GatewayClient, get_jwt_secret

TOKEN = "a-token-for-these-tests"


@pytest.fixture(scope="module")
def dedicated_stack(tmp_path_factory):
    """A stack whose processes may be killed. Its path exceeds the socket path limit and has shell metacharacters."""
    data = tmp_path_factory.mktemp("dev") / ("my [données]* " + "x" * 120)
    with Stack(data, {"FEEDMESH_TOKEN": TOKEN}) as stack:
        yield stack


def list_descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def filter_running(processes):
    running_processes = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running_processes.append(process)
    return running_processes


def test_manifest_lists_every_service_and_store_process(dedicated_stack):
    manifest = read_manifest(dedicated_stack.data)
    members = [*manifest["services"].values(), *manifest["stores"].values()]

    assert list(manifest["services"]) == [*SERVICES, "gateway"]
    assert set(manifest["stores"]) == {"mysql", "redis", "nats"}
    assert manifest["token"] == TOKEN
    assert {pid for member in members for pid in member["pids"]} <= {
        child.pid for child in list_descendants(dedicated_stack.process)
    }


async def test_gateway_token_has_only_the_client_role_and_console_responds(dedicated_stack):
    gateway_token = psutil.Process(dedicated_stack.pids("gateway")[0]).environ()["FEEDMESH_TOKEN"]
    http = GatewayClient(dedicated_stack.settings.gateway_address)

    async with Mesh(dedicated_stack.settings.model_copy(update={"token": gateway_token})) as mesh:
        assert await get_outcome(mesh.call(GetStatusRequest(), service="post")) == "CALLER_NOT_ALLOWED"
    assert (await http("GET /trends/tags")).data == []
    assert (
        "events"
        in (await http("POST /console/lag", headers={"X-Console-Key": get_jwt_secret(dedicated_stack, "console")})).data
    )


def test_all_processes_listen_on_loopback_only(dedicated_stack):
    listeners = [
        connection
        for child in list_descendants(dedicated_stack.process)
        for connection in child.net_connections()
        if connection.status == "LISTEN"
    ]

    assert len(listeners) >= len(SERVICES) + 3
    assert {connection.laddr.ip.removeprefix("::ffff:") for connection in listeners} == {"127.0.0.1"}


def test_passwords_appear_only_in_files_with_mode_0600(dedicated_stack):
    passwords = [urlsplit(store["url"]).password for store in read_manifest(dedicated_stack.data)["stores"].values()]
    exposed_texts = [" ".join(child.cmdline()) for child in list_descendants(dedicated_stack.process)]
    exposed_texts += [log.read_text() for log in (dedicated_stack.data / "logs").iterdir()]
    files = [dedicated_stack.data / "stack.json", *(dedicated_stack.data / "config").iterdir()]

    assert not [password for password in passwords for text in exposed_texts if password in text]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


def test_second_stack_in_the_same_data_directory_is_rejected(dedicated_stack):
    original_value = read_manifest(dedicated_stack.data)

    assert "already running" in get_command_error(run_feedmesh("dev", "--free-ports", "--data", dedicated_stack.data))
    assert read_manifest(dedicated_stack.data) == original_value


@pytest.mark.parametrize("name", ["feed", "post", "redis", "nats", "mysql"])
def test_killed_process_restarts_at_the_same_address(dedicated_stack, name):
    def get_address():
        manifest = read_manifest(dedicated_stack.data)
        member = (manifest["services"] | manifest["stores"])[name]
        return member.get("address") or member["url"]

    original_value, old_pids = get_address(), dedicated_stack.pids(name)
    psutil.Process(old_pids[0]).kill()
    dedicated_stack.wait_restarted(name, old_pids)

    assert psutil.Process(dedicated_stack.pids(name)[0]).ppid() == dedicated_stack.process.pid
    assert get_address() == original_value


async def test_shutdown_persists_data_and_terminates_all_processes(tmp_path):
    with Stack(tmp_path) as stack:
        async with Mesh(stack.settings) as mesh:
            await mesh.call(CreateProfileRequest(username="weather_desk"))
        children = list_descendants(stack.process)
        psutil.Process(stack.pids("counter")[0]).suspend()

    assert stack.process.returncode == 0
    assert not (tmp_path / "stack.json").exists()
    assert not filter_running(children)

    with Stack(tmp_path) as stack:
        async with Mesh(stack.settings) as mesh:
            assert (await mesh.call(BatchGetProfilesRequest(usernames=["weather_desk"]))).profiles
        children = list_descendants(stack.process)
        stack.process.kill()
        await wait_until(lambda: not filter_running(children))

    assert "no stack is running" in get_command_error(run_feedmesh("settle", "--data", tmp_path))


def test_demo_prints_a_feed_and_a_valid_grpcurl_command(tmp_path):
    arguments = [*FEEDMESH_COMMAND, "dev", "--demo", "--free-ports"]
    with subprocess.Popen(
        arguments, cwd=tmp_path, env=build_environment(), stdout=subprocess.PIPE, text=True
    ) as dev_process:
        try:
            output = ""
            while "Ctrl-C" not in output and (line := dev_process.stdout.readline()):
                output += line
            assert "@weather_desk" in output
            assert "@city_library reposted" in output
            assert "dome is closed" not in output

            (grpcurl,) = [shlex.split(line) for line in output.splitlines() if "grpcurl" in line]
            viewer = json.loads(grpcurl[grpcurl.index("-d") + 1])["viewer_id"]
            assert grpcurl[-2] == read_manifest(tmp_path / ".feedmesh")["services"]["feed"]["address"]
            assert "Fog over the harbour" in run_feedmesh("feed", viewer, cwd=tmp_path).stdout
            children = list_descendants(dev_process)
        finally:
            dev_process.send_signal(signal.SIGINT)

    assert dev_process.returncode == 0
    assert not filter_running(children)


async def test_sigterm_during_startup_terminates_all_processes(tmp_path):
    with subprocess.Popen(
        [*FEEDMESH_COMMAND, "dev", "--free-ports", "--data", tmp_path], env=build_environment()
    ) as dev_process:
        try:
            await wait_until((tmp_path / "logs" / "nats.log").exists)
            children = list_descendants(dev_process)
        finally:
            dev_process.terminate()

    assert dev_process.returncode == 0
    assert not filter_running(children)


def test_port_conflict_error_includes_the_port_number(tmp_path):
    port = DEFAULT_PORTS["mysql"]
    with socket.socket() as conflicting_socket:
        conflicting_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # If bind fails, another process already uses the port, which causes the same conflict.
        with suppress(OSError):
            conflicting_socket.bind(("127.0.0.1", port))
            conflicting_socket.listen()
        error = get_command_error(run_feedmesh("dev", "--data", tmp_path))

    assert f"port {port}" in error
    assert "--free-ports" in error


def test_invalid_setting_is_reported_before_startup(tmp_path):
    result = run_feedmesh("dev", "--free-ports", "--data", tmp_path / "data", env=build_environment(inbox_size="many"))

    assert "FEEDMESH_INBOX_SIZE" in get_command_error(result)
    assert not (tmp_path / "data").exists()
