"""`make test-fuzz`: Schemathesis against a temporary stack's gateway."""

import json
import subprocess
import sys
from pathlib import Path

from tests.integration.gateway.http import create_jwt

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


async def test_fuzzed_requests_cause_no_server_error_or_schema_violation(deployment, http, tmp_path):
    user, other_user = await deployment.create_accounts("a b")
    await user.follow(other_user)
    post = await user.create_post(f"hello {other_user.at} #news", poll={"options": ["yes", "no"]})
    await deployment.settle()
    # Most random ids return NOT_FOUND, so a second run uses existing ids.
    existing_ids = {"path.post_id": post.id, "path.user_id": user.id, "path.target_id": other_user.id}
    skip_post_deletion = '[[operations]]\ninclude-name = "DELETE /api/v1/posts/{post_id}"\nenabled = false\n'
    skip_account_deletion = '[[operations]]\ninclude-name = "DELETE /api/v1/me"\nenabled = false\n'
    configs = [
        "",
        "[parameters]\n"
        + "".join(f'"{name}" = {json.dumps(str(value))}\n' for name, value in existing_ids.items())
        + skip_post_deletion,
    ]
    for config in configs:
        (tmp_path / "schemathesis.toml").write_text(config + skip_account_deletion)
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.url}/api/v1/openapi.json"]
        options = f"--url {http.url} --checks {CHECKS} --phases examples,coverage,fuzzing --max-examples 20 --seed 1"
        # Streaming routes are excluded, because their responses never end.
        options += " --exclude-path-regex /stream$"
        header = ["--header", f"Authorization: Bearer {create_jwt(http.secret, user.id)}"]
        assert subprocess.run([*command, *options.split(), *header], cwd=tmp_path, timeout=900).returncode == 0
