"""Every visibility, for every relationship, on every surface, with warm caches.

A surface is a function that returns which of the scenario's posts a viewer can read through it. Register one with
`@register_surface`.
"""

import asyncio
from dataclasses import dataclass, field

import pytest

from feedmesh.v1 import feed_pb2 as feed
from feedmesh.v1.resources_pb2 import Poll, Visibility
from tests.harness import discovery
from tests.harness.account import Account, build_mask, get_post_ids
from tests.harness.errors import get_outcome
from tests.harness.live import watch_home_feed
from tests.harness.waiting import wait_until

KINDS = ("PUBLIC", "FOLLOWERS", "MUTUALS", "LISTED", "DIRECT")
ALL = " ".join(KINDS)

# The visibilities that each viewer may see, for a public author and for a private one.
VISIBLE_POSTS_BY_ROLE = {
    "author": (ALL, ALL),
    "anonymous": ("PUBLIC", ""),
    "stranger": ("PUBLIC", ""),
    "requester": ("PUBLIC", ""),
    "followed_by_author": ("PUBLIC", ""),
    "former_follower": ("PUBLIC", ""),
    "follower": ("PUBLIC FOLLOWERS", "PUBLIC FOLLOWERS"),
    "muting_follower": ("PUBLIC FOLLOWERS", "PUBLIC FOLLOWERS"),
    "mutual": ("PUBLIC FOLLOWERS MUTUALS", "PUBLIC FOLLOWERS MUTUALS"),
    "listed": ("PUBLIC LISTED", ""),
    "on_another_list": ("PUBLIC", ""),
    "listed_follower": ("PUBLIC FOLLOWERS LISTED", "PUBLIC FOLLOWERS LISTED"),
    "mentioned": (ALL, ALL),
    "mentioned_follower": (ALL, ALL),
    "replied_to": (ALL, ALL),
    "blocked_though_mentioned": ("", ""),
    "blocking_though_mentioned": ("", ""),
}
AT_HOME = {"author", "follower", "mutual", "listed_follower", "mentioned_follower"}
AUTHENTICATED_ROLES = set(VISIBLE_POSTS_BY_ROLE) - {"anonymous"}
UNMUTED_ROLES = set(VISIBLE_POSTS_BY_ROLE) - {"muting_follower"}


@dataclass
class VisibilityScenario:
    """One post of each visibility. Each is a reply to `parent`, and has a poll, an edit and a reply."""

    deployment: object
    private: bool
    viewers: dict
    author: Account
    parent: int
    posts: dict = field(default_factory=dict)
    answers: dict = field(default_factory=dict)
    refresh_tokens: dict = field(default_factory=dict)
    tag: str = field(default_factory=discovery.generate_word)

    def get_expected_kinds(self, role):
        return set(VISIBLE_POSTS_BY_ROLE[role][self.private].split())

    def get_expected_answers(self, role):
        """The kinds whose reply `role` may see. A block with the author of an open parent hides no reply."""
        return self.get_expected_kinds(role) | self.get_expected_kinds("anonymous")

    def select_kinds(self, ids):
        ids = set(ids)
        return {kind for kind, post in self.posts.items() if post in ids}

    async def find_accepted_kinds(self, action):
        """Returns the kinds of post for which `action` does not fail with POST_NOT_FOUND."""
        results = await asyncio.gather(*(get_outcome(action(post)) for post in self.posts.values()))
        assert set(results) <= {"OK", "POST_NOT_FOUND", "ACCOUNT_PRIVATE"}
        return {kind for kind, result in zip(self.posts, results, strict=True) if result != "POST_NOT_FOUND"}


