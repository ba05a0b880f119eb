import pytest
import regex
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from feedmesh.core.text_length import count_graphemes

FAMILY = "👨\u200d👩\u200d👧\u200d👦"


@pytest.mark.parametrize("count", [500, 501])
def test_a_joined_emoji_counts_once(count):
    assert count_graphemes(FAMILY * count) == count


@pytest.mark.parametrize(
    ("text", "count"), [("", 0), ("a\r\nb", 3), ("é\r\nb", 3), ("\n\r", 2), ("e\u0301", 1), ("🇩🇪🇫🇷🇩", 3)]
)
def test_grapheme_clusters_are_counted(text, count):
    assert count_graphemes(text) == count


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.text("a\r\n🇩🇪👩\u200d\u0301\u0600\u094dक"))
def test_fast_paths_agree_with_regex_segmentation(text):
    assert count_graphemes(text) == len(regex.findall(r"\X", text))
