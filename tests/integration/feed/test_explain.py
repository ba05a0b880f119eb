"""ExplainFeed reports the delivery route of an included post, or the rule that excludes it."""

from feedmesh.v1.feed_pb2 import Exclusion
from feedmesh.v1.post_pb2 import TakeDownPostRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_FOLLOWERS, VISIBILITY_MUTUALS
from tests.harness.deployment import NONEXISTENT_ID


async def test_each_exclusion_reason_is_reported(deployment):
    a, b, blocker, suspended, private, muted, stranger = await deployment.create_accounts(
        "a b blocker suspended private muted stranger"
    )
    await a.follow(b, suspended, muted)
    posts = {
        "DELETED": await b.create_post(),
        "BLOCKED": await blocker.create_post(),
        "TAKEN_DOWN": await b.create_post(),
        "SUSPENDED": await suspended.create_post(),
        "PRIVATE_ACCOUNT": await private.create_post(),
        "AUDIENCE": await b.create_post(visibility=VISIBILITY_MUTUALS),
        "NOT_SHAREABLE": await stranger.create_post(a.at),
        "NOT_FOLLOWED": await stranger.create_post(),
        "MUTED": await muted.create_post(),
        "REPLY_TO_STRANGER": await b.create_reply(await stranger.create_post()),
    }
    await b.delete_post(posts["DELETED"])
    await blocker.block(a)
    await deployment.call(TakeDownPostRequest(post_id=posts["TAKEN_DOWN"].id, actor="moderator", reason="spam"))
    await suspended.suspend_account()
    await private.update_profile(private=True)
    await b.repost(posts["NOT_SHAREABLE"])
    await stranger.edit_post(posts["NOT_SHAREABLE"], visibility=VISIBILITY_FOLLOWERS)
    await a.mute(muted)
    await deployment.settle()

    answers = {
        f"EXCLUSION_{rule}": await a.explain_post(post) for rule, post in (posts | {"MISSING": NONEXISTENT_ID}).items()
    }

    assert [Exclusion.Name(answer.exclusion) for answer in answers.values()] == list(answers)
    assert all(answer.explanation and not answer.in_home for answer in answers.values())
    assert await a.get_home_ids() == []


async def test_each_delivery_route_is_reported(tiny_deployment):
    a, b, celebrity = await tiny_deployment.create_accounts("a b celebrity")
    await tiny_deployment.import_accounts(10, following=celebrity)
    await a.follow(b, celebrity)
    await celebrity.create_post()
    await tiny_deployment.settle()
    await a.get_home_ids()
    posts = [await author.create_post() for author in (a, b, celebrity)]
    await tiny_deployment.settle()
    await a.get_home_ids()

    assert [await a.get_delivery_route(post) for post in posts] == ["OWN", "PUSHED", "PULLED"]
    async with tiny_deployment.freeze_processes("nats"):
        assert await a.get_delivery_route(await b.create_post()) == "PENDING"
    await tiny_deployment.settle()
    await tiny_deployment.redis.flushall()
    assert await a.get_delivery_route(posts[1]) == "COLD"


async def test_a_reposted_post_is_explained_by_its_newest_remaining_entry(deployment):
    a, b, c, muted, d = await deployment.create_accounts("a b c muted d")
    await a.follow(b, c, muted)
    await a.mute(muted)
    post = await d.create_post()
    entry_ids = [await reposter.repost(post) for reposter in (b, c, muted)]
    await deployment.settle()

    answer = await a.explain_post(post)

    assert (answer.in_home, answer.entry_id, answer.reposted_by_id) == (True, entry_ids[1], c.id)
