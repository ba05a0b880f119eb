"""Compares the product with the model beyond limits that an example of the state machine is too short to reach."""

import asyncio

from tests.model.reads import ReadComparator
from tests.model.state.writes import MAX_EDITS
from tests.model.writes import WriteComparator


async def test_post_visibility_can_be_restricted_after_max_edits(deployment):
    author, reader = await deployment.create_accounts("author reader")
    writes = WriteComparator(deployment, [author, reader])
    await writes.publish_post(author.id)
    (post,) = writes.model.posts
    for _ in range(MAX_EDITS + 1):
        await writes.edit_post(author.id, post)
    for visibility in ("FOLLOWERS", "MUTUALS", "DIRECT"):
        await writes.edit_post(author.id, post, visibility=visibility, keep_text=True)

    assert (writes.rejection_count, post.visibility) == (1, "DIRECT")
    for viewer in (author, reader):
        await ReadComparator(deployment, writes.model).compare_post(viewer.id, post)


async def test_pagination_over_many_reposts_returns_no_duplicate_post(deployment):
    accounts = author, reposter, reader = await deployment.create_accounts("author reposter reader")
    writes = WriteComparator(deployment, accounts)
    reads = ReadComparator(deployment, writes.model)
    await asyncio.gather(*(writes.change_relationship("follow", reader.id, target.id) for target in (author, reposter)))
    await writes.import_posts([(author.id, "PUBLIC", 3 * index) for index in range(140)])
    for post in writes.model.posts:
        await writes.repost(reposter.id, post, True)
    await deployment.settle()
    reads.record_settle()

    await reads.compare_home(reader.id, 10)
