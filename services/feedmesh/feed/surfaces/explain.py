"""ExplainFeed: why a post is or is not in a viewer's home feed, by the same rule that the feed applies."""

from itertools import batched

from feedmesh.core.validation import check_id
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.surfaces import Surface
from feedmesh.v1 import fanout_pb2 as fanout
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.post_pb2 import LoadRepostsRequest
from feedmesh.v1.relation_pb2 import LoadFolloweesRequest
from feedmesh.visibility.account_lookups import build_lookups

_MAX_ACCOUNTS_PER_CALL = 2000
_ROUTE_EXPLANATIONS = {
    fanout.ROUTE_PUSHED: "It was pushed to the viewer's inbox.",
    fanout.ROUTE_PULLED: "It is pulled from its author's recent entries.",
    fanout.ROUTE_COLD: "It is read from MySQL, as no cache covers it.",
    fanout.ROUTE_PENDING: "It has not been delivered yet, and will show once it has.",
    fanout.ROUTE_OWN: "The viewer made it.",
    fanout.ROUTE_TAG: "It has a hashtag that the viewer follows.",
}
_EXCLUSION_EXPLANATIONS = {
    pb.EXCLUSION_MISSING: "There is no such post.",
    pb.EXCLUSION_DELETED: "It or its author's account is deleted, or its time has run out.",
    pb.EXCLUSION_BLOCKED: "The viewer or the author has blocked the other.",
    pb.EXCLUSION_TAKEN_DOWN: "A moderator has taken it down.",
    pb.EXCLUSION_SUSPENDED: "Its author is suspended.",
    pb.EXCLUSION_PRIVATE_ACCOUNT: "Its author is private, and the viewer is not an accepted follower.",
    pb.EXCLUSION_AUDIENCE: "The viewer is outside its audience, or the audience of one of its ancestors.",
    pb.EXCLUSION_NOT_SHAREABLE: "It was reposted, but it or an ancestor is no longer public.",
    pb.EXCLUSION_NOT_FOLLOWED: "The viewer follows neither its author, its tags, nor anyone who reposted it.",
    pb.EXCLUSION_MUTED: "The viewer has muted its author, or whoever reposted it.",
    pb.EXCLUSION_REPLY_TO_STRANGER: (
        "It replies, directly or through its author's own replies, to an account that the viewer does not follow,"
        " or has muted."
    ),
    pb.EXCLUSION_REPOSTS_HIDDEN: "The viewer hides the reposts of whoever reposted it.",
    pb.EXCLUSION_KEYWORD: "One of the viewer's keyword filters matches it.",
}


class ExplainSurface(Surface):
    async def explain_feed(self, request: pb.ExplainFeedRequest) -> pb.ExplainFeedResponse:
        viewer_id, post_id = check_id(request.viewer_id, "viewer_id"), check_id(request.post_id, "post_id")
        entry_ids = [*await self._load_followee_reposts(viewer_id, post_id), post_id]
        viewer = await self._hydrator.load_viewer(viewer_id)
        context = await self._hydrator.load_visibility_context(viewer, entry_ids)
        post = context.posts[post_id]
        if post is None or post.repost_of_id:
            return _explain_exclusion(pb.EXCLUSION_MISSING)
        reasons = []
        for entry in filter(None, map(context.posts.get, entry_ids)):
            if (reason := context.get_home_exclusion(entry)) is None:
                return await self._explain_inclusion(context, entry, viewer.follows_version)
            reasons.append(reason)
        # The last reason is the post's own. If that is NOT_FOLLOWED, the newest repost's reason is more informative.
        return _explain_exclusion(reasons[0] if reasons[-1] == pb.EXCLUSION_NOT_FOLLOWED else reasons[-1])

    async def _load_followee_reposts(self, viewer_id: int, post_id: int) -> list[int]:
        """Returns the entry ids of the reposts of `post_id` by the viewer and the viewer's followees, newest first."""
        followee_ids = (await self._mesh.call(LoadFolloweesRequest(viewer_id=viewer_id))).followee_ids
        entry_ids: list[int] = []
        for user_ids in batched((viewer_id, *followee_ids), _MAX_ACCOUNTS_PER_CALL, strict=False):
            lookups = build_lookups(dict.fromkeys(user_ids, (post_id,)))
            entry_ids += (await self._mesh.call(LoadRepostsRequest(lookups=lookups))).entry_ids
        return sorted(entry_ids, reverse=True)

    async def _explain_inclusion(
        self, context: FeedContext, entry: CachedPost, follows_version: int
    ) -> pb.ExplainFeedResponse:
        request = fanout.FindRouteRequest(
            viewer_id=context.viewer_id, entry_id=entry.id, author_id=entry.author_id, follows_version=follows_version
        )
        is_followed = entry.author_id == context.viewer_id or context.relationships[entry.author_id].following
        route = (await self._mesh.call(request)).route if is_followed else fanout.ROUTE_TAG
        reposted_by_id = entry.author_id if entry.repost_of_id else 0
        repost_clause = f", as reposted by account {reposted_by_id}" if reposted_by_id else ""
        return pb.ExplainFeedResponse(
            in_home=True,
            entry_id=entry.id,
            reposted_by_id=reposted_by_id,
            route=route,
            explanation=f"The post is in the home feed{repost_clause}. {_ROUTE_EXPLANATIONS[route]}",
        )


def _explain_exclusion(reason: pb.Exclusion.ValueType) -> pb.ExplainFeedResponse:
    explanation = f"The post is not in the home feed. {_EXCLUSION_EXPLANATIONS[reason]}"
    return pb.ExplainFeedResponse(exclusion=reason, explanation=explanation)
