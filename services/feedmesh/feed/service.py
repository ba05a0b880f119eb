"""Assembles the feed service."""

from feedmesh.feed.hydration.counters import CounterHydrator
from feedmesh.feed.hydration.enrichers import Enricher
from feedmesh.feed.hydration.hydrator import Hydrator
from feedmesh.feed.live.stream import LiveServicer
from feedmesh.feed.live.subscriptions import HomeStreamRegistry
from feedmesh.feed.pipeline.executor import FeedPipeline
from feedmesh.feed.settings import ServiceSettings
from feedmesh.feed.surfaces import SurfaceDependencies, build_surfaces
from feedmesh.runtime.service_runtime import ServiceRuntime


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    mesh, tasks, cache_bytes = runtime.mesh, runtime.tasks, settings.cache_megabytes << 20
    hydrator = Hydrator(mesh, cache_bytes * 3 // 4)
    counter_hydrator = CounterHydrator(mesh, tasks, settings.optional_budget_ms / 1000, cache_bytes // 4)
    enrichers = [Enricher(name, enricher_settings, runtime) for name, enricher_settings in settings.enrichers.items()]
    pipeline = FeedPipeline(hydrator, counter_hydrator, enrichers, mesh)
    dependencies = SurfaceDependencies(pipeline, hydrator, mesh, tasks, settings)
    stream_registry = HomeStreamRegistry(runtime.bus, hydrator, mesh)
    tasks.start_periodic_task("hear events", stream_registry.consume_events)
    tasks.start_periodic_task("route tagged posts", stream_registry.route_tagged_posts)
    return [*build_surfaces(dependencies), LiveServicer(stream_registry, dependencies)]
