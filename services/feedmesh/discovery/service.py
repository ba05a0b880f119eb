"""Constructs the discovery service's components, consumers and periodic tasks."""

from functools import partial
from itertools import product

from feedmesh.discovery.engagements import EngagementRecorder
from feedmesh.discovery.indexer import DiscoveryIndexer, count_event_changes
from feedmesh.discovery.interests import InterestRecommender
from feedmesh.discovery.promotions import PromotionManager
from feedmesh.discovery.restricted_accounts import RestrictedAccountReplicator
from feedmesh.discovery.servicer import AdminServicer, InternalServicer, PromotionServicer
from feedmesh.discovery.settings import ServiceSettings
from feedmesh.discovery.store.engagements import EngagementStore
from feedmesh.discovery.store.promotions import delete_expired_claims, delete_expired_impressions
from feedmesh.discovery.store.recent_posts import RecentPostStore
from feedmesh.discovery.store.restricted_accounts import RestrictedAccountStore
from feedmesh.discovery.store.tags import TagStore
from feedmesh.discovery.suggestions import AccountRecommender
from feedmesh.discovery.trends import TrendCache
from feedmesh.events.bus import get_event_subject
from feedmesh.events.consumer import Subscription
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.operations_pb2 import SETTLE_STAGE_COMPLETED

_MAX_BATCH_CHANGES = 2000
_LINGER_SECONDS = 2


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    database, mesh = runtime.database, runtime.mesh
    engagements, recent_posts = EngagementStore(database), RecentPostStore(database)
    restricted_accounts = RestrictedAccountReplicator(RestrictedAccountStore(database), mesh)
    indexer = DiscoveryIndexer(
        TagStore(database), recent_posts, EngagementRecorder(engagements, mesh), restricted_accounts, mesh
    )
    trends = TrendCache(engagements, recent_posts, runtime.tasks, settings)
    interests = InterestRecommender(engagements, mesh)
    promotions = PromotionManager(database, mesh)

    async def delete_expired_rows() -> None:
        await recent_posts.delete_excess_posts()
        await engagements.delete_expired_engagements()
        await delete_expired_impressions(database)

    # The counter service's bulk lane is not consumed: only a reindex reads the original times of imported reactions.
    for source, lane in (*product(("post", "profile"), ("live", "bulk")), ("counter", "live")):
        name, subject = f"discovery-{source}-{lane}", get_event_subject(source, lane)
        runtime.start_consumer(
            Subscription(
                name, subject, Event, indexer.handle_events, _MAX_BATCH_CHANGES, _LINGER_SECONDS, count_event_changes
            )
        )
    runtime.add_settle_callback(SETTLE_STAGE_COMPLETED, trends.clear_cache)
    runtime.add_settle_callback(SETTLE_STAGE_COMPLETED, interests.clear_cache)
    runtime.tasks.start_periodic_task("trim", delete_expired_rows, interval=60)
    runtime.tasks.start_periodic_task("trim claims", partial(delete_expired_claims, database), interval=60)
    runtime.register_erasable_columns("discovery_engagements.user_id", "discovery_engagements.author_id")
    runtime.register_erasable_columns("discovery_impressions.viewer_id", "discovery_closed.user_id")
    runtime.register_erasable_columns("discovery_claims.viewer_id")
    return [
        PromotionServicer(promotions),
        AdminServicer(indexer),
        InternalServicer(trends, interests, promotions, AccountRecommender(mesh)),
    ]
