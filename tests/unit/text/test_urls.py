import pytest

from feedmesh.core.urls import format_display_url, is_web_url

LONGEST = "https://example.com/".ljust(2048, "a")


@pytest.mark.parametrize("url", ["HTTP://example.com", "https://例子.中国/路?a#b", "http://[2001:db8::1]:8/", LONGEST])
def test_web_urls_are_accepted(url):
    assert is_web_url(url)


@pytest.mark.parametrize(
    "url",
    [
        *("", "example.com", "//example.com", "javascript:alert(1)", "ftp://example.com", LONGEST + "a"),
        *("http://", "http:///a", "http://:80", "http://[bad", "http://a.com:x", "http://a.com\\@b.com"),
        *(" http://a.com", "http://a.com/a b", "http://a.com/\n", "http://a.com/\x00", "http://a.com/\u202e"),
    ],
)
def test_invalid_and_non_http_urls_are_rejected(url):
    assert not is_web_url(url)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://www.Example.com/", "example.com"),
        ("example.com/a?b#c", "example.com/a?b#c"),
        ("https://bank.com@example.com/a", "example.com/a"),
        (LONGEST, "example.com/".ljust(39, "a") + "…"),
        (f"https://{'a' * 50}.com/path", f"{'a' * 50}.com/…"),
    ],
)
def test_display_url_never_truncates_the_host(url, expected):
    assert format_display_url(url) == expected
