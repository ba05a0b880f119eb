import asyncio

from feedmesh.v1 import feed_pb2 as pb


async def test_suggestions_have_a_reason_and_exclude_accounts_with_a_relationship(deployment):
    a, mutual, followee, two_paths, one_path, *related = await deployment.create_accounts(
        "a friend idol both one followed asked muted blocked blocker"
    )
    followed, requested, muted, blocked, blocker = related
    await a.follow(mutual, followee, followed)
    await mutual.follow(a, two_paths, *related)
    await followee.follow(two_paths, one_path)
    await requested.update_profile(private=True)
    await a.follow(requested)
    await a.mute(muted)
    await a.block(blocked)
    await blocker.block(a)

    async def list_suggestions():
        result = await deployment.fetch_all(pb.ListSuggestionsRequest(viewer_id=a.id, page_size=1), "suggestions")
        return [
            (
                suggestion.person.profile.user_id,
                suggestion.reason,
                [via.user_id for via in suggestion.via],
                suggestion.paths,
            )
            for suggestion in result
        ]

    assert await list_suggestions() == [
        (two_paths.id, pb.SUGGESTION_REASON_FRIEND_OF_FRIENDS, [mutual.id, followee.id], 2),
        (one_path.id, pb.SUGGESTION_REASON_FOLLOWED_BY_FOLLOWEES, [followee.id], 1),
    ]
    await a.follow(two_paths)
    await followee.unfollow(one_path)
    assert await list_suggestions() == []


async def test_path_through_a_hidden_account_is_excluded_and_other_paths_remain(deployment):
    a, target, *intermediaries = await deployment.create_accounts("a target b c d e f")
    await a.follow(*intermediaries)
    await asyncio.gather(*(account.follow(target) for account in intermediaries))

    async def list_suggestions():
        (result,) = await deployment.fetch_all(pb.ListSuggestionsRequest(viewer_id=a.id), "suggestions")
        return [via.user_id for via in result.via], result.paths

    via_ids, paths = await list_suggestions()
    assert (len(via_ids), paths) == (3, 5)
    suspended, last = (account for account in intermediaries if account.id not in via_ids)
    await suspended.suspend_account()
    assert await list_suggestions() == (via_ids, 4)
    await asyncio.gather(*(a.mute(account) for account in intermediaries if account.id in via_ids))
    assert await list_suggestions() == ([last.id], 1)
