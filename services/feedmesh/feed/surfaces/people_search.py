"""SearchPeople. The index is updated asynchronously, so a hit is valid only for the profile's current version."""

from feedmesh.core.paging import MAX_EXAMINED_ENTRIES, get_page_size
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.core.validation import check_optional_id
from feedmesh.feed.hydration.hydrator import HydrationRequest, require_accounts
from feedmesh.feed.surfaces import Surface
from feedmesh.feed.surfaces.profiles import build_profile_item
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.cursors_pb2 import SearchCursor
from feedmesh.v1.search_pb2 import FindPeopleRequest, Hit
from feedmesh.visibility.surfaces import is_account_listable

# Hits fetched beyond the page size: one detects whether the results continue, and the rest replace excluded hits.
_OVERFETCH_COUNT = 5


class PeopleSearchSurface(Surface):
    async def search_people(self, request: pb.SearchPeopleRequest) -> pb.SearchPeopleResponse:
        viewer_id = check_optional_id(request.viewer_id, "viewer_id")
        token_scope, page_size = f"people {request.query} for {viewer_id}", get_page_size(request)
        start = decode_token(token_scope, request.page_token, SearchCursor)
        hit = last_shown_hit = Hit(id=start.hit_id, rank=start.rank)
        people: list[pb.ProfileItem] = []
        examined_count = 0
        while examined_count < MAX_EXAMINED_ENTRIES:
            limit = min(max(page_size + _OVERFETCH_COUNT, examined_count), MAX_EXAMINED_ENTRIES - examined_count)
            hits = (await self._mesh.call(FindPeopleRequest(query=request.query, after=hit, limit=limit))).hits
            viewer = await self._hydrator.load_viewer(viewer_id)
            user_ids = [hit.id for hit in hits]
            (context,) = await self._hydrator.load_contexts([HydrationRequest(viewer, user_ids=user_ids)])
            require_accounts(context)
            for hit in hits:
                if is_account_listable(context, hit.id) and context.accounts[hit.id].version == hit.revision:
                    if len(people) == page_size:
                        token = _encode_page_token(token_scope, last_shown_hit)
                        return pb.SearchPeopleResponse(people=people, next_page_token=token)
                    people.append(build_profile_item(context, hit.id))
                    last_shown_hit = hit
            if len(hits) < limit:
                return pb.SearchPeopleResponse(people=people)
            examined_count += limit
        return pb.SearchPeopleResponse(people=people, next_page_token=_encode_page_token(token_scope, hit))


def _encode_page_token(token_scope: str, last_hit: Hit) -> str:
    return encode_token(token_scope, SearchCursor(rank=last_hit.rank, hit_id=last_hit.id))
