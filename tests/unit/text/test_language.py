import pytest

from feedmesh.text.language import detect_language


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("GOOD MORNING\nEVERYONE", "en"),
        ("今天天气真好", "zh"),
        ("今日は暑いですね", "ja"),
        ("buenos días a todos", "es"),
        ("der Zug hat Verspätung", "de"),
        ("आज मौसम अच्छा है", "hi"),
        ("@the_morning_news 谢谢大家 https://example.com/what-is-the-weather-like #weather", "zh"),
    ],
)
def test_language_of_short_text_is_detected(text, code):
    assert detect_language(text) == code


@pytest.mark.parametrize("text", ["", "ok", "12345 !!!", "😀😀😀😀😀", "@alice #weather https://example.com/hello"])
def test_text_with_too_few_letters_is_undetermined(text):
    assert detect_language(text) == "und"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("晚安[月亮]", "zh"),
        ("哈哈哈[嘻嘻][嘻嘻]", "zh"),
        ("好美 (°ω°) nice", "zh"),
        ("ㅋㅋㅋ 대박 ok", "ko"),
        ("東京駅に到着", "ja"),
        ("I finally visited 北京 with my family last summer", "en"),
        ("Привіт, як справи у тебе сьогодні?", "uk"),
    ],
)
def test_the_language_is_written_in_the_dominant_script(text, code):
    assert detect_language(text) == code
