# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Cost against connection count, as SVG."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .figures import Figures

COLOURS = {"stock": "#d55e00", "hawser": "#0072b2"}

# Each phase's title, and how many of the floor's five messages belong to it.
PHASES = {"connect": ("Connecting all at once", 3), "close": ("Closing all at once", 2)}

# A line's parts and workload, its style, and the end of its label.
LINES = ((("curve", "storm"), "burst", "o-", ""), (("scale",), "spread", "s--", ", eight ports"))


def draw(figures: Figures, path: Path) -> None:
    canvas = Canvas(figsize=(9, 3.8), layout="constrained")
    floor = figures.one("small", "floor-window", "exchange")
    panels = canvas.subplots(1, len(PHASES), sharey=True)
    for panel, (phase, (title, messages)) in zip(panels, PHASES.items()):
        panel.set(title=title, xlabel="Connections", xscale="log", yscale="log")
        for stack, colour in COLOURS.items():
            for parts, workload, style, note in LINES:
                points = [f for p in parts for f in figures.select(p, workload, phase, stack)]
                points.sort(key=lambda figure: figure.count)
                if points:
                    counts, costs = [f.count for f in points], [f.each * 1000 for f in points]
                    panel.plot(counts, costs, style, color=colour, label=stack.title() + note)
                for point in (f for f in points if not f.finished):
                    panel.annotate(" at least", (point.count, point.each * 1000), color=colour)
        if floor and floor.clean:
            panel.axhline(floor.each * 1000 * messages / 5, color="grey", ls=":", label="Floor")
        for axis, steps in ((panel.xaxis, (1, 3)), (panel.yaxis, (1, 2, 5))):
            axis.set_major_locator(LogLocator(subs=steps))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
            axis.set_minor_formatter(NullFormatter())
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Milliseconds per connection, in a guest")
    panels[0].legend()
    # The same figures give the same file, with its text as text.
    with matplotlib.rc_context({"svg.hashsalt": "hawser", "svg.fonttype": "none"}):
        canvas.savefig(path, format=path.suffix[1:], metadata={"Date": None, "Creator": None})
