"""The import and export RPCs of each service, and the batch limits for calling them."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from feedmesh.rpc.mesh import RpcRequest
from feedmesh.v1.counter_transfer_pb2 import ExportCounterRowsRequest, ImportCounterRowsRequest
from feedmesh.v1.fanout_transfer_pb2 import ExportFanoutRowsRequest, ImportFanoutRowsRequest
from feedmesh.v1.post_transfer_pb2 import ExportPostRowsRequest, ImportPostRowsRequest
from feedmesh.v1.profile_transfer_pb2 import ExportProfileRowsRequest, ImportProfileRowsRequest
from feedmesh.v1.relation_transfer_pb2 import ExportRelationRowsRequest, ImportRelationRowsRequest
from feedmesh.v1.transfer_pb2 import RowBatch, RowOutcome, RowPage


class ImportResponse(Protocol):
    @property
    def outcome(self) -> RowOutcome: ...


class ImportRequest(RpcRequest[ImportResponse], Protocol):
    """The Import*RowsRequest message of any service."""

    @property
    def batch(self) -> RowBatch: ...


class ExportResponse(Protocol):
    @property
    def page(self) -> RowPage: ...


class TransferService(NamedTuple):
    import_request_type: Callable[..., ImportRequest]
    export_request_type: Callable[..., RpcRequest[ExportResponse]]
    batch_size: int
    max_concurrent_batches: int


# Profile batches are sequential, so that a duplicate username is always assigned to the earlier row.
PROFILE = TransferService(ImportProfileRowsRequest, ExportProfileRowsRequest, batch_size=5000, max_concurrent_batches=1)
RELATION = TransferService(
    ImportRelationRowsRequest, ExportRelationRowsRequest, batch_size=25_000, max_concurrent_batches=2
)
# Followed tags and keyword filters are stored row by row, so `batch_size` bounds how long account locks are held.
CONTROL = RELATION._replace(batch_size=500)
POST = TransferService(ImportPostRowsRequest, ExportPostRowsRequest, batch_size=2000, max_concurrent_batches=3)
PIN = POST._replace(batch_size=500, max_concurrent_batches=1)
FANOUT = TransferService(ImportFanoutRowsRequest, ExportFanoutRowsRequest, batch_size=5000, max_concurrent_batches=1)
COUNTER = TransferService(ImportCounterRowsRequest, ExportCounterRowsRequest, batch_size=5000, max_concurrent_batches=2)
