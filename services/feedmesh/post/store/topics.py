"""The topics under which a post is indexed. The index commits with the post, so the refresh watermark covers it."""

from feedmesh.text.entities import get_tag_id
from feedmesh.v1 import post_pb2 as pb
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_PUBLIC

# The subject_id, topic and entry_id columns of post_topics.
type TopicRow = tuple[int, int, int]


def build_topic_rows(stored: pb.StoredPost) -> set[TopicRow]:
    if stored.deleted or stored.repost_of_id:
        return set()
    post = stored.post
    post_id, author_id = post.id, post.author_id
    addressee_ids = {stored.parent_author_id, *(mention.user_id for mention in post.mentions)} - {0, author_id}
    rows: set[TopicRow]
    if post.visibility == VISIBILITY_DIRECT:
        rows = {(user_id, pb.TOPIC_DIRECT, post_id) for user_id in (author_id, *addressee_ids)}
    else:
        rows = {(user_id, pb.TOPIC_MENTION, post_id) for user_id in addressee_ids}
    if post.visibility == VISIBILITY_PUBLIC:
        rows.update((get_tag_id(hashtag.tag), pb.TOPIC_TAG, post_id) for hashtag in post.hashtags)
    if post.media:
        rows.add((author_id, pb.TOPIC_MEDIA, post_id))
    return rows
