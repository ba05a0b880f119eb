"""The Python clients enforce required arguments, both in type checking and at run time."""

import inspect
import re
import subprocess
import sys

import pytest

from feedmesh.client import AsyncClient, Client, FeedmeshError, InvalidArgument
from feedmesh.rpc.catalog import get_grpc_services, get_python_name, is_internal
from feedmesh.rpc.settings import SERVICES

PUBLIC_METHODS = [
    method
    for name in SERVICES
    for service in get_grpc_services(name)
    for method in service.methods
    if not is_internal(method)
]


def get_required_names(function):
    parameters = inspect.signature(function).parameters.values()
    return {
        parameter.name
        for parameter in parameters
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty
    }


@pytest.mark.parametrize("client_class", [Client, AsyncClient])
def test_state_and_id_fields_are_required_arguments(client_class):
    for method in PUBLIC_METHODS:
        fields = method.input_type.fields
        expected = {field.name for field in fields} & {"user_id", "author_id", "post_id", "target_id", "actor"}
        if method.name.startswith("Set"):
            expected |= {field.name for field in fields} - {"expires_at"}
        if method.name != "CreateProfile":
            assert expected <= get_required_names(getattr(client_class, get_python_name(method))), method.name


async def test_omitted_state_argument_does_not_remove_like(deployment, stack):
    author = await deployment.create_account()
    post = await author.create_post()
    await author.like(post)

    async with AsyncClient(stack.settings) as client:
        with pytest.raises(TypeError, match="liked"):
            await client.set_like(user_id=author.id, post_id=post.id)
        with pytest.raises(InvalidArgument, match="liked is required"):
            await client.set_like(user_id=author.id, post_id=post.id, liked=None)
        assert (await client.get_post(viewer_id=author.id, post_id=post.id)).item.viewer.liked


async def test_read_rpcs_succeed_with_only_required_arguments(deployment, stack):
    author = await deployment.create_account()
    values = {"viewer_id": author.id, "user_id": author.id, "post_id": (await author.create_post()).id, "query": "a"}
    errors = {}
    async with AsyncClient(stack.settings) as client:
        for method in PUBLIC_METHODS:
            function = getattr(client, get_python_name(method))
            names = get_required_names(function)
            if method.name.startswith(("Get", "List")) and names <= values.keys():
                try:
                    await function(**{name: values[name] for name in names})
                except FeedmeshError as error:
                    errors[method.name] = str(error)

    assert errors == {}


def test_mypy_reports_missing_arguments(tmp_path):
    source = """if True:
        from feedmesh.client import AsyncClient, Client
        async def call_methods(client: Client, async_client: AsyncClient) -> None:
            client.create_post(text="a")
            await async_client.set_pin(author_id=1, post_id=2)
            client.iter_home_feed()
            client.set_like(user_id=1, post_id=2, liked=None)
            client.get_post(post_id=2)
            client.schedule_post_deletion(author_id=1, post_id=2, expires_at=None)
    """
    # Only the clients' signatures are analysed; following every import would take ten times as long.
    config = tmp_path / "mypy.ini"
    config.write_text(
        "[mypy]\nfollow_imports = skip\n[mypy-feedmesh.client,feedmesh.client.methods]\nfollow_imports = silent\n"
    )
    command = [sys.executable, "-m", "mypy", "--config-file", config, "-c", source]

    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert re.findall(r'error: .*?rgument "(\w+)"', output) == ["author_id", "pinned", "viewer_id", "liked"], output
