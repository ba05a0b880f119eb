"""Plots docs/operations/latency.png from the JSON results of `make bench`."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib import pyplot


def main(result_path):
    series = defaultdict(list)
    for result in json.loads(Path(result_path).read_text()):
        if match := re.fullmatch(r"Open loop at \d+%: (\w+)", result["name"]):
            series[match[1]].append(result["median"])
    figure, axes = pyplot.subplots(figsize=(6.4, 3.4), layout="constrained")
    for name in ("p99", "median"):
        axes.plot(series["rate"], series[name], marker="o", label=name)
    axes.set(xlabel="Calls per second, open loop", ylabel="Latency (ms)", xlim=0, ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig("docs/operations/latency.png", dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])
