"""Adds a card for the first link of each new or edited public post."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from feedmesh.core.errors import PostNotFoundError
from feedmesh.core.urls import format_display_url, to_absolute_url
from feedmesh.post.composer import contains_link
from feedmesh.post.settings import ServiceSettings
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.update_post import update_post
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC, Card, Post
from feedmesh.visibility.account_lookups import load_profiles


class CardWorker:
    def __init__(self, store: PostStore, mesh: Mesh, settings: ServiceSettings) -> None:
        self._store = store
        self._mesh = mesh
        self._settings = settings

    async def handle_post_events(self, events: Sequence[Event]) -> None:
        # A fetch discloses the link to its host, so the links of restricted posts are never fetched.
        public_ids = {change.id for event in events for change in event.posts if change.public}
        posts = (await self._store.load_posts(public_ids)).values()
        await asyncio.gather(*(self._unfurl_first_link(stored.post) for stored in posts if _can_add_card(stored)))

    async def _unfurl_first_link(self, post: Post) -> None:
        # This import is deferred so that a process with unfurling disabled does not load the HTTP client.
        from feedmesh.post.unfurl import fetch_card

        url, settings = to_absolute_url(post.links[0].url), self._settings
        metadata = await fetch_card(
            url,
            max_bytes=settings.unfurl_max_bytes,
            timeout=settings.unfurl_seconds,
            allowed_networks=settings.unfurl_networks,
        )
        if metadata is not None:
            card = Card(
                url=url,
                title=metadata.title,
                description=metadata.description,
                image_url=metadata.image_url,
                display_url=format_display_url(url),
            )
            await self._add_card(post, card)

    async def _add_card(self, post: Post, card: Card) -> None:
        """Stores `card` in `post`, unless the post or its author was deleted or an edit made `card` inapplicable."""

        def set_card(_unit: PostUnitOfWork, old: StoredPost, new: StoredPost) -> None:
            if _can_add_card(old) and contains_link(old.post, card.url):
                new.post.card.CopyFrom(card)

        if author := (await load_profiles(self._mesh, [post.author_id])).get(post.author_id):
            with suppress(PostNotFoundError):
                await update_post(self._store, author, post.id, set_card, touch_if_unchanged=False)


def _can_add_card(stored: StoredPost) -> bool:
    post = stored.post
    is_public = post.visibility == VISIBILITY_PUBLIC and not stored.deleted
    return is_public and bool(post.links) and not (stored.card_cleared or post.HasField("card"))
