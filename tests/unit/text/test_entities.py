import sys

import pytest

from feedmesh.text.entities import Entities, Span, extract_entities, normalize_tag
from tests.unit.text.adversarial import SHAPES, build_adversarial_text


def get_values(spans):
    return [span.value for span in spans]


def test_entities_are_found_between_chinese_words():
    assert extract_entities("谢谢@bob帮忙") == Entities(mentions=(Span(2, 6, "bob"),))
    assert extract_entities("#话题#正文") == Entities(hashtags=(Span(0, 4, "话题"),))
    assert extract_entities("看https://example.com/a，好") == Entities(links=(Span(1, 22, "https://example.com/a"),))


def test_offsets_count_code_points():
    assert extract_entities("😀😀 @bob").mentions == (Span(3, 7, "bob"),)


@pytest.mark.parametrize("tag", ["نمی\u200cدانم", "ドラゴン・クエスト", "हिन्दी", "किताबें"])
def test_hashtag_includes_joiners_and_combining_marks(tag):
    assert get_values(extract_entities(f"so #{tag} then").hashtags) == [tag]


def test_tags_match_across_width_and_case_but_not_accents():
    wide, plain, accented, bare = map(
        normalize_tag, get_values(extract_entities("#ＮＥＷＳ #news #schön #schon").hashtags)
    )
    assert wide == plain == "news"
    assert accented != bare
    assert normalize_tag("SCHO\u0308N") == accented


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("正文#话题#正文#另一个#", ["话题", "另一个"]),
        ("#甲##乙#", ["甲", "乙"]),
        ("#one and #two", ["one", "two"]),
        ("#话题https://example.com", ["话题"]),
        ("https://example.com/a#话题#", ["话题"]),
        ("C#和F#", []),
        ("word#tag &#x27; #2027 #\ufe0f\u20e3go", []),
        ("https://example.com/#top", []),
    ],
)
def test_hashtags_are_extracted(text, tags):
    assert get_values(extract_entities(text).hashtags) == tags


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("(@Bob), ＠carol's", ["Bob", "carol"]),
        ("#话题#@bob", ["bob"]),
        ("@" + "a" * 30, ["a" * 30]),
        ("@" + "a" * 31, []),
        ("bob@example.com josé@example.com @bob@example.com @josé", []),
        ("https://example.com/@bob", []),
        ("@张三", []),
    ],
)
def test_mentions_are_extracted(text, names):
    assert get_values(extract_entities(text).mentions) == names


def test_explicit_names_match_longest_first():
    extracted = extract_entities("@张三丰和@张三好@bob.smith @carol", ["张三", "张三丰", "bob.smith", ""])
    assert get_values(extracted.mentions) == ["张三丰", "张三", "bob.smith", "carol"]


def test_explicit_name_does_not_match_inside_a_longer_username_or_a_link():
    assert get_values(extract_entities("@bobby https://example.com/@bob", ["bob"]).mentions) == ["bobby"]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("(see https://example.com/a_(b)).", ["https://example.com/a_(b)"]),
        ("[https://example.com/?a[]=1]", ["https://example.com/?a[]=1"]),
        ("wait...example.com, or HTTPS://EXAMPLE.ORG!", ["example.com", "HTTPS://EXAMPLE.ORG"]),
        ("#话题#https://example.com然后example.org", ["https://example.com", "example.org"]),
        ("so.https://example.com", ["https://example.com"]),
        ("https://www.例子.com/a https://пример.рф", ["https://www.例子.com/a", "https://пример.рф"]),
        ("https://wiki.internal/a wiki.internal", ["https://wiki.internal/a"]),
        ("http://192.0.2.1:8080/a http://[2001:db8::1]/", ["http://192.0.2.1:8080/a", "http://[2001:db8::1]/"]),
        ('https://example.com/"onclick="x', ["https://example.com/"]),
        ("ftp://example.com javascript:alert(1) notes.txt 3.14", []),
        ("http://999.0.2.1 http://example.com:99999 https://example.com@example.org", []),
    ],
)
def test_links_are_extracted(text, links):
    assert get_values(extract_entities(text).links) == links


def test_link_above_the_length_limit_yields_no_entity():
    longest = "https://example.com/@bob/".ljust(2048, "a")
    assert get_values(extract_entities(longest).links) == [longest]
    assert extract_entities(longest + "a") == Entities()


def count_function_calls(text):
    calls = 0

    def count_call(*_):
        nonlocal calls
        calls += 1

    previous = sys.getprofile()
    sys.setprofile(count_call)
    try:
        extract_entities(text, ["张三"])
    finally:
        sys.setprofile(previous)
    return calls


@pytest.mark.parametrize("shape", SHAPES)
def test_call_count_grows_linearly_on_adversarial_text(shape):
    """The steps inside one regex match cannot be counted, so `make conformance` measures their time."""
    assert count_function_calls(build_adversarial_text(shape, 8000)) <= 5 * count_function_calls(
        build_adversarial_text(shape, 2000)
    )
