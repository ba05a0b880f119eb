import pytest

from feedmesh.text.terminal import escape_for_terminal


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[2Jgone", r"\x1b[2Jgone"),
        ("\x9b31m\x07\x00", r"\x9b31m\x07\x00"),
        ("true\rfalse", r"true\rfalse"),
        ("a\u202eb\u2066c\u200fd", r"a\u202eb\u2066cd"),
        ("\ud800", r"\ud800"),
        ("a\r\nb\tc", "a\nb c"),
    ],
)
def test_control_characters_are_escaped(text, expected):
    assert escape_for_terminal(text) == expected


def test_printable_text_is_unchanged():
    text = "schön 话题\nنمی\u200cدانم 👨\u200d👩\u200d👧"
    assert escape_for_terminal(text) == text
