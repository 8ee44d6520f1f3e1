"""A table's rows as lines, in a figure that is legible at a phone's width."""

import io

from matplotlib.figure import Figure

from .curves import Estimate
from .tables import Table

SIZE = (3.7, 3.5)  # inches: 355 CSS pixels wide
OURS = "facewire"
COLOURS = {
    OURS: "#000000",
    f"{OURS} with voice": "#666666",
    "JPEG": "#8c564b",
    "WebP": "#009e73",
    "AVIF": "#e69f00",
    "JPEG XL": "#56b4e9",
    "JPEG 2000": "#999933",
    "x264": "#8c564b",
    "VP9": "#009e73",
    "x265": "#0072b2",
    "HEVC intra": "#0072b2",
    "AV1": "#d55e00",
    "AV1 intra": "#d55e00",
    "VVC": "#aa4499",
    "VVC intra": "#aa4499",
}


def chart(table: Table, kind: str = "svg", size: tuple[float, float] = SIZE) -> bytes:
    """A codec has one colour in every report. An estimate is a hollow mark, reached by a dotted line."""
    assert table.axis
    figure = Figure(size, layout="constrained")
    label = f"{table.axis.title}\n{table.axis.better} is better"
    axes = figure.add_subplot(xscale=table.chart, xlabel=table.corner, ylabel=label)
    for name, row in table.rows.items():
        colour, width = COLOURS.get(name), 2.4 if name.startswith(OURS) else 1.2
        known = [cell if isinstance(cell, float) else float("nan") for cell in row]
        measured = [float("nan") if isinstance(cell, Estimate) else cell for cell in known]
        axes.plot(table.columns, known, "o:", color=colour, linewidth=1, markersize=4, markerfacecolor="white")
        axes.plot(table.columns, measured, "o-", color=colour, linewidth=width, markersize=4, label=name)
    if "×" in table.form:
        axes.axhline(1, color="grey", linewidth=1)  # where neither wins
    axes.set_xticks(table.columns, list(map(str, table.columns)))
    axes.locator_params("y", steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter("{x:.0%}" if "%" in table.form else "{x:g}×" if "×" in table.form else "{x:g}")
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    columns = 2 if max(map(len, table.rows)) > len("HEVC intra") else 3
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, columnspacing=1, handlelength=1.4)
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=130)
    return file.getvalue()
