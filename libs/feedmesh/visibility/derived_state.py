"""The rule that decides which counters include a post, and whether its events report it as public."""

from collections.abc import Mapping
from typing import NamedTuple

from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.post_state_pb2 import DerivedPostState
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_PUBLIC, Profile
from feedmesh.visibility.mentions import get_recipient_ids

_GROUP_VISIBILITIES = {resources.VISIBILITY_FOLLOWERS, resources.VISIBILITY_MUTUALS, resources.VISIBILITY_LISTED}


class AccountFlags(NamedTuple):
    """The post service's copy of the profile fields that the rule depends on."""

    profile_version: int = 0
    private: bool = False
    suspended: bool = False


_DEFAULT_FLAGS = AccountFlags()


class ParentState(NamedTuple):
    """The properties of a parent that determine its replies' state. When they change, the replies are re-evaluated."""

    restricted: bool = False
    # (visibility, list id) if the visibility is in _GROUP_VISIBILITIES and the audience is not inherited.
    audience_group: tuple[int, int] | None = None
    # The complete audience of a DIRECT post.
    recipient_ids: frozenset[int] | None = None


def is_account_outdated(flags_by_author: Mapping[int, AccountFlags], profile: Profile) -> bool:
    flags = flags_by_author.get(profile.user_id, _DEFAULT_FLAGS)
    has_changed = (flags.private, flags.suspended) != (profile.private, profile.suspended)
    return has_changed and profile.version > flags.profile_version


def get_parent_state(stored: StoredPost, state: DerivedPostState) -> ParentState:
    post = stored.post
    is_direct = post.visibility == VISIBILITY_DIRECT and not post.inherits_audience
    # Only a deleted post with an unknown audience has no visibility.
    has_restricted_visibility = post.visibility not in (VISIBILITY_PUBLIC, resources.VISIBILITY_UNSPECIFIED)
    return ParentState(
        restricted=state.ancestor_restricted or state.author_private or has_restricted_visibility,
        audience_group=_get_audience_group(stored),
        recipient_ids=_get_recipient_ids(stored) if is_direct else None,
    )


def derive_state(
    stored: StoredPost, account: AccountFlags, parent: ParentState, root_author_id: int
) -> DerivedPostState:
    """Returns the DerivedPostState of `stored`. `root_author_id` is read only if `account.private` is true."""
    post = stored.post
    is_active = not (stored.deleted or post.taken_down)
    is_active_and_public = is_active and post.visibility == VISIBILITY_PUBLIC
    if stored.repost_of_id:
        counted = not stored.deleted
    else:
        is_eligible = bool(post.reply_to_id) and is_active and not account.suspended
        counted = is_eligible and _is_visible_to_parent_audience(stored, account, parent, root_author_id)
    return DerivedPostState(
        public=is_active_and_public and not (account.private or account.suspended or parent.restricted),
        counted=counted,
        counted_in_profile=is_active_and_public and not stored.repost_of_id,
        author_private=account.private,
        ancestor_restricted=parent.restricted,
    )


def _is_visible_to_parent_audience(
    reply: StoredPost, account: AccountFlags, parent: ParentState, root_author_id: int
) -> bool:
    post = reply.post
    if parent.recipient_ids is not None and parent.recipient_ids <= _get_recipient_ids(reply):
        return True
    is_self_reply = post.author_id == reply.parent_author_id
    if account.private and not (is_self_reply or post.author_id == root_author_id):
        return False
    if post.visibility == VISIBILITY_PUBLIC or post.inherits_audience:
        return True
    return is_self_reply and parent.audience_group is not None and parent.audience_group == _get_audience_group(reply)


def _get_audience_group(stored: StoredPost) -> tuple[int, int] | None:
    post = stored.post
    return (
        (post.visibility, post.list_id)
        if post.visibility in _GROUP_VISIBILITIES and not post.inherits_audience
        else None
    )


def _get_recipient_ids(stored: StoredPost) -> frozenset[int]:
    return frozenset((stored.post.author_id, stored.parent_author_id, *get_recipient_ids(stored))) - {0}
