import csv
import io
import json
import re

import pytest
from browsing import chromium, hold_like_a_phone, needs_chromium

from facewire.bench.charts import COLOURS, chart
from facewire.bench.compression import ADVANTAGE, STILLS, verdict
from facewire.bench.curves import Estimate
from facewire.bench.metrics import METRICS
from facewire.bench.peers import STILL_PEERS, VIDEO_PEERS
from facewire.bench.report import Report
from facewire.bench.tables import Sheet, Table, data_url

RATES = (54, 231, 1000)


def advantages(**rows):
    return Table("Advantage", "bytes", RATES, rows, ADVANTAGE.form, ADVANTAGE)


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))


@pytest.mark.parametrize(
    ("av1", "sentence"),
    [
        (
            [3.0, 2.0, 1.1],
            "facewire wins: the best peer, AV1, needs 2.00× .* leads from 54 to 1000",
        ),
        ([3.0, Estimate(2), 0.9], "facewire wins: .* needs ≈2.00× .*, but a peer wins at 1000 bytes."),
        ([1.2, 0.8, 0.7], "AV1 wins: it needs 0.80× the bytes of facewire .*, but facewire wins at 54 bytes."),
    ],
)
def test_the_verdict_says_who_wins_where_and_by_how_much(av1, sentence):
    assert re.match(f"At 231 bytes {sentence}", verdict(STILLS.at(RATES), advantages(JPEG=[None, 5.0, 3.0], AV1=av1)))


def test_an_estimate_is_marked_in_every_file_and_explained():
    files = Report("", "", "", [], [], [advantages(AV1=[None, 2.0, Estimate(1.5)])], [], []).files()
    assert all(text in files[".html"].decode() for text in ("<td>2.00×", "<td>≈1.50×", "<dt>≈", "<dt>–", "<dt>Peer"))
    assert b"Flicker" not in files[".html"]
    assert json.loads(files[".json"])["tables"][0]["estimates"] == [["AV1", 1000]]
    assert [row[2:] for row in rows_of(files["-tables.csv"])[2:]] == [["231", "2.0", "False"], ["1000", "1.5", "True"]]


def test_a_chart_says_what_is_better_in_the_tables_own_form():
    metric = METRICS["matched"]
    drawn = chart(Table("", "bytes", RATES, {"WebP": [0.2, 0.4, 1.0]}, metric.form, metric)).decode()
    assert all(text in drawn for text in (metric.title, "higher is better", "<!-- 100% -->", COLOURS["WebP"]))


@pytest.mark.parametrize("peers", [STILL_PEERS, VIDEO_PEERS], ids=["stills", "video"])
def test_each_peer_has_a_colour_of_its_own(peers):
    assert len({COLOURS[peer.name] for peer in peers}) == len(peers)


def test_names_stay_text_in_every_file():
    name = '=1+1,"<script>'
    table, sheet = Table(name, name, [name], {name: [name]}), Sheet(name, {name: "data:,"})
    files = Report(name, name, name, [name], [sheet], [table], [], [{"name": name, "x": -1}]).files()
    assert b"<script>" not in files[".html"]
    assert rows_of(files[".csv"]) == [["name", "x"], [f"'{name}", "-1"]]
    assert rows_of(files["-tables.csv"])[1][:4] == [f"'{name}"] * 4
    assert json.loads(files[".json"])["records"][0]["name"] == name


@needs_chromium
def test_a_report_is_legible_on_a_phone(tmp_path, portrait):
    wide = Table("Quality", "bytes", STILLS.rates, {"JPEG 2000": [Estimate(30)] * 7}, axis=METRICS["quality"])
    sheet = Sheet("a" * 80, dict.fromkeys("abcdefgh", data_url(portrait[::8, ::8])))
    page = tmp_path / "report.html"
    page.write_bytes(Report("Stills", "We win.", "", [], [sheet], [wide], [], []).files()[".html"])
    with chromium() as browser:
        hold_like_a_phone(browser)
        browser.get(page.as_uri())
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        drawn = browser.find_element("css selector", "section > img")
        assert drawn.size["width"] > 0.9 * drawn.get_property("naturalWidth")
        order = [browser.find_element("css selector", name).location["y"] for name in ("#verdict", "figure", "table")]
        assert order == sorted(order)
