"""The RPC handlers of counter_transfer.proto."""

from feedmesh.counter.transfer.exporter import CounterExporter
from feedmesh.counter.transfer.importer import CounterImporter
from feedmesh.v1 import counter_transfer_pb2 as pb


class TransferServicer:
    def __init__(self, importer: CounterImporter, exporter: CounterExporter) -> None:
        self._importer = importer
        self._exporter = exporter

    async def import_counter_rows(self, request: pb.ImportCounterRowsRequest) -> pb.ImportCounterRowsResponse:
        return pb.ImportCounterRowsResponse(outcome=await self._importer.import_rows(request.batch))

    async def export_counter_rows(self, request: pb.ExportCounterRowsRequest) -> pb.ExportCounterRowsResponse:
        return pb.ExportCounterRowsResponse(page=await self._exporter.export_page(request.scan))
