"""Resolves and formats the account references of command-line arguments."""

import click

from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS
from feedmesh.core.ids import MAX_INT64
from feedmesh.rpc.mesh import Mesh
from feedmesh.text.terminal import escape_for_terminal
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from feedmesh.v1.resources_pb2 import Profile


async def find_account(mesh: Mesh, user: str) -> Profile:
    """Returns the profile for `user`: an id if it consists of digits, else a username with an optional leading @."""
    name = escape_for_terminal(user.removeprefix("@"))
    if user.isascii() and user.isdigit() and len(user) <= 19 and int(user) <= MAX_INT64:
        request = BatchGetProfilesRequest(user_ids=[int(user)])
    else:
        request = BatchGetProfilesRequest(usernames=[name])
    profiles = (await mesh.call(request, timeout=RPC_TIMEOUT_SECONDS)).profiles
    if not profiles:
        raise click.ClickException(f"there is no account {name!r}")
    return profiles[0]


def format_handle(profile: Profile) -> str:
    return f"@{profile.username}" if profile.username else f"account {profile.user_id}"
