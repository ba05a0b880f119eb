"""Reads a page of notification groups."""

import asyncio

from feedmesh.core.paging import ResponseBudget, get_page_size
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.notification.group_checker import CheckedGroup, GroupChecker
from feedmesh.notification.group_scanner import GroupScanner
from feedmesh.notification.notification_loader import NotificationLoader
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import notification_pb2 as pb
from feedmesh.v1.cursors_pb2 import NotificationCursor


async def load_notification_page(
    store: NotificationStore, mesh: Mesh, request: pb.ListNotificationsRequest
) -> pb.ListNotificationsResponse:
    viewer_id, page_size = request.viewer_id, get_page_size(request)
    token_scope = f"notifications {viewer_id}"
    cursor = decode_token(token_scope, request.page_token, NotificationCursor)
    checker = GroupChecker(store, NotificationLoader(mesh, viewer_id))
    scanner = GroupScanner(store, checker, cursor, continue_hidden_groups=True)
    budget = ResponseBudget()

    def reserve_group_bytes(group: CheckedGroup) -> bool:
        return budget.reserve_bytes(checker.build_group_message(group, read_id=0).ByteSize())

    groups, markers = await asyncio.gather(
        scanner.scan_groups(page_size, reserve_group_bytes), store.load_markers(viewer_id)
    )
    return pb.ListNotificationsResponse(
        groups=[checker.build_group_message(group, markers.read_id) for group in groups],
        next_page_token="" if scanner.is_finished else encode_token(token_scope, scanner.build_cursor()),
    )
