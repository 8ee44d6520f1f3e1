"""A benchmark's results as a self-contained page, as JSON and as CSV."""

import base64
import csv
import io
import json
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.metadata import version
from typing import Any, Literal

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em; color: #1c1c1c; background: white }
p, ul { max-width: 56em }
h2 { font-size: 1.1em; margin: 2em 0 0.5em }
section { display: flex; flex-wrap: wrap; gap: 1.5em; align-items: center }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 0.2em 0.6em; text-align: right; border-bottom: 1px solid #ddd }
th:first-child { text-align: left }
td:has(img) { padding: 2px; font-size: 12px; text-align: center; vertical-align: top }
td img { display: block; width: 144px }
"""


@dataclass(frozen=True)
class Face:
    url: str
    caption: str


Cell = float | str | Face | None


@dataclass(frozen=True)
class Table:
    """`form` formats the numbers. With `chart`, the columns are numbers and each row is also drawn as a line."""

    title: str
    corner: str
    columns: Sequence[Any]
    rows: Mapping[str, Sequence[Cell]]
    form: str = "{:.2f}"
    chart: Literal["log", "linear"] | None = None

    def text(self, cell: Cell) -> str:
        if isinstance(cell, Face):
            return cell.caption
        return "–" if cell is None else cell if isinstance(cell, str) else self.form.format(cell)


@dataclass(frozen=True)
class Report:
    """`headline` holds the tables that are also worth printing, and `records` every single measurement."""

    title: str
    method: str
    notes: Sequence[str]
    headline: Sequence[Table]
    details: Sequence[Table]
    records: Sequence[Mapping[str, Any]]

    def files(self) -> dict[str, bytes]:
        """By extension."""
        tables = [*self.headline, *self.details]
        about = f"facewire {version('facewire')}, Python {platform.python_version()}, {platform.platform()}"
        page = (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(self.title)}</title>'
            f"<style>{STYLE}</style><h1>{escape(self.title)}</h1><p>{escape(self.method)}</p><p>{escape(about)}</p>"
            f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in self.notes)}</ul>{''.join(map(_section, tables))}"
        )
        listed = [
            {"title": table.title, "corner": table.corner, "columns": table.columns, "rows": table.rows}
            for table in tables
            if not any(isinstance(cell, Face) for row in table.rows.values() for cell in row)
        ]
        data = {"title": self.title, "about": about, "notes": self.notes, "tables": listed, "records": self.records}
        columns = list(dict.fromkeys(column for record in self.records for column in record))
        sheet = csv_lines([columns, *([record.get(column) for column in columns] for record in self.records)])
        return {".html": page.encode(), ".json": json.dumps(data).encode(), ".csv": sheet.encode("utf-8-sig")}


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    file = io.StringIO()
    for row in rows:
        csv.writer(file).writerow(
            f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
            for cell in row
        )
    return file.getvalue()


def chart(table: Table, kind: str = "svg") -> bytes:
    """The first row is drawn bold."""
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.add_subplot(xscale=table.chart, xlabel=table.corner, title=table.title)
    for number, (name, row) in enumerate(table.rows.items()):
        values = [cell if isinstance(cell, float) else float("nan") for cell in row]
        axes.plot(table.columns, values, marker="o", markersize=3, label=name, linewidth=1.1 if number else 2.8)
    axes.set_xticks(table.columns, list(map(str, table.columns)))
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=130)
    return file.getvalue()


def _section(table: Table) -> str:
    def cell(value: Cell) -> str:
        picture = f'<img src="{value.url}" alt="">' if isinstance(value, Face) else ""
        return f"<td>{picture}{escape(table.text(value))}</td>"

    head = "".join(f"<th>{escape(str(column))}</th>" for column in (table.corner, *table.columns))
    body = "".join(f"<tr><th>{escape(name)}</th>{''.join(map(cell, row))}</tr>" for name, row in table.rows.items())
    drawn = (
        f'<img alt="" src="data:image/svg+xml;base64,{base64.b64encode(chart(table)).decode()}">' if table.chart else ""
    )
    return f"<h2>{escape(table.title)}</h2><section>{drawn}<table><tr>{head}</tr>{body}</table></section>"
