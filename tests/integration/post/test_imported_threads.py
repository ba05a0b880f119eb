"""The audience and depth of imported replies, and the erasure of import keys."""

from feedmesh.v1.post_transfer_pb2 import ImportPostRowsRequest
from feedmesh.visibility.ancestors import MAX_THREAD_DEPTH
from tests.harness.discovery import generate_word
from tests.harness.waiting import wait_until
from tests.integration.cli.import_helpers import build_post_row, import_records, import_valid_records


async def test_deleted_row_without_visibility_does_not_restrict_replies(deployment):
    author, replier = await deployment.create_accounts("author replier")
    root_name = generate_word()
    root_row = {"user_id": author.id, "created_us": 15 * 10**14, "deleted": True, "post": {"external_id": root_name}}
    await deployment.call(ImportPostRowsRequest(batch={"kind": "ROW_KIND_POSTS", "rows": [root_row]}))
    await import_valid_records(deployment, "posts", build_post_row(replier, generate_word(), reply_to_id=root_name))

    (reply_id,) = await replier.get_user_feed_ids(replier)
    assert await deployment.anonymous.can_see(reply_id)


async def test_imported_reply_beyond_depth_limit_is_rejected(deployment):
    author, prefix = await deployment.create_account(), generate_word()
    rows = [build_post_row(author, f"{prefix}-0", reply_to_id="")]
    rows += [
        build_post_row(author, f"{prefix}-{depth}", f"depth {depth}", reply_to_id=f"{prefix}-{depth - 1}")
        for depth in range(1, MAX_THREAD_DEPTH + 2)
    ]
    await import_valid_records(deployment, "posts", *rows[:-3])

    report = await import_records(deployment, "posts", *rows[-3:])

    assert (report.imported_count, len(report.messages)) == (2, 1)
    assert "at most 1,000 ancestors" in report.messages[0]


async def test_account_deletion_erases_import_keys_of_purged_posts(tuned_deployment):
    author, word = await tuned_deployment.create_account(), generate_word()
    post = await author.create_post(word, external_id=generate_word())
    await author.delete_post(post)
    await wait_until(lambda: tuned_deployment.record.find_tables_containing(word), lambda tables: not tables)
    sql = "SELECT 1 FROM post_names WHERE post_id = %s"
    assert await tuned_deployment.record.query(sql, post.id)

    await author.delete_account()
    await tuned_deployment.settle()

    assert not await tuned_deployment.record.query(sql, post.id)
