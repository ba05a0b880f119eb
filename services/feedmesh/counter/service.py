"""Constructs the counter service's components, consumers and periodic tasks."""

from feedmesh.counter.erasure import ReactionEraser
from feedmesh.counter.flusher import CounterFlusher, count_event_changes
from feedmesh.counter.reaction_writer import ReactionWriter
from feedmesh.counter.reconciler import CounterReconciler
from feedmesh.counter.servicer import AdminServicer, CounterServicer, InternalServicer
from feedmesh.counter.settings import ServiceSettings
from feedmesh.counter.store.reader import CounterReader
from feedmesh.counter.transfer.exporter import CounterExporter
from feedmesh.counter.transfer.importer import CounterImporter
from feedmesh.counter.transfer.servicer import TransferServicer
from feedmesh.counter.view_recorder import ViewRecorder
from feedmesh.events.bus import get_event_subject
from feedmesh.events.consumer import Subscription
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.storage.changelog import ChangeLog
from feedmesh.v1.events_pb2 import Event


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    database, mesh = runtime.database, runtime.mesh
    change_log = ChangeLog("counter", database)
    flusher = CounterFlusher(database, change_log)
    view_recorder = ViewRecorder(database, runtime.outbox, mesh)

    for source, lane in (("counter", "*"), ("post", "live"), ("post", "bulk")):
        name, subject = f"counter-{source}-{lane}".removesuffix("-*"), get_event_subject(source, lane)
        runtime.start_consumer(
            Subscription(
                name,
                subject,
                Event,
                flusher.handle_events,
                settings.flush_changes,
                settings.flush_seconds,
                count_event_changes,
            )
        )
    runtime.tasks.start_periodic_task("forget views", view_recorder.delete_expired_batches, interval=60)
    runtime.register_erasable_columns("counter_stamps.user_id")
    runtime.add_eraser(ReactionEraser(database, flusher).erase_accounts)
    return [
        CounterServicer(ReactionWriter(database, runtime.outbox, runtime.id_generator, mesh), view_recorder),
        AdminServicer(CounterReconciler(database, flusher, mesh)),
        InternalServicer(CounterReader(database, change_log)),
        TransferServicer(CounterImporter(database, runtime.outbox, change_log, mesh), CounterExporter(database, mesh)),
    ]
