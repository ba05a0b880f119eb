"""An enricher that adds a badge to each author, and marks the viewer's own badge.

python examples/enricher.py 127.0.0.1:50100
FEEDMESH_ENRICHERS='{"badge": {"address": "127.0.0.1:50100", "key": "author"}}' feedmesh dev
"""

import asyncio
import sys

import grpc

from feedmesh.v1.enricher_pb2 import EnrichRequest, EnrichResponse


def get_badge(author_id: int) -> str:
    return "founder" if author_id <= 100 else "member"


async def enrich(request: EnrichRequest, _context: object) -> EnrichResponse:
    response = EnrichResponse()
    for author_id in request.ids:
        response.enrichments.add(id=author_id, data={"title": get_badge(author_id)})
    for viewer in request.viewers:
        if viewer.viewer_id in viewer.ids:
            data = {"title": get_badge(viewer.viewer_id), "yours": True}
            response.enrichments.add(id=viewer.viewer_id, viewer_id=viewer.viewer_id, data=data)
    return response


def build_server(address: str, handler=enrich) -> grpc.aio.Server:
    method = grpc.unary_unary_rpc_method_handler(handler, EnrichRequest.FromString, EnrichResponse.SerializeToString)
    service = grpc.method_handlers_generic_handler("feedmesh.v1.EnricherService", {"Enrich": method})
    server = grpc.aio.server(handlers=[service])
    server.add_insecure_port(address)
    return server


async def main(address: str) -> None:
    server = build_server(address)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
