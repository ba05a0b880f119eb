"""Every replica of the feed service returns the same results."""

import pytest

from tests.harness.account import get_post_ids


@pytest.fixture(scope="module")
async def other(deployment):
    async with deployment.run_replica("feed") as other:
        yield other


async def test_a_scroll_may_move_between_replicas(deployment, other):
    a = await deployment.create_account()
    posts = await a.create_posts(4)

    page = await a.get_home_page(page_size=2)

    assert (
        get_post_ids(page.items) + await a.with_deployment(other).get_home_ids(page_token=page.next_page_token) == posts
    )


async def test_revocation_is_immediate_on_every_replica(deployment, other):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await a.follow(b, c)
    posts = [await author.create_post() for author in (b, c, d)]
    readers = [a, a.with_deployment(other)]

    async with deployment.freeze_processes("nats"):
        for take_away in (b.delete_post(posts[0]), c.block(a), d.update_profile(private=True)):
            assert [len(await reader.batch_get_items(*posts)) for reader in readers] == [len(posts)] * 2
            await take_away
            deleted_post = posts.pop(0)
            assert [await reader.can_see(deleted_post) for reader in readers] == [False, False]
