"""`make test-node`: tests a Node.js client that is generated from the protos."""

import shutil
import subprocess
import sys
from pathlib import Path

TEST_DIRECTORY = Path(__file__).parent
PROTO_DIRECTORY = TEST_DIRECTORY.parents[2] / "protos"


async def test_generated_node_client_reads_home_feed(deployment, stack, tmp_path):
    def run_command(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout

    user, other_user = await deployment.create_accounts("a b")
    await user.follow(other_user)
    posts = [await other_user.create_post(text) for text in ("one", "二", "three 🌊")]
    await deployment.settle()
    shutil.copytree(TEST_DIRECTORY / "node", tmp_path, dirs_exist_ok=True)
    run_command("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
    plugin_options = [
        "--plugin=node_modules/.bin/protoc-gen-es",
        "--es_out=.",
        "--es_opt=target=js,import_extension=js",
    ]
    run_command(
        sys.executable,
        "-m",
        "grpc_tools.protoc",
        f"-I{PROTO_DIRECTORY}",
        *plugin_options,
        *PROTO_DIRECTORY.rglob("*.proto"),
    )

    output = run_command("node", "home.js", stack.settings.feed_address, str(user.id))

    assert output.splitlines() == [f"{post.id} {other_user.at} {post.text}" for post in reversed(posts)]
