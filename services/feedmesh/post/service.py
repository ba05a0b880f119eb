"""Builds the post service: its servicers, consumers and periodic tasks."""

from functools import partial

from feedmesh.concurrency.tasks import wait_until
from feedmesh.events.bus import get_event_subject
from feedmesh.events.consumer import Subscription
from feedmesh.post.cards import CardWorker
from feedmesh.post.composer import PostComposer
from feedmesh.post.create_post import PostCreator
from feedmesh.post.delete_post import PostDeleter
from feedmesh.post.edit_post import PostEditor
from feedmesh.post.erasure import erase_accounts
from feedmesh.post.moderation import PostModerator
from feedmesh.post.pins import PinManager
from feedmesh.post.publisher import EntryPublisher
from feedmesh.post.reevaluation import PostReevaluator
from feedmesh.post.reposts import RepostManager
from feedmesh.post.servicer import AdminServicer, InternalServicer, PostServicer
from feedmesh.post.settings import ServiceSettings
from feedmesh.post.snapshot_loader import SnapshotLoader
from feedmesh.post.store.pending_deliveries import PendingDeliveryStore
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.transfer.exporter import PostExporter
from feedmesh.post.transfer.importer import PostImporter
from feedmesh.post.transfer.servicer import TransferServicer
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.operations_pb2 import (
    SETTLE_STAGE_COMPLETED,
    SETTLE_STAGE_CONSUMED,
    SETTLE_STAGE_PUBLISHED,
    SettleRequest,
)


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    database, mesh = runtime.database, runtime.mesh
    store = PostStore(database, runtime.outbox, settings.purge_after_seconds)
    deliveries = PendingDeliveryStore(database, runtime.outbox, runtime.id_generator)
    snapshots = SnapshotLoader(store, mesh)
    composer = PostComposer(settings)
    publisher = EntryPublisher(deliveries, settings.posts_per_minute)
    deleter = PostDeleter(store, snapshots)
    reevaluator = PostReevaluator(store, mesh)

    _start_reevaluation(runtime, reevaluator)
    runtime.tasks.start_periodic_task("delete and purge", deleter.process_due_posts, interval=2)
    runtime.tasks.start_periodic_task("announce again", deliveries.republish_overdue_entries, interval=10)
    runtime.add_settle_callback(SETTLE_STAGE_PUBLISHED, deleter.process_due_posts)
    runtime.add_settle_callback(SETTLE_STAGE_COMPLETED, deliveries.wait_until_delivered)
    runtime.register_erasable_columns("post_stamps.user_id")
    runtime.add_eraser(partial(erase_accounts, store))
    if settings.unfurl:
        handler = CardWorker(store, mesh, settings).handle_post_events
        runtime.start_consumer(
            Subscription("post-cards", get_event_subject("post", "live"), Event, handler, max_batch_weight=16)
        )
    return [
        PostServicer(
            PostCreator(store, snapshots, composer, publisher, mesh),
            PostEditor(store, snapshots, composer, mesh),
            deleter,
            RepostManager(store, snapshots, publisher, mesh),
            PinManager(store, snapshots),
            settings,
        ),
        AdminServicer(PostModerator(store, mesh), store),
        TransferServicer(PostImporter(store, composer, mesh, settings), PostExporter(store, mesh), store),
        InternalServicer(store, snapshots, deliveries, reevaluator),
    ]


def _start_reevaluation(runtime: ServiceRuntime, reevaluator: PostReevaluator) -> None:
    async def settle_reevaluation() -> None:
        """Drains the reevaluation queue and publishes its post events, which must precede any consumer's settling."""
        await wait_until(partial(runtime.mesh.call, SettleRequest(stage=SETTLE_STAGE_PUBLISHED), service="profile"))
        await runtime.operations.settle(SettleRequest(stage=SETTLE_STAGE_CONSUMED))
        await wait_until(reevaluator.drain_queue)
        await runtime.outbox.wait_until_published()

    for lane in ("live", "bulk"):
        name, subject = f"post-profile-{lane}", get_event_subject("profile", lane)
        handler = reevaluator.handle_profile_events
        runtime.start_consumer(
            Subscription(name, subject, Event, handler, 2000, get_weight=lambda event: len(event.user_ids))
        )
    runtime.tasks.start_periodic_task("reevaluate posts", reevaluator.drain_queue, interval=1)
    runtime.add_settle_callback(SETTLE_STAGE_PUBLISHED, settle_reevaluation)
