"""Matching of keywords and queries against texts, without servers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmesh.text import words
from feedmesh.text.entities import extract_entities, normalize_tag
from tests.unit.text.word_cases import MATCH_CASES


def match_keyword(keyword, text):
    return f" {words.normalize_keyword(keyword)} " in f" {words.join_words(text)} "


@pytest.mark.parametrize(("keyword", "matching_texts", "other_texts"), MATCH_CASES)
def test_keyword_matches_only_expected_texts(keyword, matching_texts, other_texts):
    assert [text for text in matching_texts + other_texts if match_keyword(keyword, text)] == matching_texts


@given(st.text() | st.text("aCnt1+#$%.'’:/?= 剧İ\u0307👍🏽\u200d\u20e3★™"))
def test_text_matches_itself_as_keyword(text):
    assert not words.normalize_keyword(text) or match_keyword(text, text)


@given(st.text("aCnt1+#$%.'`_, "))
def test_ascii_fast_paths_agree_with_unicode_tokenizer(text):
    assert words.join_words(text) == words.join_words(text + " \u200b")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        *(
            (f"{pair[0]}a b{pair[1]} c", ["a b", "c"])
            for pair in ['""', "„“", "””", "«»", "»«", "「」", "‘’", "‚‘", "''"]
        ),
        ("«a “b” c»", ["a b c"]),
        ("‘it’s red’", ["it s red"]),
        ("cat's dogs' day", ["cat s", "dogs", "day"]),
        ('צה"ל x ארה"ב', ["צה ל", "x", "ארה ב"]),
        ('"a b', ["a", "b"]),
        ("a → b", ["a", "b"]),
        ("→", ["→"]),
    ],
)
def test_quotation_marks_delimit_phrases(query, expected):
    from feedmesh.text.query import parse_phrases

    assert [" ".join(phrase) for phrase in parse_phrases(query)] == expected


@pytest.mark.parametrize("separator", "・･·゠〜～_&、/|\u200c")
def test_separator_between_hashtags_belongs_to_neither(separator):
    assert extract_entities(f"#東京{separator}#大阪{separator}#kyoto").hashtags == (
        (0, 3, "東京"),
        (4, 7, "大阪"),
        (8, 14, "kyoto"),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [("#東京・ x", [(0, 3, "東京")]), ("#東京・#", [(0, 5, "東京")]), ("#a\u00adb", [(0, 4, "a\u00adb")]), ("#ــ", [])],
)
def test_hashtag_has_a_letter_and_no_trailing_connector(text, expected):
    assert list(extract_entities(text).hashtags) == expected


@pytest.mark.parametrize(
    "spellings",
    ["İzmir izmir IZMIR", "شكراً شكرا شكـــرا", "שָׁלוֹם שלום", "ΟΔΟΣ οδός", "می\u200cروم میروم", "東京・ 東京"],
)
def test_tag_spellings_have_one_normal_form(spellings):
    assert len(set(map(normalize_tag, spellings.split()))) == 1
