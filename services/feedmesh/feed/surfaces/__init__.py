"""One module for each feed or list, with its RPC handlers, source and cursor.

Every subclass of Surface in this package is served automatically. To add a feed, declare its RPC in a feed proto and
add a module here; pinned_posts.py is a minimal example. A new visibility rule goes in feedmesh.visibility.surfaces.
"""

import importlib
import pkgutil
from typing import NamedTuple

from feedmesh.concurrency.tasks import TaskManager
from feedmesh.feed.hydration.hydrator import Hydrator
from feedmesh.feed.pipeline.executor import FeedPipeline
from feedmesh.feed.settings import ServiceSettings
from feedmesh.rpc.mesh import Mesh


class SurfaceDependencies(NamedTuple):
    pipeline: FeedPipeline
    hydrator: Hydrator
    mesh: Mesh
    tasks: TaskManager
    settings: ServiceSettings


class Surface:
    """A servicer. The server binds each RPC to the method of the same name: GetHomeFeed to `get_home_feed`."""

    def __init__(self, dependencies: SurfaceDependencies) -> None:
        self._pipeline = dependencies.pipeline
        self._hydrator = dependencies.hydrator
        self._mesh = dependencies.mesh


def build_surfaces(dependencies: SurfaceDependencies) -> list[Surface]:
    """Imports every module of this package, and instantiates each direct subclass of Surface."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return [surface_type(dependencies) for surface_type in Surface.__subclasses__()]
