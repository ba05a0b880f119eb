"""The route table. An RPC that is not listed cannot be called over HTTP."""

from feedmesh.gateway.route import Route
from feedmesh.reactions.kinds import BOOLEAN_KINDS, ReactionKind
from feedmesh.v1 import counter_pb2 as counter
from feedmesh.v1 import feed_controls_pb2 as feed_controls
from feedmesh.v1 import feed_live_pb2 as live
from feedmesh.v1 import feed_pb2 as feed
from feedmesh.v1 import notification_pb2 as notification
from feedmesh.v1 import post_controls_pb2 as post_controls
from feedmesh.v1 import post_pb2 as post
from feedmesh.v1 import profile_deletion_pb2 as deletion
from feedmesh.v1 import profile_pb2 as profile
from feedmesh.v1 import relation_controls_pb2 as controls
from feedmesh.v1 import relation_pb2 as relation

# Only trusted callers may set these fields, so no route accepts them: external_id, type, channel and attributes, which
# the application controls; card and mentions, which could spoof a link or a username; and username, which the
# application assigns.
_EDITABLE_POST_FIELDS = "text visibility list_id reply_policy quote_policy title language location media"
_NEW_POST_FIELDS = f"{_EDITABLE_POST_FIELDS} reply_to_id quote_of_id poll expires_at request_id"
_SEARCH_FILTER_FIELDS = (
    "filter.has_media filter.has_links filter.author_id filter.mentioned_id filter.channel filter.since filter.until"
    " filter.near.latitude filter.near.longitude filter.near.radius_meters"
)
_FEED_PAGE_FIELDS = "items degraded"


def _build_reaction_routes(kind: ReactionKind) -> tuple[Route, Route]:
    """PUT sets a boolean reaction and DELETE clears it, as in /posts/{post_id}/like."""
    path = "/posts/{post_id}/" + kind.name.replace("_", "-")
    return (
        Route(f"PUT {path}", kind.request_type, fixed_values={kind.state_field: True}),
        Route(f"DELETE {path}", kind.request_type),
    )


