"""A call sequence that covers every public RPC, and in which every write changes state."""

import secrets
from datetime import UTC, datetime, timedelta

TOP_ACCOUNT_ID = 1


def generate_rpc_sequence(user_id, other_id, popular_post_id, word):
    """Yields (RPC name, request fields), and receives each response as a dict through `send`.

    `user_id` and `other_id` are ordinary accounts; TOP_ACCOUNT_ID has the highest follower count.
    """
    future_time, name = (datetime.now(UTC) + timedelta(days=1)).isoformat(), secrets.token_hex(8)
    user, viewer, pair = {"user_id": user_id}, {"viewer_id": user_id}, {"user_id": user_id, "target_id": other_id}
    moderation = {"actor": "moderator", "reason": "spam"}

    new_user_id = int((yield "CreateProfile", {"username": name, "private": True})["profile"]["user_id"])
    yield "UpdateProfile", {"profile": {"user_id": new_user_id, "bio": name}, "update_mask": "bio"}
    yield "BatchGetProfiles", {"user_ids": list(range(1, 21))}
    yield "UpsertProfiles", {"profiles": [{"profile": {"user_id": 10**9 + new_user_id % 10**9}, "source_version": 1}]}
    for response_rpc in ("RejectFollow", "AcceptFollow"):
        yield "Follow", {"user_id": user_id, "target_id": new_user_id}
        yield "ListFollowRequests", {"user_id": new_user_id}
        yield response_rpc, {"user_id": new_user_id, "target_id": user_id}
    yield "RemoveFollower", {"user_id": new_user_id, "target_id": user_id}
    for create_rpc, list_rpc, delete_rpc in (
        ("Follow", "ListFollowing", "Unfollow"),
        ("Block", "ListBlocked", "Unblock"),
    ):
        yield create_rpc, {"user_id": new_user_id, "target_id": TOP_ACCOUNT_ID}
        yield list_rpc, user
        yield delete_rpc, {"user_id": new_user_id, "target_id": TOP_ACCOUNT_ID}
    yield from _yield_calls(("Mute", pair), ("ListMuted", user), ("Unmute", pair))
    yield "ListFollowers", {"user_id": TOP_ACCOUNT_ID}
    yield "BatchGetRelationships", user | {"target_ids": list(range(1, 21))}
    list_ref = {"list_id": (yield "CreateList", user | {"name": name})["list"]["id"]}
    yield "SetListMember", user | list_ref | {"target_id": TOP_ACCOUNT_ID, "member": True}
    yield from _yield_calls(
        ("ListLists", user), ("ListListMembers", user | list_ref), ("GetListFeed", viewer | list_ref)
    )
    yield "SetListMember", user | list_ref | {"target_id": TOP_ACCOUNT_ID}
    yield "DeleteList", user | list_ref

    token = (yield "GetHomeFeed", viewer)["refresh_token"]
    post_fields = {"author_id": user_id, "text": f"{word} #{word} @user{other_id}", "poll": {"options": ["yes", "no"]}}
    post = {"post_id": (yield "CreatePost", post_fields | {"request_id": name})["post"]["id"]}
    own_post, popular_post = post | {"author_id": user_id}, {"post_id": popular_post_id}
    yield "RefreshHomeFeed", viewer | {"refresh_token": token}
    yield "EditPost", own_post | {"text": f"{word} again"}
    yield "SchedulePostDeletion", own_post | {"expires_at": future_time}
    yield "SetVote", post | {"user_id": other_id, "options": [1]}
    yield "RecordViews", {"views": [viewer | popular_post]}
    for rpc, fields, state, reads in (
        ("SetPin", own_post, "pinned", [("ListPinnedPosts", {"viewer_id": other_id, "user_id": user_id})]),
        (
            "SetLike",
            popular_post | {"user_id": new_user_id},
            "liked",
            [("ListLikedPosts", viewer), ("ListLikers", viewer | popular_post)],
        ),
        ("SetBookmark", user | popular_post, "bookmarked", [("ListBookmarks", viewer)]),
        ("SetTagFollow", user | {"tag": word}, "following", [("ListFollowedTags", user)]),
        ("SetRepostsHidden", pair, "hidden", [("ListRepostsHidden", user)]),
    ):
        yield from _yield_calls((rpc, fields | {state: True}), *reads, (rpc, fields))
    keyword = user | {"keyword": word}
    yield from _yield_calls(
        ("SetKeywordFilter", keyword), ("ListKeywordFilters", user), ("DeleteKeywordFilter", keyword)
    )
    yield from _yield_calls(
        ("Repost", user | popular_post), ("ListReposters", viewer | popular_post), ("Unrepost", user | popular_post)
    )

    for rpc in ("GetUnreadCount", "MarkRead", "OpenSession", "GetForYouFeed", "ListSuggestions", "GetMentionsFeed"):
        yield rpc, viewer
    yield from _yield_calls(
        ("ListTrendingPosts", viewer), ("ListTrendingTags", viewer), ("GetTagFeed", viewer | {"tag": word})
    )
    for rpc in ("GetUserFeed", "GetProfileView", "ListFollowerProfiles", "ListFollowingProfiles"):
        yield rpc, viewer | {"user_id": TOP_ACCOUNT_ID}
    for rpc in ("GetPost", "GetThread", "ExplainFeed"):
        yield rpc, viewer | popular_post
    yield from _yield_calls(
        ("ListPostRevisions", viewer | post), ("BatchGetPosts", viewer | {"post_ids": [popular_post_id]})
    )
    yield from _yield_calls(
        ("SearchPosts", viewer | {"query": word}), ("SearchPeople", viewer | {"query": f"user{other_id}"})
    )
    for rpc in ("ListNotifications", "GetUnreadNotificationCount"):
        yield rpc, {"viewer_id": TOP_ACCOUNT_ID}
    yield from _yield_calls(("WatchHomeFeed", viewer), ("WatchNotifications", viewer))
    yield "MarkNotificationsRead", viewer | {"notification_id": post["post_id"]}

    yield from _yield_calls(
        ("TakeDownPost", post | moderation), ("ListPostModeration", post), ("RestorePost", post | moderation)
    )
    account = {"user_id": new_user_id}
    yield "SuspendAccount", account | moderation
    yield from _yield_calls(("ListAccountModeration", account), ("ReinstateAccount", account | moderation))
    yield "SetPromotion", {"promotion": post | {"ends_at": future_time}}
    yield from _yield_calls(("ListPromotions", {}), ("DeletePromotion", post), ("GetStrategy", {}), ("SetStrategy", {}))
    yield from _yield_calls(("DeletePost", own_post), ("DeleteAccount", account))


def _yield_calls(*steps):
    """Yields `steps` from a generator, because a tuple iterator does not support `send`."""
    for step in steps:  # noqa: UP028
        yield step
