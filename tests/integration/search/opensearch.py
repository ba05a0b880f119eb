"""Runs a temporary OpenSearch node on the loopback interface."""

import os
import pwd
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

from feedmesh.dev.process_group import open_process_group
from tests.harness.replica import find_free_address


def send_request(url, method="GET"):
    build_opener(ProxyHandler({})).open(Request(url, method=method), timeout=30).close()


@contextmanager
def run_node(executable):
    # pytest's temporary directory is accessible only to its owner, and the node may run as another user.
    with (
        TemporaryDirectory(prefix="feedmesh-opensearch-") as directory,
        _start_node(executable, Path(directory)) as url,
    ):
        yield url


@contextmanager
def _start_node(executable, directory):
    home = Path(executable).resolve().parent.parent
    # conda-forge's package omits this empty directory, without which the node does not start.
    (home / "plugins").mkdir(exist_ok=True)
    config = shutil.copytree(home / "config", directory / "config")
    address = find_free_address()
    (config / "opensearch.yml").write_text(
        f"network.host: 127.0.0.1\nhttp.port: {address.split(':')[1]}\n"
        f"transport.port: {find_free_address().split(':')[1]}\n"
        f"discovery.type: single-node\npath.data: {directory / 'data'}\npath.logs: {directory}\n"
        "cluster.routing.allocation.disk.threshold_enabled: false\n"
    )
    # The default options write garbage collection logs into the installation directory.
    options = [line for line in (config / "jvm.options").read_text().splitlines() if "logs/" not in line]
    (config / "jvm.options").write_text("\n".join([*options, "-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1", ""]))
    env = os.environ | {"OPENSEARCH_PATH_CONF": str(config), "OPENSEARCH_TMPDIR": str(directory)}
    # OpenSearch must not run as root.
    user = {}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        for path in (directory, *directory.rglob("*")):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
    log = directory / "output.log"
    with log.open("wb") as output, open_process_group("KILL") as group:
        node = subprocess.Popen(
            [executable], env=env, cwd=directory, stdout=output, stderr=output, process_group=group, **user
        )
        try:
            deadline = time.monotonic() + 300
            while not _is_ready(address):
                assert node.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://{address}"
        finally:
            node.kill()
            node.wait()


def _is_ready(address):
    with suppress(OSError):
        send_request(f"http://{address}/_cluster/health?wait_for_status=yellow")
        return True
    return False