async def build_scenario(deployment, private):
    accounts = await deployment.create_accounts(" ".join(role[:15] for role in sorted(AUTHENTICATED_ROLES)))
    viewers = dict(zip(sorted(AUTHENTICATED_ROLES), accounts, strict=True), anonymous=deployment.anonymous)
    author = viewers["author"]
    for role in (AT_HOME - {"author"}) | {"muting_follower", "former_follower"}:
        await viewers[role].follow(author, viewers["replied_to"])
    await author.follow(viewers["mutual"], viewers["followed_by_author"])
    await author.update_profile(private=True)
    await viewers["requester"].follow(author)
    if not private:
        await author.reject_follow_request(viewers["requester"])
        await author.update_profile(private=False)
    list_id = await author.create_list(viewers["listed"], viewers["listed_follower"])
    await author.create_list(viewers["on_another_list"], name="others")

    scenario = VisibilityScenario(deployment, private, viewers, author, (await viewers["replied_to"].create_post()).id)
    for role in AUTHENTICATED_ROLES:
        scenario.refresh_tokens[viewers[role]] = (await viewers[role].get_home_page()).refresh_token
    text = " ".join(viewer.at for role, viewer in viewers.items() if "mentioned" in role) + f" #{scenario.tag}"
    for kind in KINDS:
        post = await author.create_reply(
            scenario.parent,
            text,
            visibility=Visibility.Value(f"VISIBILITY_{kind}"),
            list_id=list_id if kind == "LISTED" else 0,
            poll=Poll(options=["yes", "no"]),
        )
        await author.edit_post(post, f"{text} again")
        await author.pin_post(post)
        scenario.posts[kind] = post.id
        # Neither the mention nor the requested visibility may widen the reply beyond its parent.
        answer = await viewers["replied_to"].create_reply(post, viewers["stranger"].at, visibility="VISIBILITY_PUBLIC")
        scenario.answers[kind] = answer.id
        for role in AUTHENTICATED_ROLES:
            await get_outcome(viewers[role].like(post))
            await get_outcome(viewers[role].bookmark(post))
    await deployment.settle()

    # These viewers lose access only after they have read and reacted to the posts.
    await asyncio.gather(*(viewer.get_user_feed_ids(author) for viewer in viewers.values()))
    await viewers["former_follower"].unfollow(author)
    await viewers["muting_follower"].mute(author)
    await author.block(viewers["blocked_though_mentioned"])
    await viewers["blocking_though_mentioned"].block(author)
    return scenario


@pytest.fixture(scope="module", params=[False, True], ids=["open_account", "private_account"])
async def scenario(request, deployment):
    return await build_scenario(deployment, private=request.param)


SURFACES = []


def register_surface(roles=VISIBLE_POSTS_BY_ROLE, only=VISIBLE_POSTS_BY_ROLE, public=False):
    """Registers a surface that `roles` can call. With `only`, just those roles have the posts on it.

    A `public` surface returns only posts that an anonymous reader may also see.
    """

    def register_function(read_surface):
        SURFACES.append(pytest.param(read_surface, list(roles), set(only), public, id=read_surface.__name__))
        return read_surface

    return register_function


@register_surface(AUTHENTICATED_ROLES, only=AT_HOME)
async def read_home(scenario, viewer):
    return scenario.select_kinds(await viewer.get_home_ids())


@register_surface(AUTHENTICATED_ROLES, only=AT_HOME)
async def read_home_with_mask(scenario, viewer):
    return scenario.select_kinds(
        item.entry_id for item in await viewer.get_home_items(read_mask=build_mask("entry_id"))
    )


@register_surface(AUTHENTICATED_ROLES, only=AT_HOME)
async def read_refresh(scenario, viewer):
    return scenario.select_kinds((await viewer.get_refreshed_ids(scenario.refresh_tokens[viewer]))[0])


@register_surface(AUTHENTICATED_ROLES, only=AT_HOME)
async def read_home_stream(scenario, viewer):
    # The backlog is sent newest first in one message, so a newer post marks its end.
    last = await viewer.create_post()
    async with watch_home_feed(scenario.deployment, viewer, resume_token=scenario.refresh_tokens[viewer]) as reader:
        await reader.read_until(lambda: last.id in reader.items)
        read_surface = scenario.select_kinds(reader.added)
    await viewer.delete_post(last)
    return read_surface


@register_surface(AUTHENTICATED_ROLES, only=AT_HOME)
async def read_explanation(scenario, viewer):
    return {kind for kind, post in scenario.posts.items() if (await viewer.explain_post(post)).in_home}


@register_surface()
async def read_user_feed(scenario, viewer):
    return scenario.select_kinds(await viewer.get_user_feed_ids(scenario.author))


@register_surface(AUTHENTICATED_ROLES - AT_HOME, only={"former_follower", "replied_to"}, public=True)
async def read_home_by_followed_tag(scenario, viewer):
    await viewer.follow_tag(scenario.tag)
    read_surface = scenario.select_kinds(await viewer.get_home_ids())
    await viewer.follow_tag(scenario.tag, following=False)
    return read_surface


