import re
from html.parser import HTMLParser
from itertools import pairwise

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from feedmesh.core.urls import is_web_url, to_absolute_url
from feedmesh.text.entities import extract_entities
from feedmesh.text.html import render_html

USER_IDS = {"bob": 7, "张三": 8, '"><b>': 9}


def render_text(text):
    return render_html(
        text, extract_entities(text, USER_IDS), USER_IDS, mention_url="/users/{user_id}", hashtag_url="/tags/{tag}"
    )


def test_entities_are_linked_and_an_unbound_mention_is_not():
    assert render_text("#News @bob @nobody example.com/?a&b") == (
        '<a href="/tags/news">#News</a> <a href="/users/7">@bob</a> @nobody '
        '<a href="https://example.com/?a&amp;b" rel="nofollow noopener">example.com/?a&amp;b</a>'
    )


def test_closed_hashtag_link_includes_both_hash_signs():
    assert render_text("#话#文") == '<a href="/tags/%E8%AF%9D">#话#</a>文'


def test_markup_is_escaped_and_line_breaks_are_kept():
    assert render_text("<b>&\r\na\nb\rc") == "&lt;b&gt;&amp;<br>a<br>b<br>c"


class MarkupCollector(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.elements = []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        if (tag, attrs) == ("br", []):
            self.text += "\n"
        else:
            self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


PIECES = [
    *"<>\"'&@#/?().: \r\n话a",
    *("<script>", "</a>", "<br>", "<!--", "&lt;", '" onclick="', "javascript:", "{tag}", "＜"),
    *("@bob", "@张三", '@"><b>', "#tag", "https://", "http://example.com/", "example.com"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join)


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(texts)
def test_html_escapes_all_markup_in_the_text(text):
    page = MarkupCollector(render_text(text))
    mentions, hashtags, links = extract_entities(text, USER_IDS)

    assert page.text == re.sub(r"\r\n?", "\n", text)
    assert len(page.elements) == len(links) + len(hashtags) + sum(span.value in USER_IDS for span in mentions)
    for tag, attributes in page.elements:
        href = attributes.pop("href")
        assert tag == "a"
        if re.fullmatch(r"/users/\d|/tags/[\w%~.-]+", href):
            assert attributes == {}
        else:
            assert is_web_url(href)
            assert href in {to_absolute_url(link.value) for link in links}
            assert attributes == {"rel": "nofollow noopener"}


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(texts)
def test_spans_cover_their_values_and_never_overlap(text):
    spans = sorted(span for kind in extract_entities(text, USER_IDS) for span in kind)
    assert all(span.value in text[span.start : span.end] for span in spans)
    assert all(first.end <= second.start for first, second in pairwise(spans))
