"""Renders a feed page for a terminal."""

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from feedmesh.cli.accounts import format_handle
from feedmesh.text.terminal import escape_for_terminal
from feedmesh.v1.feed_pb2 import FeedItem, GetHomeFeedResponse, Source
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC, MediaType, Profile, Visibility

_MAX_WIDTH = 100
_COUNTER_SINGULAR_NAMES = {"likes": "like", "replies": "reply", "reposts": "repost", "quotes": "quote"}


def print_page(viewer: Profile, page: GetHomeFeedResponse) -> None:
    # Every string is wrapped in Text, because rich parses a plain str as markup.
    console = Console()
    console.width = min(console.width, _MAX_WIDTH)
    console.print(Text(f"Home of {format_handle(viewer)}\n", style="bold underline"))
    for item in page.items:
        console.print(_render_item(item), Text())
    if not page.items and not page.next_page_token:
        console.print(Text("Nothing here yet.", style="dim"))
    if page.degraded:
        degraded_sources = ", ".join(_format_enum_name(Source.Name(source)) for source in page.degraded)
        console.print(Text(f"Missing from this page: {degraded_sources}", style="yellow"))


def _render_item(item: FeedItem) -> Group:
    parts: list[RenderableType] = []
    if item.HasField("reposted_by"):
        parts.append(Text(f"{format_handle(item.reposted_by)} reposted", style="green"))
    parts.append(_render_header(item))
    parts += [Padding(part, (0, 0, 0, 2), expand=False) for part in _render_body(item)]
    return Group(*parts)


def _render_header(item: FeedItem) -> Text:
    labels = [f"{item.post.created_at.ToDatetime():%Y-%m-%d %H:%M} UTC"]
    if item.post.visibility != VISIBILITY_PUBLIC:
        labels.append(_format_enum_name(Visibility.Name(item.post.visibility)))
    if item.post.reply_to_id:
        labels.append("reply")
    if item.post.HasField("edited_at"):
        labels.append("edited")
    name = " ".join(escape_for_terminal(item.author.display_name).split())
    return Text.assemble(
        (f"{name} " if name else "", "bold"), (format_handle(item.author), "cyan"), (f" · {' · '.join(labels)}", "dim")
    )


def _render_body(item: FeedItem) -> list[RenderableType]:
    post = item.post
    parts: list[RenderableType] = []
    if post.title:
        parts.append(Text(escape_for_terminal(post.title), style="bold"))
    if post.text:
        parts.append(Text("\n".join(escape_for_terminal(line) for line in post.text.splitlines())))
    parts += [
        Text(f"{_format_enum_name(MediaType.Name(media.type))}: {escape_for_terminal(media.url)}")
        for media in post.media
    ]
    votes = item.counters.poll_votes
    for index, option in enumerate(post.poll.options):
        parts.append(Text(f"○ {escape_for_terminal(option)}" + (f" ({votes[index]:,})" if index < len(votes) else "")))
    if item.HasField("quoted"):
        parts.append(Panel(_render_item(item.quoted), border_style="dim", expand=False))
    elif item.quote_unavailable:
        parts.append(Text("The quoted post is unavailable.", style="dim italic"))
    counter_labels = [
        f"{count:,} {singular if count == 1 else plural}"
        for plural, singular in _COUNTER_SINGULAR_NAMES.items()
        if (count := getattr(item.counters, plural))
    ]
    parts.append(Text(" · ".join([*counter_labels, f"post {post.id}"]), style="dim"))
    return parts


def _format_enum_name(enum_name: str) -> str:
    return enum_name.removeprefix("MEDIA_").partition("_")[2].replace("_", " ").lower()
