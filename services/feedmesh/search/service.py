"""Constructs the search service's engine, consumers and periodic tasks."""

import asyncio
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from feedmesh.core.errors import StartupError
from feedmesh.events.bus import get_event_subject
from feedmesh.events.consumer import Subscription
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.search.indexer import COMMIT_BATCH_SIZE, LOAD_BATCH_SIZE, SearchIndexer, count_event_changes
from feedmesh.search.maintainer import IndexMaintainer
from feedmesh.search.searcher import IndexSearcher
from feedmesh.search.servicer import AdminServicer, InternalServicer
from feedmesh.search.settings import ServiceSettings
from feedmesh.search.store.engine import SearchEngine
from feedmesh.search.store.tantivy_engine import TantivyEngine
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.operations_pb2 import SETTLE_STAGE_COMPLETED

# The inactivity timeout after which NATS deletes the consumers of a replica's embedded index.
_CONSUMER_EXPIRY_SECONDS = 3600
# The batching delay for events. A commit costs as much as indexing hundreds of documents.
_LINGER_SECONDS = 2


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    engine = _create_engine(runtime, settings)
    runtime.add_shutdown_callback(engine.close)
    indexer = SearchIndexer(engine, runtime.mesh)
    maintainer = IndexMaintainer(engine, indexer, runtime.mesh, settings.event_retention_seconds)

    expiry_seconds = None if engine.is_shared else _CONSUMER_EXPIRY_SECONDS
    for source in ("post", "profile"):
        for lane, batch_size in (("live", LOAD_BATCH_SIZE), ("bulk", COMMIT_BATCH_SIZE)):
            name, subject = f"{engine.consumer_name}-{source}-{lane}", get_event_subject(source, lane)
            runtime.start_consumer(
                Subscription(
                    name,
                    subject,
                    Event,
                    indexer.handle_events,
                    batch_size,
                    _LINGER_SECONDS,
                    count_event_changes,
                    expiry_seconds,
                )
            )
    runtime.tasks.start_periodic_task("keep the index", maintainer.maintain_index, interval=2)
    runtime.add_settle_callback(SETTLE_STAGE_COMPLETED, maintainer.wait_until_current)
    runtime.add_eraser(indexer.index_profiles)
    return [AdminServicer(maintainer), InternalServicer(IndexSearcher(engine))]


def _create_engine(runtime: ServiceRuntime, settings: ServiceSettings) -> SearchEngine:
    if settings.opensearch_url:
        # Imported lazily, because the OpenSearch client is slow to import.
        from feedmesh.search.store.opensearch_engine import OpenSearchEngine

        return OpenSearchEngine(settings.opensearch_url, settings.opensearch_index)
    directory = settings.search_folder
    if directory is None:
        temporary_directory = TemporaryDirectory(prefix="feedmesh-search-", ignore_cleanup_errors=True)
        runtime.add_shutdown_callback(partial(asyncio.to_thread, temporary_directory.cleanup))
        directory = Path(temporary_directory.name)
    try:
        return TantivyEngine(directory)
    except BlockingIOError as error:
        raise StartupError(str(error)) from None
