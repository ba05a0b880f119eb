"""A home stream follows changes to the audience of a LISTED post."""

from tests.harness.live import watch_home_feed


async def test_a_stream_removes_a_listed_post_when_the_viewer_leaves_the_list(deployment):
    viewer, author = await deployment.create_accounts("viewer author")
    await viewer.follow(author)
    list_id = await author.create_list(viewer)
    post = await author.create_post(visibility="VISIBILITY_LISTED", list_id=list_id)
    await deployment.settle()

    async with watch_home_feed(deployment, viewer) as reader:
        await reader.expect_posts(post)
        await author.set_member(list_id, viewer, member=False)
        await reader.expect_posts()
