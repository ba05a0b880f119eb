"""Helpers that test a running stack through its public API.

async def test_follower_receives_post(deployment):
    follower, author = await deployment.create_accounts("follower author")
    await follower.follow(author)
    post = await author.create_post("hello")
    await deployment.settle()
    assert await follower.get_home_ids() == [post.id]
"""
