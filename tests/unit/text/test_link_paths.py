"""A link extends over its whole URL, and excludes the text around it."""

import pytest

from feedmesh.text.entities import extract_entities


def extract_links(text):
    return [span.value for span in extract_entities(text).links]


@pytest.mark.parametrize(
    "path",
    [
        "/wiki/۱۴۰۲",
        "/wiki/می\u200cشود",
        "/?q=✓&x=1",
        "/?q=🔥",
        "/?a=b^c",
        "/?filter={a:1}",
        "/wiki/საქართველო",
        "/wiki/Հայաստան",
        "/wiki/ኢትዮጵያ",
        "/wiki/L’été",
        "/wiki/20°C",
        "/wiki/東京タワー",
        "/wiki/대한민국",
        "/search?q=ประเทศไทย&page=2",
        "/文档/index.html",
    ],
)
def test_a_link_includes_its_whole_path_and_query(path):
    url = f"https://example.org{path}"

    assert extract_links(f"See {url}, please.") == [url]


@pytest.mark.parametrize(
    "suffix", ["很好", "입니다", "😀", "👉next", "™", "^^", "’", "،", "。", "…", "’s", "😀#fun", "😀.Next"]
)
def test_a_link_excludes_the_text_that_follows_it(suffix):
    assert extract_links(f"https://example.org/a/b{suffix}") == ["https://example.org/a/b"]


def test_a_link_excludes_a_japanese_particle_after_its_last_slash():
    assert extract_links("https://example.org/docs/intro/をご覧ください") == ["https://example.org/docs/intro/"]
