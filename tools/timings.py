"""Rewrites the tables of docs/reference/timings.md from the JSON results of `make bench ARGS='wide huge'`."""

import json
import sys
from collections import defaultdict
from pathlib import Path

_PAGE_PATH = Path("docs/reference/timings.md")
_DATASETS = ("small", "tenfold", "huge")
_SECTIONS = ("RPCs", "Routes", "Commands")


def get_section(call_name):
    if call_name.startswith("feedmesh "):
        return "Commands"
    return "Routes" if " /" in call_name else "RPCs"


def load_medians(result_paths):
    """Returns the median latencies in milliseconds, by section, call name and data set."""
    medians = {section: defaultdict(dict) for section in _SECTIONS}
    for path in result_paths:
        for result in json.loads(Path(path).read_text()):
            call_name, _, dataset = result["name"].rpartition(": ")
            if dataset in _DATASETS:
                medians[get_section(call_name)][call_name][dataset] = result["median"]
    return medians


def format_latency(milliseconds):
    if milliseconds is None:
        return ""
    return f"{milliseconds:,.1f}" if milliseconds < 10 else f"{milliseconds:,.0f}"


def format_section(section, medians_by_call):
    text = f"\n## {section}\n\n| | {' | '.join(map(str.title, _DATASETS))} |\n| --- |{' ---: |' * len(_DATASETS)}\n"
    for call_name in sorted(medians_by_call, key=lambda name: -medians_by_call[name].get("tenfold", 0)):
        cells = (format_latency(medians_by_call[call_name].get(dataset)) for dataset in _DATASETS)
        text += f"| `{call_name}` | {' | '.join(cells)} |\n"
    return text


def main(result_paths):
    introduction = _PAGE_PATH.read_text().partition(f"\n## {_SECTIONS[0]}")[0]
    sections = (format_section(section, medians) for section, medians in load_medians(result_paths).items())
    _PAGE_PATH.write_text(introduction + "".join(sections))


if __name__ == "__main__":
    main(sys.argv[1:])