@register_surface(AUTHENTICATED_ROLES - {"author"}, only=UNMUTED_ROLES)
async def read_list_feed(scenario, viewer):
    list_id = await viewer.create_list(*{scenario.author, scenario.viewers["replied_to"]} - {viewer})
    return scenario.select_kinds(await viewer.get_list_feed(list_id))


@register_surface(AUTHENTICATED_ROLES - {"author"}, only={"mentioned", "mentioned_follower", "replied_to"})
async def read_mentions(scenario, viewer):
    return scenario.select_kinds(await viewer.get_mentions_feed())


@register_surface()
async def read_pins(scenario, viewer):
    return scenario.select_kinds(await viewer.get_pinned_ids(scenario.author))


@register_surface()
async def read_by_id(scenario, viewer):
    return await scenario.find_accepted_kinds(viewer.get_item)


@register_surface()
async def read_by_id_with_mask(scenario, viewer):
    return await scenario.find_accepted_kinds(
        lambda post: viewer.get_item(post, read_mask=build_mask("counters.likes"))
    )


@register_surface()
async def read_batch(scenario, viewer):
    return scenario.select_kinds(get_post_ids(await viewer.batch_get_items(*scenario.posts.values())))


async def get_threads(viewer, post_ids_by_kind):
    """Returns GetThread's responses by kind, without those that are POST_NOT_FOUND."""
    threads = {}

    async def get_thread(kind, post_id):
        threads[kind] = await viewer.get_thread(post_id)

    results = await asyncio.gather(*(get_outcome(get_thread(*pair)) for pair in post_ids_by_kind.items()))
    assert set(results) <= {"OK", "POST_NOT_FOUND"}
    return threads


@register_surface()
async def read_thread(scenario, viewer):
    return scenario.select_kinds(
        response.item.post.id for response in (await get_threads(viewer, scenario.posts)).values()
    )


@register_surface()
async def read_thread_replies(scenario, viewer):
    request = feed.GetThreadRequest(viewer_id=viewer.id, post_id=scenario.parent)
    return scenario.select_kinds(get_post_ids(await scenario.deployment.fetch_all(request, "replies")))


@register_surface()
async def read_thread_ancestors(scenario, viewer):
    threads = (await get_threads(viewer, scenario.answers)).values()
    return scenario.select_kinds(item.post.id for thread in threads for item in thread.ancestors)


@register_surface()
async def read_revisions(scenario, viewer):
    return await scenario.find_accepted_kinds(viewer.list_revisions)


@register_surface()
async def read_likers(scenario, viewer):
    return await scenario.find_accepted_kinds(viewer.list_likers)


@register_surface()
async def read_reposters(scenario, viewer):
    return await scenario.find_accepted_kinds(viewer.list_reposters)


@register_surface(AUTHENTICATED_ROLES)
async def read_liked_posts(scenario, viewer):
    return scenario.select_kinds(await viewer.list_liked_ids())


@register_surface(AUTHENTICATED_ROLES)
async def read_bookmarks(scenario, viewer):
    return scenario.select_kinds(await viewer.list_bookmark_ids())


@register_surface(AUTHENTICATED_ROLES)
async def try_like(scenario, viewer):
    return await scenario.find_accepted_kinds(viewer.like)


@register_surface(AUTHENTICATED_ROLES)
async def try_bookmark(scenario, viewer):
    return await scenario.find_accepted_kinds(viewer.bookmark)


@register_surface(AUTHENTICATED_ROLES)
async def try_vote(scenario, viewer):
    return await scenario.find_accepted_kinds(lambda post: viewer.set_vote(post, 0))


@register_surface(AUTHENTICATED_ROLES)
async def try_reply(scenario, viewer):
    return await scenario.find_accepted_kinds(viewer.create_reply)


@register_surface(only=UNMUTED_ROLES, public=True)
async def read_search(scenario, viewer):
    return scenario.select_kinds(await discovery.search_posts(scenario.deployment, scenario.tag, viewer))


@register_surface(only=UNMUTED_ROLES, public=True)
async def read_search_total(scenario, viewer):
    request = feed.SearchPostsRequest(viewer_id=viewer.id, query=scenario.tag, count_total=True)
    return set(KINDS[: (await scenario.deployment.call(request)).total.count])


