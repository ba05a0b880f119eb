"""The request fields that each method of the Python client requires.

A field is required if the RPC always rejects its default, or if the default would silently select a state, as
`liked=False` does. A `?` marks a required argument that accepts None.

A feed RPC, whose request has a `read_mask`, needs no entry if `_derive_feed_fields` is correct for it. Generation fails
for any other RPC that is not listed.
"""

from feedmesh.reactions.kinds import BOOLEAN_KINDS

_RPCS_BY_REQUIRED_FIELDS = {
    "": (
        "BatchGetProfiles CreateProfile FindAccounts GetStrategy ListPromotions ListTrendingPosts ListTrendingTags"
        " Reconcile ReindexDiscovery ReindexSearch SearchPosts"
    ),
    # Feeds and notifications
    "viewer_id": (
        "GetUnreadCount GetUnreadNotificationCount"
        " ListNotifications ListSuggestions MarkRead OpenSession WatchNotifications"
    ),
    "viewer_id list_id": "GetListFeed",
    "viewer_id notification_id": "MarkNotificationsRead",
    "viewer_id post_id": "ExplainFeed",
    "viewer_id refresh_token": "RefreshHomeFeed",
    "query": "SearchPeople",
    "tag": "GetTagFeed",
    # Posts and reactions
    "author_id": "CreatePost",
    "author_id post_id": "DeletePost EditPost",
    "author_id post_id expires_at?": "SchedulePostDeletion",
    "author_id post_id pinned": "SetPin",
    "post_id": "DeletePromotion ListLikers ListPostModeration ListPostRevisions ListReposters",
    "post_ids": "BatchGetPosts",
    "user_id post_id": "Repost Unrepost",
    "user_id post_id options": "SetVote",
    "views": "RecordViews",
    # Accounts and relations
    "profile update_mask": "UpdateProfile",
    "profiles": "ImportProfiles UpsertProfiles",
    "user_id": (
        "DeleteAccount GetProfileView ListAccountModeration ListBlocked ListFollowRequests"
        " ListFollowedTags ListFollowerProfiles ListFollowers ListFollowing ListFollowingProfiles ListKeywordFilters"
        " ListLists ListMuted ListRepostsHidden"
    ),
    "user_id keyword": "DeleteKeywordFilter SetKeywordFilter",
    "user_id list_id": "DeleteList ListListMembers",
    "user_id list_id target_id member": "SetListMember",
    "user_id name": "CreateList",
    "user_id tag following": "SetTagFollow",
    "user_id target_id": "AcceptFollow Block Follow Mute RejectFollow RemoveFollower Unblock Unfollow Unmute",
    "user_id target_id hidden": "SetRepostsHidden",
    "user_id target_ids": "BatchGetRelationships",
    # Administration
    "batch": "ImportCounterRows ImportFanoutRows ImportPostRows ImportProfileRows ImportRelationRows",
    "follower_ids followee_ids": "ImportFollows",
    "post_id actor reason": "RestorePost TakeDownPost",
    "posts": "ImportPosts",
    "promotion": "SetPromotion",
    "scan": "ExportCounterRows ExportFanoutRows ExportPostRows ExportProfileRows ExportRelationRows",
    "strategy": "SetStrategy",
    "user_id actor reason": "ReinstateAccount SuspendAccount",
}
_REQUIRED_FIELDS = {rpc: fields.split() for fields, rpcs in _RPCS_BY_REQUIRED_FIELDS.items() for rpc in rpcs.split()}
_REQUIRED_FIELDS |= {kind.rpc_name: ["user_id", "post_id", kind.state_field] for kind in BOOLEAN_KINDS}


def get_required_arguments(method):
    """Maps each required field of `method` to whether it accepts None."""
    if method.name in _REQUIRED_FIELDS:
        names = _REQUIRED_FIELDS[method.name]
    elif "read_mask" in method.input_type.fields_by_name:
        names = _derive_feed_fields(method.input_type)
    else:
        raise SystemExit(f"List the required fields of {method.name} in tools/required_arguments.py.")
    arguments = {name.removesuffix("?"): name.endswith("?") for name in names}
    if unknown_names := arguments.keys() - set(method.input_type.fields_by_name):
        raise SystemExit(f"tools/required_arguments.py: {method.name} has no field {', '.join(sorted(unknown_names))}.")
    return arguments


def _derive_feed_fields(request_type):
    """Returns the `*_id` fields other than `viewer_id`, or `viewer_id` if there are none."""
    id_names = [field.name for field in request_type.fields if field.name.endswith("_id")]
    return [name for name in id_names if name != "viewer_id"] or id_names
