"""Large groups, long lists, and the number of calls that reading and recording notifications makes."""

import asyncio

from feedmesh.core.ids import get_first_id_at, get_now_ms
from feedmesh.storage.sql import format_int_rows
from feedmesh.v1 import notification_pb2 as pb
from feedmesh.v1.counter_pb2 import LoadCountersRequest
from tests.harness.notifications import list_group_summaries, list_groups, summarize_group
from tests.harness.waiting import wait_until

_DAY_MS = 86_400_000


async def insert_undone_likes(deployment, viewer, post_id, actor_ids, first_id, id_step=1):
    """Inserts like notifications that have no like, as if each like had been undone, faster than the RPCs can."""
    key = (viewer.id, pb.NOTIFICATION_KIND_LIKE, post_id)
    rows = format_int_rows((*key, actor_id, first_id + index * id_step) for index, actor_id in enumerate(actor_ids))
    await deployment.record.query(
        f"INSERT INTO notification_notices (viewer_id, kind, post_id, actor_id, id) VALUES {rows}"
    )
    await deployment.record.query(
        "INSERT INTO notification_groups (viewer_id, kind, post_id, newest_id, size) VALUES (%s, %s, %s, %s, %s)"
        " ON DUPLICATE KEY UPDATE newest_id = VALUES(newest_id), size = size + VALUES(size)",
        *(*key, first_id + (len(actor_ids) - 1) * id_step, len(actor_ids)),
    )


async def test_actor_count_is_exact_up_to_100(deployment):
    a, actors = await deployment.create_account("a"), await deployment.import_accounts(102)
    post = await a.create_post()
    await asyncio.gather(*(actor.like(post) for actor in actors))
    await deployment.settle()

    counts = []
    for actor in actors[:4]:
        (group,) = await list_groups(deployment, a)
        counts.append((group.actor_count, group.capped))
        await actor.like(post, False)

    assert counts == [(100, True), (100, True), (100, False), (99, False)]


async def test_active_like_is_listed_below_150_undone_likes(deployment):
    a, b, *actors = await deployment.import_accounts(152)
    post = await a.create_post()
    await b.like(post)
    await deployment.settle()
    await asyncio.gather(*(actor.like(post) for actor in actors))
    await asyncio.gather(*(actor.like(post, False) for actor in actors))
    await deployment.settle()

    assert [(group.actor_count, group.capped) for group in await list_groups(deployment, a)] == [(1, False)]


async def test_deferred_groups_are_listed_once_in_order(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    posts = [post.id for post in await asyncio.gather(*(a.create_post() for _ in range(120)))]
    await asyncio.gather(*(b.like(post) for post in posts))
    await deployment.settle()
    expected = await list_group_summaries(deployment, a, page_size=100)
    count = await deployment.call(pb.GetUnreadNotificationCountRequest(viewer_id=a.id))
    assert (len(expected), count.count, count.capped) == (120, 100, True)
    await a.mute(c)

    await asyncio.gather(*(c.like(post) for post in posts[::2]))
    await deployment.settle()
    assert await list_group_summaries(deployment, a, page_size=7) == expected

    # More deferred groups than a token lists.
    await asyncio.gather(*(c.like(post) for post in posts[1::2]))
    await deployment.settle()
    assert await list_group_summaries(deployment, a, page_size=7) == expected


async def test_pagination_continues_after_check_budget_is_exhausted(deployment):
    a, b = await deployment.create_accounts("a b")
    await b.follow(a)
    await deployment.settle()
    for index, post in enumerate(await a.create_posts(8)):
        await insert_undone_likes(deployment, a, post, range(1, 601), get_first_id_at(get_now_ms()) + index * 1000)

    first, *later_pages = await deployment.fetch_pages(pb.ListNotificationsRequest(viewer_id=a.id))
    count = await deployment.call(pb.GetUnreadNotificationCountRequest(viewer_id=a.id))

    assert not first.groups
    assert [group.actors[0].user_id for page in later_pages for group in page.groups] == [b.id]
    assert count.capped


async def test_list_finds_visible_like_below_more_hidden_likes_than_one_call_checks(deployment):
    author, reader = await deployment.create_accounts("author reader")
    post = await author.create_post()
    await reader.like(post)
    await deployment.settle()
    await reader.follow(author)
    await deployment.settle()
    await insert_undone_likes(deployment, author, post.id, range(1, 4001), get_first_id_at(get_now_ms() + 1000))

    pages = await deployment.fetch_pages(pb.ListNotificationsRequest(viewer_id=author.id))
    count = await deployment.call(pb.GetUnreadNotificationCountRequest(viewer_id=author.id))

    assert [[summarize_group(group) for group in page.groups] for page in pages] == [
        [],
        [("FOLLOW", 0, [reader.id]), ("LIKE", post.id, [reader.id])],
    ]
    assert (count.count, count.capped) == (1, True)


async def test_large_hidden_groups_are_listed_once_when_deferred_groups_overflow_token(deployment):
    author, reader = await deployment.create_accounts("author reader")
    post_ids = [post.id for post in await asyncio.gather(*(author.create_post() for _ in range(50)))]
    await asyncio.gather(*(reader.like(post_id) for post_id in post_ids))
    await deployment.settle()
    expected = await list_group_summaries(deployment, author)
    first_id = get_first_id_at(get_now_ms() + 1000)
    # The groups' hidden ids are interleaved, so that all of them are deferred at the same time.
    for index, post_id in enumerate(post_ids):
        hidden_count = 1100 if index % 10 == 0 else 1
        await insert_undone_likes(
            deployment, author, post_id, range(1, hidden_count + 1), first_id + index, len(post_ids)
        )

    assert len(expected) == 50
    assert await list_group_summaries(deployment, author, page_size=7) == expected


async def test_call_count_is_bounded_and_expired_groups_are_deleted(deployment):
    a, *actors = await deployment.import_accounts(121)
    post = await a.create_post()
    await insert_undone_likes(
        deployment, a, post.id, range(1, 100_000 - len(actors) + 1), get_first_id_at(get_now_ms() - 1000)
    )
    inactive_account = await deployment.create_account("inactive")
    await insert_undone_likes(deployment, inactive_account, 1, [a.id], get_first_id_at(get_now_ms() - 91 * _DAY_MS))
    await deployment.settle()

    async with deployment.proxy_services("notification") as proxy:
        with proxy.record_requests() as consumer_requests:
            await asyncio.gather(
                a.create_post(), a.create_post(actors[0].at), actors[0].bookmark(post), actors[0].follow(actors[1])
            )
            await deployment.settle()
        await asyncio.gather(*(actor.like(post) for actor in actors))
        await deployment.settle()
        with proxy.record_requests() as read_requests:
            (group,) = await list_groups(deployment, a)

    assert consumer_requests == []
    assert (group.actor_count, group.capped) == (100, True)
    assert len(read_requests) == 4
    assert [len(request.lookups) for request in read_requests if isinstance(request, LoadCountersRequest)] == [110]
    # A process deletes the expired groups when it starts.
    for table in ("notification_notices", "notification_groups"):
        sql = f"SELECT 1 FROM {table} WHERE viewer_id = {inactive_account.id}"
        await wait_until(lambda sql=sql: deployment.record.query(sql), lambda rows: not rows)
