"""A pytest plugin. It imports and starts nothing until a test requests one of its fixtures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from feedmesh.client import Client
    from feedmesh.dev.stack import Stack


@pytest.fixture(scope="session")
def feedmesh_env() -> dict[str, str]:
    """Returns the FEEDMESH_* settings of `feedmesh_stack`. Override this fixture to change them."""
    return {"FEEDMESH_POSTS_PER_MINUTE": "0"}


@pytest.fixture(scope="session")
def feedmesh_stack(tmp_path_factory: pytest.TempPathFactory, feedmesh_env: dict[str, str]) -> Iterator[Stack]:
    """Yields a session-scoped temporary dev stack on ephemeral ports."""
    from feedmesh.dev.stack import Stack

    with Stack(tmp_path_factory.mktemp("feedmesh"), feedmesh_env) as stack:
        yield stack


@pytest.fixture(scope="session")
def feedmesh_client(feedmesh_stack: Stack) -> Iterator[Client]:
    """Yields a `Client` that is connected to `feedmesh_stack`."""
    from feedmesh.client import Client

    with Client(feedmesh_stack.settings) as client:
        yield client