ROUTES = (
    Route("GET /feed/home", feed.GetHomeFeedRequest, returns="items degraded refresh_token"),
    Route("GET /feed/home/new", feed.RefreshHomeFeedRequest, "refresh_token", returns="items degraded refresh_token"),
    Route(
        "GET /feed/home/stream",
        live.WatchHomeFeedRequest,
        "window",
        returns="items updated removed_entry_ids resume_token degraded",
    ),
    Route("GET /feed/home/unread", feed.GetUnreadCountRequest, returns="count capped"),
    Route("PUT /feed/home/read", feed.MarkReadRequest, "entry_id"),
    Route("POST /feed/session", feed.OpenSessionRequest),
    Route("GET /feed/for-you", feed.GetForYouFeedRequest, returns=_FEED_PAGE_FIELDS),
    # Notifications
    Route("GET /notifications", notification.ListNotificationsRequest, returns="groups"),
    Route(
        "GET /notifications/stream",
        notification.WatchNotificationsRequest,
        "window",
        returns="groups removed unread_count unread_capped resume_token",
    ),
    Route("GET /notifications/unread", notification.GetUnreadNotificationCountRequest, returns="count capped"),
    Route("PUT /notifications/read", notification.MarkNotificationsReadRequest, "notification_id"),
    # Search and discovery
    Route(
        "GET /search/posts",
        feed.SearchPostsRequest,
        f"query order count_total {_SEARCH_FILTER_FIELDS}",
        allows_anonymous=True,
        returns="items degraded total",
    ),
    Route("GET /search/people", feed.SearchPeopleRequest, "query", allows_anonymous=True, returns="people"),
    Route("GET /tags/{tag}/posts", feed.GetTagFeedRequest, allows_anonymous=True, returns=_FEED_PAGE_FIELDS),
    Route("GET /trends/posts", feed.ListTrendingPostsRequest, allows_anonymous=True, returns=_FEED_PAGE_FIELDS),
    Route("GET /trends/tags", feed.ListTrendingTagsRequest, allows_anonymous=True, returns="tags"),
    Route("GET /me/suggestions", feed.ListSuggestionsRequest, returns="suggestions"),
    # Posts
    Route(
        "GET /posts",
        feed.BatchGetPostsRequest,
        "post_ids",
        allows_anonymous=True,
        returns=f"{_FEED_PAGE_FIELDS} remaining_post_ids",
    ),
    Route("POST /posts", post.CreatePostRequest, _NEW_POST_FIELDS, returns="post"),
    Route("GET /posts/{post_id}", feed.GetPostRequest, allows_anonymous=True, returns="item degraded"),
    Route(
        "PATCH /posts/{post_id}",
        post.EditPostRequest,
        f"{_EDITABLE_POST_FIELDS} clear",
        returns="post",
        clearable="location media",
    ),
    Route("DELETE /posts/{post_id}", post.DeletePostRequest),
    Route("PUT /posts/{post_id}/expiry", post.SchedulePostDeletionRequest, "expires_at", returns="post"),
    Route(
        "GET /posts/{post_id}/thread",
        feed.GetThreadRequest,
        allows_anonymous=True,
        returns="ancestors item replies degraded",
    ),
    Route("GET /posts/{post_id}/revisions", feed.ListPostRevisionsRequest, allows_anonymous=True, returns="revisions"),
    Route(
        "GET /posts/{post_id}/likes", feed.ListLikersRequest, allows_anonymous=True, counts_total=True, returns="people"
    ),
    Route(
        "GET /posts/{post_id}/reposts",
        feed.ListRepostersRequest,
        allows_anonymous=True,
        counts_total=True,
        returns="people",
    ),
    # Reactions
    *(route for kind in BOOLEAN_KINDS for route in _build_reaction_routes(kind)),
    Route("PUT /posts/{post_id}/repost", post.RepostRequest, returns="entry_id"),
    Route("DELETE /posts/{post_id}/repost", post.UnrepostRequest),
    Route("PUT /posts/{post_id}/vote", counter.SetVoteRequest, "options"),
    Route("POST /posts/{post_id}/views", counter.RecordViewsRequest, container_field="views"),
    # Accounts
    Route(
        "GET /users/{user_id}",
        feed.GetProfileViewRequest,
        allows_anonymous=True,
        returns="profile counts relationship degraded",
    ),
    Route(
        "GET /users/{user_id}/posts",
        feed.GetUserFeedRequest,
        "exclude_replies only_media",
        allows_anonymous=True,
        returns=_FEED_PAGE_FIELDS,
    ),
    Route(
        "GET /users/{user_id}/followers",
        feed.ListFollowerProfilesRequest,
        allows_anonymous=True,
        counts_total=True,
        returns="people",
    ),
    Route(
        "GET /users/{user_id}/following",
        feed.ListFollowingProfilesRequest,
        allows_anonymous=True,
        counts_total=True,
        returns="people",
    ),
    Route(
        "PATCH /me",
        profile.UpdateProfileRequest,
        "display_name avatar_url bio private",
        container_field="profile",
        returns="profile",
    ),
    Route("DELETE /me", deletion.DeleteAccountRequest),
    Route("GET /me/likes", feed.ListLikedPostsRequest, returns=_FEED_PAGE_FIELDS),
    Route("GET /me/bookmarks", feed.ListBookmarksRequest, returns=_FEED_PAGE_FIELDS),
    # Feed controls
    Route("GET /feed/mentions", feed_controls.GetMentionsFeedRequest, "direct_only", returns=_FEED_PAGE_FIELDS),
    Route("GET /me/lists/{list_id}/feed", feed_controls.GetListFeedRequest, returns=_FEED_PAGE_FIELDS),
    Route(
        "GET /users/{user_id}/pins",
        feed_controls.ListPinnedPostsRequest,
        allows_anonymous=True,
        returns=_FEED_PAGE_FIELDS,
    ),
    Route("PUT /posts/{post_id}/pin", post_controls.SetPinRequest, fixed_values={"pinned": True}),
    Route("DELETE /posts/{post_id}/pin", post_controls.SetPinRequest),
    Route("GET /me/tags", controls.ListFollowedTagsRequest, returns="tags"),
    Route("PUT /me/tags/{tag}", controls.SetTagFollowRequest, fixed_values={"following": True}),
    Route("DELETE /me/tags/{tag}", controls.SetTagFollowRequest),
    Route("GET /me/hidden-reposts", controls.ListRepostsHiddenRequest, returns="user_ids"),
    Route(
        "PUT /me/hidden-reposts/{target_id}",
        controls.SetRepostsHiddenRequest,
        fixed_values={"hidden": True},
        returns="relationship",
    ),
    Route("DELETE /me/hidden-reposts/{target_id}", controls.SetRepostsHiddenRequest, returns="relationship"),
    Route("GET /me/filters", controls.ListKeywordFiltersRequest, returns="filters"),
    Route("PUT /me/filters/{keyword}", controls.SetKeywordFilterRequest, "expires_at"),
    Route("DELETE /me/filters/{keyword}", controls.DeleteKeywordFilterRequest),
    # Relations
    Route("GET /me/relationships", relation.BatchGetRelationshipsRequest, "target_ids", returns="relationships"),
    Route("PUT /me/following/{target_id}", relation.FollowRequest, returns="relationship"),
    Route("DELETE /me/following/{target_id}", relation.UnfollowRequest, returns="relationship"),
    Route("DELETE /me/followers/{target_id}", relation.RemoveFollowerRequest, returns="relationship"),
    Route("GET /me/follow-requests", relation.ListFollowRequestsRequest, returns="user_ids"),
    Route("PUT /me/follow-requests/{target_id}", relation.AcceptFollowRequest, returns="relationship"),
    Route("DELETE /me/follow-requests/{target_id}", relation.RejectFollowRequest, returns="relationship"),
    Route("GET /me/blocks", relation.ListBlockedRequest, returns="user_ids"),
    Route("PUT /me/blocks/{target_id}", relation.BlockRequest, returns="relationship"),
    Route("DELETE /me/blocks/{target_id}", relation.UnblockRequest, returns="relationship"),
    Route("GET /me/mutes", relation.ListMutedRequest, returns="user_ids"),
    Route("PUT /me/mutes/{target_id}", relation.MuteRequest, "expires_at", returns="relationship"),
    Route("DELETE /me/mutes/{target_id}", relation.UnmuteRequest, returns="relationship"),
    Route("GET /me/lists", relation.ListListsRequest, returns="lists"),
    Route("POST /me/lists", relation.CreateListRequest, "name", returns="list"),
    Route("DELETE /me/lists/{list_id}", relation.DeleteListRequest),
    Route("GET /me/lists/{list_id}/members", relation.ListListMembersRequest, returns="user_ids"),
    Route("PUT /me/lists/{list_id}/members/{target_id}", relation.SetListMemberRequest, fixed_values={"member": True}),
    Route("DELETE /me/lists/{list_id}/members/{target_id}", relation.SetListMemberRequest),
)
