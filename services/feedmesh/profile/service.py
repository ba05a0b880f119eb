"""Constructs the profile service."""

from feedmesh.profile.accounts import ProfileWriter
from feedmesh.profile.deletion import DeletionServicer
from feedmesh.profile.servicer import AdminServicer, InternalServicer, ProfileServicer
from feedmesh.profile.settings import ServiceSettings
from feedmesh.profile.store.erasures import ErasureSchedule
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.transfer.servicer import TransferServicer
from feedmesh.runtime.service_runtime import ServiceRuntime


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    store = ProfileStore(runtime.database, runtime.outbox)
    erasure_schedule = ErasureSchedule(runtime.database, settings.event_retention_seconds)
    runtime.operations.has_pending_erasures = erasure_schedule.has_pending_erasures
    return [
        DeletionServicer(store, erasure_schedule),
        ProfileServicer(ProfileWriter(store, runtime.id_generator), store),
        AdminServicer(store),
        InternalServicer(store),
        TransferServicer(store, runtime.database, runtime.id_generator),
    ]
