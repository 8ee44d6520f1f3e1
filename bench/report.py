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
from importlib.resources import files
from typing import Any

from .charts import chart
from .curves import Estimate
from .glossary import terms_in
from .tables import Sheet, Table

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ENDINGS = (".html", ".json", ".csv", "-tables.csv")
CELL_COLUMNS = ("table", "row", "column", "value", "estimate")


@dataclass(frozen=True)
class Report:
    """`verdict` says who wins, where and by how much. The `headline` tables are also worth printing, and `records`
    holds every single measurement."""

    title: str
    verdict: str
    method: str
    notes: Sequence[str]
    pictures: Sequence[Sheet]
    headline: Sequence[Table]
    details: Sequence[Table | Sheet]
    records: Sequence[Mapping[str, Any]]

    @property
    def tables(self) -> list[Table]:
        return [part for part in (*self.headline, *self.details) if isinstance(part, Table)]

    def files(self) -> dict[str, bytes]:
        """By the ending of their names."""
        about = f"facewire {version('facewire')}, Python {platform.python_version()}, {platform.platform()}"
        data = {
            "title": self.title,
            "verdict": self.verdict,
            "about": about,
            "notes": self.notes,
            "tables": list(map(_listed, self.tables)),
            "records": self.records,
        }
        columns = list(dict.fromkeys(column for record in self.records for column in record))
        records: list[Sequence[object]] = [
            columns,
            *([record.get(column) for column in columns] for record in self.records),
        ]
        cells: list[Sequence[object]] = [CELL_COLUMNS, *(cell for table in self.tables for cell in _cells(table))]
        contents = self._page(about).encode(), json.dumps(data).encode(), csv_bytes(records), csv_bytes(cells)
        return dict(zip(ENDINGS, contents, strict=True))

    def _page(self, about: str) -> str:
        style = files(__package__).joinpath("report.css").read_text("utf-8")
        shown = [table.text(cell) for table in self.tables for row in table.rows.values() for cell in row]
        labels = [str(label) for table in self.tables for label in (table.title, *table.columns, *table.rows)]
        terms = terms_in(" ".join([self.verdict, *labels, *shown]))
        return "".join(
            [
                '<!doctype html><html lang="en"><meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"{_tag('title', self.title)}<style>{style}</style>{_tag('h1', self.title)}",
                f'<p id="verdict">{escape(self.verdict)}</p>',
                *map(_section, self.pictures),
                *map(_section, self.headline),
                f"<h2>Method</h2>{_tag('p', self.method)}{_tag('p', about)}",
                f"<ul>{''.join(_tag('li', note) for note in self.notes)}</ul>",
                "<h2>Terms</h2>" * bool(terms),
                f"<dl>{''.join(_tag('dt', term) + _tag('dd', meaning) for term, meaning in terms.items())}</dl>",
                *map(_section, self.details),
            ]
        )


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return file.getvalue().encode("utf-8-sig", "surrogateescape")


def _cells(table: Table) -> list[tuple[Any, ...]]:
    return [
        (table.title, name, column, cell, isinstance(cell, Estimate))
        for name, row in table.rows.items()
        for column, cell in zip(table.columns, row, strict=True)
    ]


def _listed(table: Table) -> dict[str, Any]:
    listed = {"title": table.title, "corner": table.corner, "columns": table.columns, "rows": table.rows}
    return listed | {"estimates": [(name, column) for _, name, column, _, is_estimate in _cells(table) if is_estimate]}


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _section(part: Table | Sheet) -> str:
    if isinstance(part, Sheet):
        figures = (
            f'<figure><img src="{url}" alt="">{_tag("figcaption", caption)}</figure>'
            for caption, url in part.pictures.items()
        )
        return f'{_tag("h2", part.title)}<div class="sheet">{"".join(figures)}</div>'
    rows = [
        "".join(_tag("th", column) for column in (part.corner, *part.columns)),
        *(_tag("th", name) + "".join(_tag("td", part.text(cell)) for cell in row) for name, row in part.rows.items()),
    ]
    drawn = ""
    if part.axis and len(part.columns) > 1 and part.rows:
        source = f"data:image/svg+xml;base64,{base64.b64encode(chart(part)).decode()}"
        drawn = f'<img alt="A chart of the table that follows" src="{source}">'
    table = f'<div tabindex="0"><table>{"".join(f"<tr>{row}</tr>" for row in rows)}</table></div>'
    return f"{_tag('h2', part.title)}<section>{drawn}{table}</section>"
