"""All metrics, under their Prometheus names. Labels have low cardinality and never contain a caller's input."""

from collections.abc import Iterable

from feedmesh.core.ids import get_now_ms, get_timestamp_ms
from feedmesh.telemetry.instruments import Counter, Gauge, Histogram

_RPC_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_LAG_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_BATCH_SIZE_BUCKETS = (1, 2, 4, 8, 16, 32, 64, 128, 256)

RPC_SECONDS = Histogram("feedmesh_rpc_duration_seconds", "RPC duration.", _RPC_BUCKETS, "rpc")
RPC_ERRORS = Counter("feedmesh_rpc_errors_total", "Failed RPCs.", "rpc", "code", "reason")
OPEN_STREAMS = Gauge("feedmesh_open_streams", "Server streams that are open.", "rpc")
STREAM_MESSAGES = Counter("feedmesh_stream_messages_total", "Messages sent on server streams.", "rpc")
BATCH_SIZE = Histogram("feedmesh_group_size", "Requests per batch.", _BATCH_SIZE_BUCKETS, "group")
CACHE_LOOKUPS = Counter("feedmesh_cache_lookups_total", "Cache lookups, by hit or miss.", "cache", "result")
DEGRADATIONS = Counter("feedmesh_degradations_total", "Reads that omitted an unavailable source.", "source")
DELIVERY_SECONDS = Histogram(
    "feedmesh_delivery_lag_seconds", "Time from an entry's creation to its last inbox write.", _LAG_BUCKETS
)
JOB_FAILURES = Counter("feedmesh_job_failures_total", "Failed runs of background tasks.", "work")
OUTBOX_EVENTS = Gauge("feedmesh_outbox_events", "Unpublished events in the outbox.")
OUTBOX_AGE = Gauge("feedmesh_outbox_age_seconds", "The age of the oldest unpublished event.")
CONSUMER_EVENTS = Gauge("feedmesh_consumer_events", "Events that a consumer has not acknowledged.", "consumer")
CONSUMER_AGE = Gauge("feedmesh_consumer_age_seconds", "The age of the oldest unacknowledged event.", "consumer")
PARKED_EVENTS = Gauge("feedmesh_parked_events", "Events in the dead-letter store.")
STORE_UP = Gauge("feedmesh_store_up", "Whether a store responds to this process.", "store")


def record_cache_lookups(cache: str, hits: int, misses: int) -> None:
    CACHE_LOOKUPS.values[cache, "hit"] += hits
    CACHE_LOOKUPS.values[cache, "miss"] += misses


def record_delivery_lag(entry_ids: Iterable[int]) -> None:
    for entry_id in entry_ids:
        DELIVERY_SECONDS.get_series().record_value(max(0, get_now_ms() - get_timestamp_ms(entry_id)) / 1000)
