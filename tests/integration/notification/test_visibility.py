"""Every notification kind and post visibility, for every relationship between the viewer and the actor."""

import asyncio

import pytest

from tests.harness.notifications import get_kind_name, get_unread_count, list_groups

VISIBILITIES = ("PUBLIC", "FOLLOWERS", "MUTUALS", "LISTED", "DIRECT")

# By role, for a public and a private actor: the visibilities of the visible quotes, and whether likes and reposts are
# visible.
# A mention in a reply is notified only if the viewer may see the parent, so it follows the same list as quotes.
# Other replies, mentions and follows are visible unless there is a mute or a block.
VISIBLE_BY_ROLE = {
    "stranger": (("PUBLIC", True), ("", False)),
    "former_follower": (("PUBLIC", True), ("", False)),
    "listed": (("PUBLIC LISTED", True), ("", False)),
    "follower": (("PUBLIC FOLLOWERS", True), ("PUBLIC FOLLOWERS", True)),
    "mutual": (("PUBLIC FOLLOWERS MUTUALS", True), ("PUBLIC FOLLOWERS MUTUALS", True)),
    "muted_by_actor": (("PUBLIC", True), ("", False)),
}
MUTED_OR_BLOCKED_ROLES = ("muting", "blocking", "blocked")


async def perform_all_actions(actor, viewer, list_id):
    """Notifies `viewer` with every kind of action. Returns the visibility names of the created posts, by post id."""
    post, visibility_names = await viewer.create_post(), {}
    await asyncio.gather(actor.like(post), actor.repost(post), actor.follow(viewer))
    for name in VISIBILITIES:
        audience = {"visibility": f"VISIBILITY_{name}", "list_id": list_id if name == "LISTED" else 0}
        posts = await asyncio.gather(
            actor.create_reply(post, **audience),
            actor.create_quote(post, **audience),
            actor.create_post(viewer.at, **audience),
        )
        visibility_names |= {created_post.id: name for created_post in posts}
        visibility_names[(await actor.create_reply(posts[1], viewer.at)).id] = f"reply to {name}"
    return visibility_names


def get_expected_notifications(role, private):
    if role in MUTED_OR_BLOCKED_ROLES:
        return set()
    quotes, has_visible_reactions = VISIBLE_BY_ROLE[role][private]
    return {
        *((kind, name) for kind in ("REPLY", "MENTION") for name in VISIBILITIES),
        *(("QUOTE", name) for name in quotes.split()),
        *(("MENTION", f"reply to {name}") for name in quotes.split()),
        *((kind, "") for kind in ("LIKE", "REPOST") if has_visible_reactions),
        *([("FOLLOW", "")] if role != "follower" else []),
    }


@pytest.mark.parametrize("private", [False, True], ids=["public_actor", "private_actor"])
async def test_listed_notifications_match_visibility_rules(deployment, private):
    roles = [*VISIBLE_BY_ROLE, *MUTED_OR_BLOCKED_ROLES]
    actor, *accounts = await deployment.create_accounts(" ".join(["actor", *roles]))
    viewers = dict(zip(roles, accounts, strict=True))
    list_id = await actor.create_list(viewers["listed"])
    await asyncio.gather(
        *(viewers[role].follow(actor) for role in ("former_follower", "follower", "mutual", *MUTED_OR_BLOCKED_ROLES))
    )
    visibility_names = await asyncio.gather(*(perform_all_actions(actor, viewer, list_id) for viewer in accounts))
    await deployment.settle()

    await asyncio.gather(
        actor.update_profile(private=private),
        viewers["former_follower"].unfollow(actor),
        actor.unfollow(viewers["follower"]),
        actor.mute(viewers["muted_by_actor"]),
        viewers["muting"].mute(actor),
        viewers["blocking"].block(actor),
        actor.block(viewers["blocked"]),
    )

    for role, viewer, names in zip(roles, accounts, visibility_names, strict=True):
        actual = [
            (get_kind_name(group), names.get(group.post_id, ""))
            for group in await list_groups(deployment, viewer, page_size=7)
        ]
        assert sorted(actual) == sorted(get_expected_notifications(role, private)), role
        assert await get_unread_count(deployment, viewer) == len(actual), role
