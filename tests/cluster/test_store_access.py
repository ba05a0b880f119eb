"""Tests TLS and authentication on connections to the stores."""

import asyncio
import re
from urllib.parse import quote

import pytest

from feedmesh.core.errors import ServiceError
from feedmesh.events.bus import EventBus
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.storage.redis import RedisScripts
from feedmesh.storage.urls import StoreUrlError, parse_url
from tests.cluster.authority import issue_certificates
from tests.cluster.engines import TlsStack
from tests.harness.commands import build_environment, get_command_error, run_feedmesh
from tests.harness.deployment import DEFAULT_ENV, Deployment

pytestmark = pytest.mark.only_on("dev")
STORES = ["mysql", "redis", "nats"]


@pytest.fixture(scope="module")
def tls_stack(tmp_path_factory):
    with TlsStack(tmp_path_factory.mktemp("tls"), DEFAULT_ENV) as stack:
        yield stack


@pytest.fixture(scope="module")
def url_mutations(tmp_path_factory):
    """Maps each case name to a function that makes a valid store URL fail to connect."""
    untrusted_ca, *_ = issue_certificates(tmp_path_factory.mktemp("stranger"))
    return {
        "another authority": lambda url: re.sub("ssl_ca=[^&]*", f"ssl_ca={quote(str(untrusted_ca))}", url),
        "the system's authorities": lambda url: re.sub("ssl_ca=[^&]*&", "", url),
        "another name": lambda url: url.replace("127.0.0.1", "localhost"),
        "no client certificate": lambda url: url.partition("&")[0],
        "a wrong password": lambda url: url.replace("@", "x@"),
        "no TLS": lambda url: url.partition("?")[0],
    }


async def is_connection_accepted(store, url):
    client, send_probe = {
        "mysql": lambda: (Database(url, 1), lambda database: database.fetch_value("SELECT 1")),
        "redis": lambda: (
            RedisScripts(url, "feedmesh.fanout"),
            lambda scripts: scripts.run_script("read", [b"{0}"], [0]),
        ),
        "nats": lambda: (EventBus(url, 120), lambda bus: bus.get_stream_generation()),
    }[store]()
    try:
        return bool(await send_probe(client))
    except ServiceError:
        return False
    finally:
        await client.close()


async def test_services_run_on_stores_that_require_tls(tls_stack):
    async with Mesh(tls_stack.settings) as mesh, Deployment(tls_stack, mesh) as deployment:
        a, b = await deployment.create_accounts("a b")
        await a.follow(b)
        await a.get_home_ids()
        post = await b.create_post()
        await deployment.settle()

        assert (await a.get_home_ids(), await a.get_delivery_route(post)) == ([post.id], "PUSHED")


async def test_store_connection_requires_mutual_authentication(tls_stack, url_mutations):
    urls = {store: getattr(tls_stack.settings, f"{store}_url") for store in STORES}
    cases = {
        (store, mutation_name): mutate_url(url)
        for store, url in urls.items()
        for mutation_name, mutate_url in url_mutations.items()
    }

    assert [await is_connection_accepted(store, url) for store, url in urls.items()] == [True] * 3
    accepted = await asyncio.gather(*(is_connection_accepted(store, url) for (store, _), url in cases.items()))
    assert [case for case, is_accepted in zip(cases, accepted, strict=True) if is_accepted] == []


async def test_tls_connection_does_not_fall_back_to_plaintext(stack):
    urls = {store: getattr(stack.settings, f"{store}_url") + "?ssl=true" for store in STORES}

    assert await asyncio.gather(*map(is_connection_accepted, urls, urls.values(), strict=True)) == [False] * 3
    assert "SSL" in get_command_error(run_feedmesh("migrate", env=build_environment(mysql_url=urls["mysql"])))


def test_migrate_verifies_server_certificate(tls_stack, url_mutations):
    url = tls_stack.settings.mysql_url

    assert "applied: 0" in run_feedmesh("migrate", env=build_environment(mysql_url=url)).stdout
    for mutation_name in ("another authority", "another name"):
        assert "certificate verify failed" in get_command_error(
            run_feedmesh("migrate", env=build_environment(mysql_url=url_mutations[mutation_name](url)))
        )


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://app:secret@127.0.0.1/feedmesh?sslca=ca.pem", "unknown or empty option"),
        ("mysql://app:secret@127.0.0.1/feedmesh?ssl_ca=", "unknown or empty option"),
        ("mysql://app:secret@127.0.0.1/feedmesh?ssl=yes", "true or false"),
        ("mysql://app:secret@127.0.0.1/feedmesh?ssl_ca=missing.pem", "missing.pem"),
        ("mysql://app:secret/more@127.0.0.1/feedmesh", "percent-encode"),
        ("app:secret@127.0.0.1", "must start with mysql://"),
    ],
)
def test_invalid_url_is_rejected_without_echoing_its_password(url, cause):
    with pytest.raises(StoreUrlError, match=cause) as exception_info:
        parse_url("MySQL", url, ["mysql"]).create_tls_context()

    assert "secret" not in str(exception_info.value)