@register_surface(only=UNMUTED_ROLES, public=True)
async def read_tag_feed(scenario, viewer):
    return scenario.select_kinds(await discovery.get_tag_feed(scenario.deployment, scenario.tag, viewer))


@register_surface(only=UNMUTED_ROLES, public=True)
async def read_trending_posts(scenario, viewer):
    return scenario.select_kinds(await discovery.list_trending_post_ids(scenario.deployment, viewer, page_size=100))


@register_surface(only=UNMUTED_ROLES, public=True)
async def read_trending_tags(scenario, viewer):
    return (
        {"PUBLIC"}
        if scenario.tag in await discovery.list_trending_tags(scenario.deployment, viewer, page_size=100)
        else set()
    )


@register_surface(AUTHENTICATED_ROLES, only=AT_HOME)
async def read_for_you_timeline(scenario, viewer):
    items = await discovery.list_for_you_items(scenario.deployment, viewer, page_size=100)
    return scenario.select_kinds(item.post.id for item in items if item.origin == feed.ORIGIN_TIMELINE)


@register_surface(AUTHENTICATED_ROLES, only=UNMUTED_ROLES - AT_HOME, public=True)
async def read_for_you_candidates(scenario, viewer):
    # The feed service caches trends briefly, so poll until the post is returned to an unrelated account.
    await wait_until(
        lambda: discovery.get_for_you_page(scenario.deployment, scenario.viewers["stranger"], page_size=100),
        lambda page: scenario.private or scenario.select_kinds(get_post_ids(page.items)),
    )
    page = await discovery.get_for_you_page(scenario.deployment, viewer, page_size=100)
    return scenario.select_kinds(item.post.id for item in page.items if item.origin != feed.ORIGIN_TIMELINE)


@pytest.mark.parametrize(("read_surface", "roles", "only", "public"), SURFACES)
async def test_surface_returns_exactly_the_posts_that_the_rules_allow(scenario, read_surface, roles, only, public):
    offered = scenario.get_expected_kinds("anonymous" if public else "author")
    expected = {role: scenario.get_expected_kinds(role) & offered if role in only else set() for role in roles}

    # The calls are concurrent, so that viewers with different permissions share one pipeline batch.
    results = await asyncio.gather(*(read_surface(scenario, scenario.viewers[role]) for role in roles))

    assert dict(zip(roles, results, strict=True)) == expected


async def test_a_reply_is_visible_to_the_audience_of_its_parent_and_no_others(scenario):
    async def check_role(role, viewer):
        expected = {scenario.answers[kind] for kind in scenario.get_expected_answers(role)}
        threads = (await get_threads(viewer, scenario.posts)).values()
        surfaces = {
            "batch": get_post_ids(await viewer.batch_get_items(*scenario.answers.values())),
            "user_feed": await viewer.get_user_feed_ids(scenario.viewers["replied_to"]),
            "thread": [response.item.post.id for response in (await get_threads(viewer, scenario.answers)).values()],
            "thread_replies": [item.post.id for response in threads for item in response.replies],
        }
        if role == "stranger":
            surfaces["mentions"] = await viewer.get_mentions_feed()
        actual = {name: set(ids) & set(scenario.answers.values()) for name, ids in surfaces.items()}
        assert actual == dict.fromkeys(surfaces, expected), role

    await asyncio.gather(*(check_role(role, viewer) for role, viewer in scenario.viewers.items()))


async def test_a_hidden_post_is_a_placeholder_only_if_it_has_a_visible_reply(scenario):
    async def check_role(role, viewer):
        request = feed.GetThreadRequest(viewer_id=viewer.id, post_id=scenario.parent)
        replies = await scenario.deployment.fetch_all(request, "replies")
        items = [response.item for response in (await get_threads(viewer, scenario.posts)).values()]
        expected = [
            feed.FeedItem(entry_id=scenario.posts[kind], unavailable=True)
            for kind in scenario.get_expected_answers(role) - scenario.get_expected_kinds(role)
        ]
        assert [item for item in replies if item.unavailable] == expected, role
        assert [item for item in items if item.unavailable] == expected, role
        assert {item.muted for item in replies + items} <= {role not in UNMUTED_ROLES}, role

    await asyncio.gather(*(check_role(role, viewer) for role, viewer in scenario.viewers.items()))
