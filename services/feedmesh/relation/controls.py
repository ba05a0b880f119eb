"""Validates and sets controls: followed tags and keyword filters."""

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.validation import check_tag, check_text
from feedmesh.events.outbox import Outbox
from feedmesh.relation.store.controls import write_control
from feedmesh.relation.store.timestamps import CHANGE_TIMESTAMPS, build_control_key
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.text.words import normalize_keyword
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.relation_controls_pb2 import CONTROL_KIND_KEYWORD, CONTROL_KIND_TAG, Control


def build_tag_control(user_id: int, tag: str) -> Control:
    return Control(user_id=user_id, kind=CONTROL_KIND_TAG, text=check_tag(tag))


def build_keyword_control(user_id: int, keyword: str, expires_ms: int = 0) -> Control:
    check_text(keyword, "keyword", 100)
    if not normalize_keyword(keyword):
        raise InvalidFieldError("keyword", "must have a letter, a digit, an emoji or a symbol")
    return Control(user_id=user_id, kind=CONTROL_KIND_KEYWORD, text=keyword.strip(), expires_ms=expires_ms)


class ControlWriter:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database = database
        self._outbox = outbox

    async def set_control(self, control: Control, is_enabled: bool) -> None:
        async def update_control(transaction: Transaction) -> None:
            await RelationUnitOfWork.lock_accounts(transaction, [control.user_id])
            await write_control(transaction, control, is_enabled)
            CHANGE_TIMESTAMPS.touch_entities(transaction, [build_control_key(control)])
            self._outbox.add_event(transaction, control.user_id, Event(control_user_ids=[control.user_id]))

        await self._database.run_transaction(update_control)
