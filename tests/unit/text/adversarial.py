"""Adversarial texts that cause backtracking in a naive scanner."""

# Each shape is a prefix, a unit that is repeated to the requested length, and a suffix.
SHAPES = {
    "at signs": ("", "@", ""),
    "chained names": ("", "@a", ""),
    "endless name": ("@", "a", "@"),
    "hash signs": ("", "#", ""),
    "closed tags": ("", "#话", ""),
    "tags inside words": ("", "a#a", ""),
    "tag without a letter": ("#", "1", ""),
    "tag before a scheme": ("#", "http", "://"),
    "one word": ("", "a", " a.b"),
    "labels": ("", "a.", ""),
    "hyphenated labels": ("", "a-.", "com"),
    "accented labels": ("", "é.", "com"),
    "mixed labels": ("", "a.中", ""),
    "labels after a scheme": ("http://", "あ.", ""),
    "schemes": ("", "http://", ""),
    "schemes in labels": ("", "http://a.", ""),
    "trailing dots": ("http://a.com/", ".", ""),
    "open brackets": ("", "a.com/(", ""),
    "unclosed bracket": ("a.com/(", "(a)", ""),
    "overlong link": ("", "http://a.com/?", ""),
    "overlong short links": ("", "t.co/" + "a" * 41 + "?", ""),
    "fragments": ("a.com/", "#éé", ""),
    "port": ("a.com:", "1", ""),
    "flags": ("", "🇩🇪", ""),
    "accents": ("#a", "\u0301", ""),
    "joined emoji": ("", "👩\u200d", ""),
}


def build_adversarial_text(shape, length):
    head, unit, tail = SHAPES[shape]
    return head + unit * (length // len(unit)) + tail
