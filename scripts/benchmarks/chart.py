"""Draws gpucomp beside each workload's fastest peer, from the table that a run printed."""

import importlib
import re
from collections.abc import Iterable
from typing import NamedTuple, TextIO

from .peers import PEERS
from .workloads import WORKLOADS

OUR_COLOUR, PEER_COLOUR = "#1a7f37", "#8c959f"


class Bar(NamedTuple):
    milliseconds: float
    tool: str
    wrong: str


def read_bars(lines: Iterable[str]) -> dict[str, tuple[Bar, Bar]]:
    """For each workload that has both: gpucomp, timed as the peers are, and the fastest of them."""
    ours: dict[str, Bar] = {}
    peers: dict[str, list[Bar]] = {}
    for fields in (re.split(r"  +", line.strip()) for line in lines):
        if fields[0] not in WORKLOADS or len(fields) < 5:
            continue
        name, tool, _, wall, wrong = fields[:5]
        if tool in PEERS:
            peers.setdefault(name, []).append(Bar(float(wall), PEERS[tool].title, wrong))
        elif tool.startswith("gpucomp " if WORKLOADS[name].whole_process else "gpucomp.knn"):
            ours[name] = Bar(float(wall), "gpucomp", wrong)
    return {name: (bar, min(peers[name])) for name, bar in ours.items() if name in peers}


def draw(bars: dict[str, tuple[Bar, Bar]], svg: TextIO) -> None:
    """Each pair has its own linear scale, so that the lengths show the ratio."""
    importlib.import_module("matplotlib").rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gpucomp"})
    figure = importlib.import_module("matplotlib.figure").Figure((8, 0.55 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for place, pair in enumerate(bars.values()):
        for shift, colour, bar in zip((-0.19, 0.19), (OUR_COLOUR, PEER_COLOUR), pair, strict=True):
            drawn = axes.barh(place + shift, bar.milliseconds / max(pair).milliseconds, 0.36, color=colour)
            errors = f", {bar.wrong} of lists wrong" if float(bar.wrong.rstrip("%")) else ""
            axes.bar_label(drawn, [f"{bar.tool}: {bar.milliseconds:,.1f} ms{errors}"], padding=4, fontsize=9)
    axes.set(xlim=(0, 2), ylim=(len(bars) - 0.5, -0.5), xticks=[], yticks=range(len(bars)), yticklabels=list(bars))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
