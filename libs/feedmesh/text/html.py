"""Renders text as HTML, with entities as links and everything else escaped."""

from collections.abc import Mapping
from html import escape
from urllib.parse import quote

from feedmesh.core.urls import to_absolute_url
from feedmesh.text.entities import Entities, normalize_tag


def render_html(
    text: str, entities: Entities, user_ids: Mapping[str, int], *, mention_url: str, hashtag_url: str
) -> str:
    """Render `text` as HTML with `entities` as links. A mention whose value is not in `user_ids` is plain text.

    `mention_url` contains `{user_id}`, and `hashtag_url` contains `{tag}`, which is replaced by the normalised
    tag.
    """
    if not any(entities):
        return _convert_line_breaks(escape(text))
    anchors = [
        (start, end, f'<a href="{escape(to_absolute_url(url))}" rel="nofollow noopener">')
        for start, end, url in entities.links
    ]
    for start, end, name in entities.mentions:
        if user_id := user_ids.get(name):
            href = mention_url.replace("{user_id}", str(user_id))
            anchors.append((start, end, f'<a href="{escape(href)}">'))
    for start, end, tag in entities.hashtags:
        href = hashtag_url.replace("{tag}", quote(normalize_tag(tag), safe=""))
        anchors.append((start, end, f'<a href="{escape(href)}">'))

    parts: list[str] = []
    position = 0
    for start, end, opening_tag in sorted(anchors):
        parts += (escape(text[position:start]), opening_tag, escape(text[start:end]), "</a>")
        position = end
    parts.append(escape(text[position:]))
    return _convert_line_breaks("".join(parts))


def _convert_line_breaks(html: str) -> str:
    return html.replace("\r\n", "<br>").replace("\r", "<br>").replace("\n", "<br>")
