"""Checks extraction against twitter-text's extract.yml, and times it on adversarial text.

Usage: python -m tests.unit.text.conformance PATH
"""

import argparse
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import yaml

from feedmesh.core.text_length import count_graphemes
from feedmesh.text.entities import extract_entities
from tests.unit.text.adversarial import SHAPES, build_adversarial_text

SECTIONS = {
    "mentions": "mentions",
    "mentions_with_indices": "mentions",
    "mentions_or_lists_with_indices": "mentions",
    "urls": "links",
    "urls_with_indices": "links",
    "urls_with_directional_markers": "links",
    "tco_urls_with_params": "links",
    "hashtags": "hashtags",
    "hashtags_from_astral": "hashtags",
    "hashtags_with_indices": "hashtags",
}

SHORT, LONG = 5_000, 40_000
# Linear work grows 8 times between the two lengths, and quadratic work 64 times.
MAX_GROWTH = 24


def get_expected_entities(item, *, lists):
    """Feedmesh deliberately has no list links, so in `@name/list` only `@name` is a mention."""
    if isinstance(item, str):
        return item
    start, end = item["indices"]
    if not lists:
        end -= len(item.get("list_slug", ""))
    return start, end, item.get("screen_name") or item.get("url") or item["hashtag"]


def evaluate_case(case, kind):
    extracted = getattr(extract_entities(case["text"]), kind)
    with_indices = any(isinstance(item, dict) for item in case["expected"])
    actual = [tuple(span) if with_indices else span.value for span in extracted]
    if actual == [get_expected_entities(item, lists=True) for item in case["expected"]]:
        return "passed"
    if actual == [get_expected_entities(item, lists=False) for item in case["expected"]]:
        return "different"
    print(f"FAILED {case['description']}\n  expected {case['expected']}\n  found    {actual}")
    return "failed"


def check_sections(sections):
    everything = []
    for section, kind in SECTIONS.items():
        outcomes = [evaluate_case(case, kind) for case in sections[section]]
        print_section_report(section, outcomes)
        everything += outcomes
    print_section_report("total", everything)
    return "failed" not in everything


def print_section_report(name, outcomes):
    passed, different, failed = map(outcomes.count, ("passed", "different", "failed"))
    print(f"{name:32}{passed:4} passed{different:3} deliberately different{failed:3} failed")


def measure_cpu_seconds(function, text, number=1):
    return min(timeit.repeat(partial(function, text), timer=time.process_time, repeat=3, number=number)) / number


def check_growth():
    linear = True
    slowest = 0
    for function in (extract_entities, count_graphemes):
        for shape in SHAPES:
            short, long = (
                measure_cpu_seconds(function, build_adversarial_text(shape, length)) for length in (SHORT, LONG)
            )
            slowest = max(slowest, long)
            # The ratio of two durations below 1 ms is dominated by timing noise.
            if long > max(short * MAX_GROWTH, 0.001):
                print(f"FAILED {function.__name__} on {shape}: {short * 1e3:.2f} ms grew to {long * 1e3:.2f} ms")
                linear = False
    print(f"{len(SHAPES)} adversarial shapes: at worst {slowest / LONG * 1e6:.1f} µs a character")
    return linear


def report_speed():
    plain = ("Nothing to find here, only words. " * 8)[:256]
    rich = ("".join(f"@user{n} https://example.com/p/{n} " for n in range(6)) + plain)[:256]
    for name, text in (("no entities", plain), ("6 mentions and 6 links", rich)):
        print(f"256 characters, {name}: {measure_cpu_seconds(extract_entities, text, 1000) * 1e6:.1f} µs")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path, help="twitter-text's conformance/extract.yml")
    path = parser.parse_args().path
    if not path.is_file():
        parser.error(f"{path} is not a file")
    conforms = check_sections(yaml.safe_load(path.read_text(encoding="utf-8"))["tests"])
    linear = check_growth()
    report_speed()
    return 0 if conforms and linear else 1


if __name__ == "__main__":
    sys.exit(main())
