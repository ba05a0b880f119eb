"""ListSuggestions: accounts that the viewer's followees follow."""

from itertools import batched

from feedmesh.core.paging import count_fitting_items
from feedmesh.core.validation import check_id
from feedmesh.feed.hydration.entities import FeedContext
from feedmesh.feed.hydration.hydrator import HydrationRequest, require_accounts
from feedmesh.feed.pipeline.cursors import RankedListPager
from feedmesh.feed.surfaces import Surface
from feedmesh.feed.surfaces.profiles import build_profile_item
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.discovery_pb2 import LoadSuggestedRequest, Suggested
from feedmesh.visibility.surfaces import is_account_suggestible, is_suggestion_path_visible

_MAX_VIA_PROFILES = 3
# Candidates hydrated beyond the page size, to replace those that the rules exclude.
_OVERFETCH_COUNT = 10


class SuggestionsSurface(Surface):
    async def list_suggestions(self, request: pb.ListSuggestionsRequest) -> pb.ListSuggestionsResponse:
        viewer_id = check_id(request.viewer_id, "viewer_id")
        pager = RankedListPager(request, f"suggestions for {viewer_id}")
        response = await self._mesh.call(LoadSuggestedRequest(viewer_id=viewer_id))
        candidates = [candidate for candidate in response.accounts if candidate.user_id not in pager.shown_ids]
        viewer = await self._hydrator.load_viewer(viewer_id)
        suggestions: list[pb.Suggestion] = []
        # Without candidates, one empty batch still checks that the viewer exists.
        for batch in list(batched(candidates, pager.page_size + _OVERFETCH_COUNT, strict=False)) or [()]:
            user_ids = {user_id for candidate in batch for user_id in (candidate.user_id, *candidate.via_ids)}
            (context,) = await self._hydrator.load_contexts([HydrationRequest(viewer, user_ids=user_ids)])
            require_accounts(context)
            suggestions += filter(None, (_build_suggestion(context, candidate) for candidate in batch))
            if len(suggestions) > pager.page_size:
                break
        page = suggestions[
            : count_fitting_items(suggestion.ByteSize() for suggestion in suggestions[: pager.page_size])
        ]
        page_ids = [suggestion.person.profile.user_id for suggestion in page]
        token = pager.encode_next_token(page_ids, has_more=len(suggestions) > len(page))
        return pb.ListSuggestionsResponse(suggestions=page, next_page_token=token)


def _build_suggestion(context: FeedContext, candidate: Suggested) -> pb.Suggestion | None:
    """Returns the Suggestion for `candidate`, or None if the visibility rules exclude it or all of its `via_ids`."""
    via_ids = [via_id for via_id in candidate.via_ids if is_suggestion_path_visible(context, via_id)]
    if not (via_ids and is_account_suggestible(context, candidate.user_id)):
        return None
    is_mutual = context.relationships[via_ids[0]].followed_by
    return pb.Suggestion(
        person=build_profile_item(context, candidate.user_id),
        reason=pb.SUGGESTION_REASON_FRIEND_OF_FRIENDS if is_mutual else pb.SUGGESTION_REASON_FOLLOWED_BY_FOLLOWEES,
        via=[context.accounts[via_id].parse_profile() for via_id in via_ids[:_MAX_VIA_PROFILES]],
        paths=len(via_ids),
    )
