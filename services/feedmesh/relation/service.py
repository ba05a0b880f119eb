"""Constructs the relation service."""

from functools import partial

from feedmesh.relation.approvals import FollowRequestApprover
from feedmesh.relation.control_servicer import ControlServicer
from feedmesh.relation.controls import ControlWriter
from feedmesh.relation.lists import ListManager
from feedmesh.relation.relationships import (
    RelationshipWriter,
)
from feedmesh.relation.servicer import InternalServicer, ListServicer, RelationServicer
from feedmesh.relation.settings import ServiceSettings
from feedmesh.relation.store.edges import EdgeStore
from feedmesh.relation.store.erasure import erase_accounts
from feedmesh.relation.transfer.importer import RelationImporter
from feedmesh.relation.transfer.servicer import TransferServicer
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.v1.operations_pb2 import SETTLE_STAGE_PUBLISHED


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    database, mesh = runtime.database, runtime.mesh
    store, lists = EdgeStore(database), ListManager(database, runtime.id_generator, runtime.outbox)
    approver = FollowRequestApprover(database, runtime.outbox, mesh, settings.max_follows)
    runtime.tasks.start_periodic_task("accept follow requests", approver.process_next_wakeup, interval=0.1)
    runtime.tasks.start_periodic_task("subscribe to profiles", partial(approver.subscribe_to_profiles, runtime.bus))
    runtime.add_settle_callback(SETTLE_STAGE_PUBLISHED, approver.wait_until_settled)
    relationship_writer = RelationshipWriter(
        database, runtime.outbox, mesh, settings.max_follows, approver.schedule_processing
    )
    runtime.register_erasable_columns("relation_stamps.user_id", "relation_approval_queue.user_id")
    runtime.add_eraser(partial(erase_accounts, database))
    return [
        RelationServicer(relationship_writer),
        ListServicer(lists, store, mesh),
        ControlServicer(ControlWriter(database, runtime.outbox), relationship_writer, lists, store, database, mesh),
        TransferServicer(RelationImporter(database, mesh, settings.max_follows), database, mesh),
        InternalServicer(store),
    ]
