from functools import partial

from feedmesh.events.bus import get_event_subject
from feedmesh.events.consumer import Subscription
from feedmesh.fanout.delivery import DeliveryWorker, get_work_subject
from feedmesh.fanout.inbox_cache import InboxCache
from feedmesh.fanout.inbox_rebuilder import InboxRebuilder
from feedmesh.fanout.policy import DeliveryPolicy
from feedmesh.fanout.servicer import AdminServicer, InternalServicer
from feedmesh.fanout.settings import ServiceSettings
from feedmesh.fanout.store.fanout_store import FanoutStore
from feedmesh.fanout.timeline_reader import TimelineReader
from feedmesh.fanout.transfer.servicer import TransferServicer
from feedmesh.fanout.watermark import WatermarkCache
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.storage.redis import RedisScripts
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.fanout_pb2 import Delivery


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    mesh, tasks = runtime.mesh, runtime.tasks
    scripts = RedisScripts(runtime.get_store_url("redis"), "feedmesh.fanout")
    runtime.add_shutdown_callback(scripts.close)
    store = FanoutStore(runtime.database)
    policy = DeliveryPolicy(settings, store)
    cache = InboxCache(scripts, policy)
    rebuilder = InboxRebuilder(cache, store, policy, mesh, tasks)
    worker = DeliveryWorker(cache, rebuilder, store, policy, runtime.bus, mesh)

    # Each lane has separate queues for events and chunks, so imports and large fan-outs delay no ordinary post.
    for lane in ("live", "bulk"):
        handle_events = partial(worker.handle_events, bulk=lane == "bulk")
        subject = get_event_subject("post", lane)
        runtime.start_consumer(
            Subscription(
                f"fanout-{lane}", subject, Event, handle_events, 200, get_weight=lambda event: len(event.posts)
            )
        )
        runtime.start_consumer(
            Subscription(f"fanout-{lane}-chunks", get_work_subject(lane), Delivery, worker.handle_chunks)
        )
    tasks.start_periodic_task("follow the strategy", policy.refresh_strategy, interval=2)
    tasks.start_periodic_task("end subscriptions", store.delete_expired_subscriptions, interval=60)
    runtime.register_erasable_columns("fanout_pulled.author_id", "fanout_read_markers.viewer_id")
    runtime.register_erasable_columns("fanout_subscriptions.author_id", "fanout_subscriptions.viewer_id")
    runtime.add_eraser(cache.delete_lists)
    reader = TimelineReader(cache, rebuilder, policy, mesh, tasks)
    runtime.add_store_probe("redis", reader.probe_redis)
    return [
        AdminServicer(policy),
        TransferServicer(runtime.database, store, mesh),
        InternalServicer(reader, rebuilder, WatermarkCache(mesh, tasks), store),
    ]
