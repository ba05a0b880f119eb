"""Runs the examples of the README and docs/ unmodified, and checks the commands and links on every page."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import click
import pytest

from feedmesh.cli.main import main
from feedmesh.dev.stack import Stack
from tests.harness.commands import build_environment

ROOT = Path(__file__).parents[3]
DOCS_PAGES = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))
PAGES = ["README.md", *DOCS_PAGES]
GATEWAY_PAGE = "docs/guides/gateway.md"
CODE_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def extract_code_blocks(page, *languages):
    return [code for language, code in CODE_BLOCK.findall((ROOT / page).read_text()) if language in languages]


def extract_anchors(path):
    """Returns the anchors that GitHub generates for the headings of the Markdown file at `path`."""
    headings = re.findall(r"^#+ (.+)", CODE_BLOCK.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def normalize_response(response_text):
    """Returns the JSON with uniform whitespace, and with a placeholder for each generated id."""
    return re.sub(r'"\d{15,}"', "ID", json.dumps(json.loads(response_text)))


@dataclass
class Checkout:
    """A directory with `.venv` and a running dev stack, like a checkout after `make run`."""

    directory: Path
    gateway_address: str
    readme_output: str = ""

    def run_command(self, *arguments):
        arguments = [argument.replace("127.0.0.1:50080", self.gateway_address) for argument in arguments]
        env = build_environment() | {"no_proxy": "*"}
        result = subprocess.run(arguments, cwd=self.directory, env=env, capture_output=True, text=True, timeout=180)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def run_shell_blocks(self, blocks):
        return self.run_command("sh", "-ec", "".join(blocks))


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    directory = tmp_path_factory.mktemp("checkout")
    (directory / ".venv").symlink_to(sys.prefix)
    with Stack(directory / ".feedmesh") as stack:
        checkout = Checkout(directory, stack.settings.gateway_address)
        # The README's first block is `make run`, which tests/integration/cli covers. Its other blocks import the data
        # that the examples on other pages depend on.
        checkout.readme_output = checkout.run_shell_blocks(extract_code_blocks("README.md", "sh")[1:])
        yield checkout


def test_readme_commands_print_imported_post(checkout):
    assert "Hello from my own data" in checkout.readme_output


def test_gateway_responses_match_documented_json(checkout):
    responses = checkout.run_shell_blocks(extract_code_blocks(GATEWAY_PAGE, "sh")).splitlines()
    expected_responses = extract_code_blocks(GATEWAY_PAGE, "json")

    assert expected_responses
    assert list(map(normalize_response, responses)) == list(map(normalize_response, expected_responses))


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guides/client.md", "docs/features/live.md", "docs/reference/commands.md"]
)
def test_python_examples_exit_successfully(checkout, page):
    examples = extract_code_blocks(page, "python")
    assert examples
    for code in examples:
        (checkout.directory / "example.py").write_text(code)
        checkout.run_command(sys.executable, *(["-m", "pytest"] if "def test_" in code else []), "example.py")


@pytest.mark.parametrize("page", PAGES)
def test_documented_commands_and_options_exist(page):
    """This static check also covers the examples that cannot run here, because they need a cluster or input files."""
    script = "".join(extract_code_blocks(page, "sh", "console")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ |\.venv/bin/)?feedmesh (\w.*)", script, re.MULTILINE):
        command_name, *arguments = shlex.split(line, comments=True)
        command = main.get_command(click.Context(main), command_name)
        assert command, line
        known_options = {
            option
            for subcommand in (command, *getattr(command, "commands", {}).values())
            for parameter in subcommand.params
            for option in parameter.opts
        }
        used_options = {argument.partition("=")[0] for argument in arguments if argument.startswith("--")}
        assert used_options <= known_options, line
    for target in re.findall(r"^(?:\$ )?make ([\w-]+)", script, re.MULTILINE):
        assert re.search(rf"^[\w -]*\b{target}\b[\w -]*:", (ROOT / "Makefile").read_text(), re.MULTILINE), target


@pytest.mark.parametrize("page", PAGES)
def test_link_targets_and_anchors_exist(page):
    page_path = ROOT / page
    for relative_path, anchor in set(re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page_path.read_text())):
        target_path = page_path.parent / relative_path if relative_path else page_path
        assert target_path.exists(), relative_path
        if anchor:
            assert anchor in extract_anchors(target_path), f"{relative_path}#{anchor}"


def test_readme_links_to_every_docs_page():
    readme = (ROOT / "README.md").read_text()

    assert DOCS_PAGES
    assert [page for page in DOCS_PAGES if f"]({page})" not in readme] == []
