import pytest

from tests.integration.gateway.http import GatewayClient, get_jwt_secret


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "tests/integration/gateway/" in item.nodeid:
            item.add_marker(pytest.mark.only_on("dev"))


@pytest.fixture(scope="session")
def http(stack):
    return GatewayClient(stack.settings.gateway_address, get_jwt_secret(stack, "jwt"))
