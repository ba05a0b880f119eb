from tests.integration.gateway.conftest import http

__all__ = ["http"]
