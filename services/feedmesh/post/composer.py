"""Builds the content of a post from a request: its fields, entities, html and language."""

from collections.abc import Iterable, Mapping, Sequence

from feedmesh.core.errors import AccountNotFoundError, InvalidFieldError
from feedmesh.core.urls import format_display_url, to_absolute_url
from feedmesh.post.mentions import bind_mentions, find_retained_names
from feedmesh.post.settings import ServiceSettings
from feedmesh.text.entities import Entities, extract_entities
from feedmesh.text.html import render_html
from feedmesh.text.language import detect_language
from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.post_pb2 import CreatePostRequest, EditPostRequest
from feedmesh.v1.resources_pb2 import Mention, Post, Profile

# With this limit, a page of 20 items with a quote each is within a gRPC client's default 4 MB message limit.
MAX_POST_BYTES = 90_000
_UNCOPIED_FIELDS = {"request_id", "post_id", "mentions", "clear"}


def copy_request_fields(post: Post, request: CreatePostRequest | EditPostRequest) -> None:
    """Replaces each field of `post` that `request` sets, and sets the default policies and card display URL."""
    for field, value in request.ListFields():
        if (name := field.name) in _UNCOPIED_FIELDS:
            continue
        if field.message_type:
            post.ClearField(name)  # type: ignore[arg-type]
            getattr(post, name).MergeFrom(value)
        else:
            setattr(post, name, value)
    post.DiscardUnknownFields()
    post.reply_policy = post.reply_policy or resources.REPLY_POLICY_EVERYONE
    post.quote_policy = post.quote_policy or resources.QUOTE_POLICY_ALLOW
    if post.HasField("card") and not post.card.display_url:
        post.card.display_url = format_display_url(post.card.url)


def contains_link(post: Post, url: str) -> bool:
    return any(to_absolute_url(link.url) == url for link in post.links)


class ProfileIndex:
    """The profiles that a batch of texts may mention, by id and by lower-case username."""

    def __init__(self, profiles: Mapping[int, Profile], ids_by_username: Mapping[str, int] | None = None) -> None:
        """`ids_by_username` overrides the current usernames of `profiles`."""
        self.profiles = profiles
        if ids_by_username is None:
            ids_by_username = {profile.username.lower(): user_id for user_id, profile in profiles.items()}
        self.ids_by_username = ids_by_username


class PostComposer:
    def __init__(self, settings: ServiceSettings) -> None:
        self._settings = settings
        # The first detection loads the model, which must not delay a request.
        detect_language("This sentence only loads the language model.")

    def compose_post(
        self,
        post: Post,
        explicit_mentions: Sequence[Mention],
        profile_index: ProfileIndex,
        previous: Post | None = None,
    ) -> None:
        """Sets the entities, html and language of `post` from its text. For an edit, `previous` is the old revision."""
        explicit_ids = _resolve_explicit_mentions(post.text, explicit_mentions, profile_index)
        entities = extract_entities(
            post.text, {*explicit_ids, *find_retained_names(post.text, previous)} if previous else explicit_ids
        )
        author = profile_index.profiles.get(post.author_id)
        user_ids = bind_mentions(
            post,
            entities.mentions,
            explicit_ids,
            profile_index.ids_by_username,
            previous,
            is_private=bool(author and author.private),
        )
        _set_entities(post, entities, user_ids)
        settings = self._settings
        post.html = render_html(
            post.text, entities, user_ids, mention_url=settings.mention_url, hashtag_url=settings.hashtag_url
        )
        # Detection depends only on the text, so that an edit can repeat it to recognise a detected language.
        post.language = post.language or detect_language(post.text, None if explicit_ids or previous else entities)
        if previous is None:
            check_post_size(post)


def check_post_size(post: Post) -> None:
    if (size := post.ByteSize()) > MAX_POST_BYTES:
        raise InvalidFieldError(
            "post", f"takes {size:,} bytes with its html and entities; the limit is {MAX_POST_BYTES:,}"
        )


def _resolve_explicit_mentions(
    text: str, explicit_mentions: Iterable[Mention], profile_index: ProfileIndex
) -> dict[str, int]:
    """Returns the account id by name. A mention without a name uses the username, or else the display name."""
    explicit_ids = {}
    for mention in explicit_mentions:
        profile = profile_index.profiles.get(mention.user_id)
        if profile is None:
            raise AccountNotFoundError(mention.user_id)
        is_username_in_text = profile.username and f"@{profile.username}".lower() in text.lower()
        name = mention.username.removeprefix("@") or (profile.username if is_username_in_text else profile.display_name)
        if not name:
            raise InvalidFieldError("mentions", f"needs the name by which the text mentions account {mention.user_id}")
        explicit_ids[name] = mention.user_id
    return explicit_ids


def _set_entities(post: Post, entities: Entities, user_ids: Mapping[str, int]) -> None:
    del post.mentions[:], post.hashtags[:], post.links[:]
    for span in entities.mentions:
        if span.value in user_ids:
            post.mentions.add(user_id=user_ids[span.value], username=span.value, start=span.start, end=span.end)
    for span in entities.hashtags:
        post.hashtags.add(tag=span.value, start=span.start, end=span.end)
    for span in entities.links:
        post.links.add(url=span.value, start=span.start, end=span.end)
