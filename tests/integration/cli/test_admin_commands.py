"""Tests of the commands that inspect and administer a running deployment."""

import json
import socket

from feedmesh.rpc.settings import SERVICES
from tests.harness.commands import build_environment, get_command_error, run_feedmesh


async def test_feed_command_accepts_user_id_or_username(deployment, stack):
    reader, author = await deployment.create_accounts("reader desk")
    await reader.follow(author)
    await author.create_post("Fog until ten")
    assert run_feedmesh("settle", "--data", stack.data).returncode == 0

    for user in (reader.id, reader.profile.username.upper(), reader.at):
        output = run_feedmesh("feed", user, "--data", stack.data).stdout
        assert "Fog until ten" in output
        assert author.at in output


async def test_feed_command_paginates_json_output(deployment, stack):
    reader = await deployment.create_account()
    posts = await reader.create_posts(3)
    arguments = ("feed", reader.id, "--json", "--page-size", 2, "--data", stack.data)

    first = json.loads(run_feedmesh(*arguments).stdout)
    second = json.loads(run_feedmesh(*arguments, "--page-token", first["next_page_token"]).stdout)

    assert [int(item["post"]["id"]) for item in first["items"] + second["items"]] == posts
    assert second["next_page_token"] == ""


async def test_feed_command_escapes_markup_and_control_characters(deployment, stack):
    reader = await deployment.create_account(display_name="[red]desk[/red]")
    await reader.create_post("[bold]plain[/nothing] :smile: \u202egof 雾")

    output = run_feedmesh("feed", reader.id, "--data", stack.data).stdout
    ascii_result = run_feedmesh(
        "feed", reader.id, "--data", stack.data, env=build_environment() | {"PYTHONIOENCODING": "ascii"}
    )

    assert "[red]desk[/red]" in output
    assert "[bold]plain[/nothing] :smile:" in output
    assert "\u202e" not in output
    assert ascii_result.returncode == 0


def test_unknown_account_error_includes_the_username(stack):
    assert "no account 'nobody_at_all'" in get_command_error(
        run_feedmesh("feed", "nobody_at_all", "--data", stack.data)
    )


def test_missing_stack_error_suggests_feedmesh_dev(tmp_path):
    assert "feedmesh dev" in get_command_error(run_feedmesh("feed", 1, cwd=tmp_path))


def test_address_environment_variables_select_the_deployment(stack, tmp_path):
    env = build_environment(**{f"{name}_address": stack.settings.address(name) for name in SERVICES})

    assert run_feedmesh("settle", env=env, cwd=tmp_path).returncode == 0


async def test_explain_command_prints_route_or_exclusion_reason(deployment, stack):
    reader, author = await deployment.create_accounts("reader desk")
    post = await author.create_post()
    before = run_feedmesh("explain", reader.at, post.id, "--data", stack.data).stdout
    await reader.follow(author)
    await deployment.settle()
    after = run_feedmesh("explain", reader.at, post.id, "--data", stack.data).stdout

    assert "is not in the home feed" in before
    assert "NOT_FOLLOWED" in before
    assert "is in the home feed" in after


def test_strategy_command_sets_and_resets_the_strategy(stack):
    try:
        assert run_feedmesh("strategy", "pull", "--data", stack.data).stdout.startswith("pull (overrides")
        assert "INVALID_ARGUMENT" in get_command_error(run_feedmesh("strategy", "shove", "--data", stack.data))
        assert run_feedmesh("strategy", "--data", stack.data).stdout.startswith("pull ")
    finally:
        reset = run_feedmesh("strategy", "--reset", "--data", stack.data)

    assert reset.stdout == "hybrid (from FEEDMESH_STRATEGY)\n"


async def test_reconcile_command_preserves_correct_counters(deployment, stack):
    author = await deployment.create_account()
    post = await author.create_post()
    await author.like(post)
    await deployment.settle()

    assert "examined" in run_feedmesh("reconcile", "--data", stack.data).stdout
    assert (await author.get_counters(post)).likes == 1


def test_migrate_command_is_idempotent(stack):
    assert "applied: 0" in run_feedmesh("migrate", env=build_environment(mysql_url=stack.settings.mysql_url)).stdout


def test_migrate_command_reports_missing_url_and_invalid_credentials(stack):
    invalid_url = stack.settings.mysql_url.replace("feedmesh:", "feedmesh:wrong")

    assert "FEEDMESH_MYSQL_URL" in get_command_error(run_feedmesh("migrate"))
    assert "Access denied" in get_command_error(run_feedmesh("migrate", env=build_environment(mysql_url=invalid_url)))


def run_serve_command(stack, listen):
    stores = {name: getattr(stack.settings, name) for name in ("mysql_url", "redis_url", "nats_url")}
    return run_feedmesh("serve", "profile", env=build_environment(listen=listen, **stores))


def test_serve_rejects_non_loopback_address_without_token(stack):
    # The port is already bound, so the service cannot listen on it even if the token check fails to reject it.
    with socket.create_server(("127.0.0.1", 0)) as reserved_socket:
        assert "FEEDMESH_TOKEN" in get_command_error(
            run_serve_command(stack, f"0.0.0.0:{reserved_socket.getsockname()[1]}")
        )


def test_serve_rejects_port_in_use(stack):
    address = stack.settings.address("profile")

    assert address in get_command_error(run_serve_command(stack, address))


def test_serve_reports_missing_setting():
    assert "FEEDMESH_" in get_command_error(run_feedmesh("serve", "profile"))
