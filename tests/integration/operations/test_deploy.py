import asyncio
import json
import os
import random
import re
import subprocess
import sys
import uuid
from pathlib import Path

import grpc
import kubernetes_validate
import pytest
import yaml
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass

from deploy import render
from feedmesh.core.errors import StartupError
from feedmesh.rpc.callers import CallerRegistry
from feedmesh.rpc.settings import SERVICES, Settings
from feedmesh.runtime.process import check_settings
from feedmesh.v1.feed_pb2 import GetUserFeedRequest
from feedmesh.v1.operations_pb2 import GetStatusRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from tests.harness.errors import get_outcome
from tests.harness.operations import start_replica
from tests.harness.reflection import REFLECTION_VERSIONS, resolve_method

DEPLOY = Path(render.__file__).parent


def test_committed_manifests_match_the_rendered_ones():
    for path, text in render.render_manifests().items():
        assert path.read_text() == text, "run `make manifests`"


@pytest.mark.parametrize("name", ["feedmesh.yaml", "network-policy.yaml"])
def test_kubernetes_manifests_match_the_schemas(name):
    documents = list(yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()))
    # Schemas are slow to load, and the services' manifests differ only in name, so one service is validated.
    for document in documents:
        if document["kind"] == "StatefulSet" or document["metadata"]["name"].split("-")[-1] not in SERVICES[1:]:
            assert kubernetes_validate.validate(document, "1.33", strict=True)


def test_search_index_is_on_a_persistent_volume():
    (stateful_set,) = [entry["spec"] for entry in render.build_kubernetes_documents() if entry["kind"] == "StatefulSet"]
    (container,), (claim,) = stateful_set["template"]["spec"]["containers"], stateful_set["volumeClaimTemplates"]
    index_directory = {entry["name"]: entry["value"] for entry in container["env"]}["FEEDMESH_SEARCH_FOLDER"]
    assert container["args"] == ["serve", "search"]
    assert {"name": claim["metadata"]["name"], "mountPath": index_directory} in container["volumeMounts"]

    (compose,) = render.build_compose_documents()
    search, (volume,) = compose["services"]["feedmesh-search"], compose["volumes"]
    assert f"{volume}:{search['environment']['FEEDMESH_SEARCH_FOLDER']}" in search["volumes"]


def test_manifest_settings_are_valid_for_every_service(monkeypatch):
    configured = (
        render.build_kubernetes_documents()[0]["data"]
        | render.build_compose_documents()[0]["services"]["migrate"]["environment"]
    )
    assert {name.removeprefix("FEEDMESH_").lower() for name in configured} <= Settings.model_fields.keys()

    for name, value in render.build_shared_environment().items():
        monkeypatch.setenv(name, value)
    check_settings()
    assert Settings().metrics_ports == dict.fromkeys(SERVICES, render.METRICS_PORT)


async def test_compose_gateway_has_only_the_client_role(deployment):
    services = render.build_compose_documents()[0]["services"]
    service_env, gateway_env = (services[f"feedmesh-{name}"]["environment"] for name in ("profile", "gateway"))
    # Each uninterpolated reference, such as ${GATEWAY_TOKEN:?}, serves as that variable's value.
    tokens = {name: value for name, value in service_env.items() if name.endswith("_TOKEN")}

    async with (
        start_replica(deployment, "profile", tokens) as connect,
        connect(token=gateway_env["FEEDMESH_TOKEN"]) as mesh,
    ):
        assert await get_outcome(mesh.call(BatchGetProfilesRequest(user_ids=[1]))) == "OK"
        assert await get_outcome(mesh.call(GetStatusRequest(), service="profile")) == "CALLER_NOT_ALLOWED"
    assert service_env["FEEDMESH_TOKEN"] not in gateway_env.values()


@pytest.mark.parametrize(("token", "message"), [(None, "requires FEEDMESH_TOKEN"), ("t" * 16, "must differ")])
def test_client_token_that_would_grant_every_role_is_rejected(token, message):
    with pytest.raises(StartupError, match=message):
        CallerRegistry(Settings(token=token, client_token="t" * 16))


def render_template(text, post_id):
    """Implements the subset of ghz's template language that the configs use."""
    rng = random.Random(1)
    text = re.sub(r"\{\{randomInt (\d+) (\d+)\}\}", lambda match: str(rng.randrange(*map(int, match.groups()))), text)
    for template, value in {".RequestNumber": 1, ".UUID": uuid.uuid4(), "env `POST_ID`": post_id}.items():
        text = text.replace("{{" + template + "}}", str(value))
    assert "{{" not in text
    return text


async def test_every_ghz_config_resolves_by_reflection_and_succeeds(scratch):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    seed = [DEPLOY / "ghz" / "seed.sh", "--data", scratch.stack.data]
    await asyncio.to_thread(subprocess.run, seed, env=env, check=True, timeout=120)
    post_id = (await scratch.call(GetUserFeedRequest(user_id=1000))).items[0].post.id
    paths = sorted((DEPLOY / "ghz").glob("*.json"))

    for path in paths:
        config = json.loads(render_template(path.read_text(), post_id))
        (service,) = [name for name in SERVICES if Settings.model_construct().address(name) == config["host"]]
        with grpc.insecure_channel(scratch.stack.settings.address(service), [("grpc.enable_http_proxy", 0)]) as channel:
            for version in REFLECTION_VERSIONS:
                method = resolve_method(channel, version, config["call"])
                request = json_format.ParseDict(config["data"], GetMessageClass(method.input_type)())
                send = channel.unary_unary(f"/{method.containing_service.full_name}/{method.name}")
                response = GetMessageClass(method.output_type).FromString(send(request.SerializeToString(), timeout=60))
                assert getattr(response, "items", True), path.name

    mix_weights = re.findall(r"([a-z-]+):(\d+)", (DEPLOY / "ghz" / "mix.sh").read_text())
    assert mix_weights == [("home", "60"), ("user-feed", "30"), ("publish", "10")]
    assert {name for name, _ in mix_weights} < {path.stem for path in paths}
