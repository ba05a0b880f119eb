"""The position of a reply in its thread."""

from feedmesh.core.errors import ServiceError
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.visibility.ancestors import MAX_THREAD_DEPTH

# The number of nearest ancestors that a reply lists in `ancestor_ids`.
MAX_STORED_ANCESTORS = 50


def attach_reply(reply: StoredPost, parent: StoredPost) -> None:
    reply.post.reply_to_id = parent.post.id
    reply.post.root_id = parent.post.root_id or parent.post.id
    reply.parent_author_id = parent.post.author_id
    reply.ancestor_ids.extend([*parent.ancestor_ids, parent.post.id][-MAX_STORED_ANCESTORS:])


def build_depth_limit_error() -> ServiceError:
    return ServiceError("LIMIT_REACHED", f"a reply can have at most {MAX_THREAD_DEPTH:,} ancestors")
