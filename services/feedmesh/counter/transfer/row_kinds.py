"""The row kinds that the counter service imports and exports."""

from feedmesh.reactions.kinds import ACCOUNT_KINDS
from feedmesh.v1.transfer_pb2 import ROW_KIND_VIEWS

REACTIONS_BY_ROW_KIND = {kind.row_kind: kind for kind in ACCOUNT_KINDS}
ROW_KINDS = (*REACTIONS_BY_ROW_KIND, ROW_KIND_VIEWS)
