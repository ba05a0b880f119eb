"""Post records of storage format 1 that supplement the fixture: lost audiences and an ambiguous mention."""

from itertools import chain, count

from feedmesh.core.ids import compose_id
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_LISTED, VISIBILITY_PUBLIC

# Accounts of the fixture. `private` does not follow `stranger`, and `stranger` does not follow `private`.
LISTED_ID, STRANGER_ID, PRIVATE_ID = 1003, 1004, 1006
_CREATED_MS = 1_600_000_000_000
_serials = count(1)


def build_record(author_id, visibility, parent=None, *, deleted=False, purged=False):
    post_id = compose_id(_CREATED_MS, next(_serials), author_id, imported=True)
    stored = StoredPost(post={"id": post_id, "author_id": author_id, "visibility": visibility}, version=1)
    stored.deleted = deleted or purged
    if purged:
        stored.changed_us = _CREATED_MS * 1000
    else:
        stored.post.created_at.FromMilliseconds(_CREATED_MS)
    if parent:
        stored.post.reply_to_id, stored.post.root_id = parent.post.id, parent.post.root_id or parent.post.id
        stored.parent_author_id = parent.post.author_id
        stored.ancestor_ids.extend([*parent.ancestor_ids, parent.post.id])
    return stored


def build_conversation(author_id, root_visibility):
    """Returns a purged root by `author_id`, a DIRECT reply by `stranger`, and the author's DIRECT reply to that."""
    root = build_record(author_id, root_visibility, purged=True)
    reply = build_record(STRANGER_ID, VISIBILITY_DIRECT, root)
    return root, reply, build_record(author_id, VISIBILITY_DIRECT, reply)


IMPORTED_ROOT = build_record(LISTED_ID, VISIBILITY_DIRECT, deleted=True)
IMPORTED_REPLY = build_record(STRANGER_ID, VISIBILITY_PUBLIC, IMPORTED_ROOT)
IMPORTED_REPLY.post.text = "below an imported deletion"
CONVERSATIONS = [
    build_conversation(LISTED_ID, VISIBILITY_DIRECT),
    build_conversation(LISTED_ID, VISIBILITY_LISTED),
    build_conversation(PRIVATE_ID, VISIBILITY_DIRECT),
]
AMBIGUOUS_MENTION = build_record(LISTED_ID, VISIBILITY_DIRECT)
AMBIGUOUS_MENTION.post.text = "@stranger-小明"
AMBIGUOUS_MENTION.post.mentions.add(user_id=STRANGER_ID, username="stranger", start=0, end=9)


def build_extra_posts_sql():
    records = [
        IMPORTED_ROOT,
        IMPORTED_REPLY,
        AMBIGUOUS_MENTION,
        *chain.from_iterable(CONVERSATIONS),
    ]
    rows = ", ".join(f"({stored.post.id}, NULL, 0x{stored.SerializeToString().hex()})" for stored in records)
    return f"INSERT INTO post_posts (id, due_ms, record) VALUES {rows};"
