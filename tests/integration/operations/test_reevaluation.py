"""The re-evaluation of an account's posts is durable."""

import shutil

from tests.harness import faults
from tests.harness.waiting import wait_until
from tests.integration.cli.import_helpers import build_post_row, import_valid_records

# Enough posts for more than two transactions.
REPLY_COUNT = 450


async def test_reevaluation_survives_a_crash_and_the_loss_of_the_stream(scratch):
    author, replier = await scratch.create_accounts("author replier")
    post = await author.create_post()
    rows = [build_post_row(replier, f"reply-{index}", reply_to=f"feedmesh:{post.id}") for index in range(REPLY_COUNT)]
    await import_valid_records(scratch, "posts", *rows)
    await scratch.settle()
    assert (await author.get_counters(post)).replies == REPLY_COUNT

    # The lock stops the job in its second transaction.
    ((post_id,),) = await scratch.record.query(
        "SELECT entry_id FROM post_entries WHERE author_id = %s ORDER BY entry_id LIMIT 1 OFFSET 300", replier.id
    )
    async with scratch.record.hold_locks("SELECT 1 FROM post_posts WHERE id = %s FOR UPDATE", post_id):
        await replier.suspend_account()
        await wait_until(lambda: author.get_counters(post), lambda counters: counters.replies < REPLY_COUNT)
        async with faults.kill_processes(scratch.stack, "post", "nats"):
            shutil.rmtree(scratch.stack.data / "nats" / "jetstream")
    await scratch.wait_until_recovered()

    assert (await author.get_counters(post)).replies == 0
