"""Session-scoped stacks. Each starts on first use, and tests isolate themselves by creating their own accounts."""

import pytest

from feedmesh.rpc.mesh import Mesh

pytest.register_assert_rewrite("tests.harness")

from tests.cluster.engines import ENGINES  # noqa: E402
from tests.harness.collector import Collector  # noqa: E402
from tests.harness.deployment import DEFAULT_ENV, TINY_ENV, TUNED_ENV, Deployment  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--engines", choices=ENGINES, default="dev", help="what the shared stacks run on")


def pytest_itemcollected(item):
    """Assigns `item` to a group that runs on one worker, so that fewer stacks and module fixtures start twice."""
    stack_name = next((name for name in ("tuned_stack", "scratch") if name in item.fixturenames), None)
    suffix = "-tiny" if "tiny_stack" in item.fixturenames else ""
    item.add_marker(pytest.mark.xdist_group(stack_name or f"{item.path.parent.name}-{item.path.stem}{suffix}"))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    def is_applicable(item):
        engines = config.getoption("engines")
        required, excluded = item.get_closest_marker("only_on"), item.get_closest_marker("not_on")
        return (not required or engines in required.args) and not (excluded and engines in excluded.args)

    config.hook.pytest_deselected(items=[item for item in items if not is_applicable(item)])
    items[:] = filter(is_applicable, items)
    # An idle stack uses CPU time, so each shared stack starts as late as possible.
    items.sort(key=lambda item: [name in item.fixturenames for name in ("tiny_stack", "tuned_stack", "stack")])


@pytest.fixture(scope="session")
def new_stack(pytestconfig, tmp_path_factory):
    return lambda name, env: ENGINES[pytestconfig.getoption("engines")](tmp_path_factory.mktemp(name), env)


@pytest.fixture(scope="session")
def stack(new_stack):
    with new_stack("default", DEFAULT_ENV) as stack:
        yield stack


@pytest.fixture(scope="session")
async def mesh(stack):
    async with Mesh(stack.settings) as mesh:
        yield mesh


@pytest.fixture(scope="session")
async def deployment(stack, mesh):
    """Default settings, without the publish limit."""
    async with Deployment(stack, mesh) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def tiny_stack(new_stack):
    with new_stack("tiny_deployment", TINY_ENV) as stack:
        yield stack


@pytest.fixture(scope="session")
async def tiny_mesh(tiny_stack):
    async with Mesh(tiny_stack.settings) as mesh:
        yield mesh


@pytest.fixture(scope="session")
async def tiny_deployment(tiny_stack, tiny_mesh):
    """Limits low enough that a few accounts and posts reach every boundary condition of delivery."""
    async with Deployment(tiny_stack, tiny_mesh, TINY_ENV) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture(scope="session")
def tuned_stack(new_stack, collector):
    with new_stack("tuned_deployment", TUNED_ENV | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}) as stack:
        yield stack


@pytest.fixture(scope="session")
async def tuned_deployment(tuned_stack):
    """Optional features enabled. Link unfurling is on, so posts must link only to a test's own server."""
    async with Mesh(tuned_stack.settings) as mesh, Deployment(tuned_stack, mesh, TUNED_ENV) as deployment:
        yield deployment
