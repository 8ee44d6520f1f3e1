"""`face-bench stills`, `video` and `calls`: rate against quality, beside the peers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..codec import DEFAULT_BYTES
from . import curves
from .contest import Contest
from .identity import Gallery, people_named
from .jobs import Job, Runner
from .metrics import METRICS, PARTS, Metric
from .peers import STILL_PEERS, VIDEO_PEERS, Peer, choose
from .points import Ours, Point, as_shown, original_description, our_point, peer_curve
from .report import Report
from .subjects import FPS, Subject, Subjects, spread
from .tables import Cell, Rows, Sheet, Table, data_url

Curves = dict[str, dict[str, list[Point]]]  # by codec, then by file name

K_VALUES = (0, 5, 10, 25, 50, 100, 200, 400, 800)
K_BUDGET = 2000  # ample, so that k is what limits the picture
K_FACES = 12
CALL_LOSS, CALL_KEY_SECONDS = 0.1, 5
COUNTED = {"payload": "bare payloads", "file": "whole files"}
ADVANTAGE = Metric("facewire's advantage", "{:.2f}×", "higher")
METHOD = (
    "Every codec gets the same 192-pixel crop. Each peer is tried at several resolutions and quantisers for each face, "
    "and its figures are read off the best of them. For its figures, what counts for less is first smoothed for it, "
    "which raises its score. In the pictures no portrait is smoothed, and what the region does not score is grey. "
    "facewire's whole files are counted at their budget, even where they use less."
)


@dataclass(frozen=True)
class Workload:
    """`usual_rate` is the codec's default, at which the verdict is given."""

    title: str
    unit: str
    peers: Sequence[Peer]
    rates: tuple[int, ...]
    usual_rate: int
    shown_rates: tuple[int, ...]
    shown_faces: int
    sweeps_k: bool = False
    expects_loss: bool = False

    def at(self, rates: Sequence[int]) -> "Workload":
        """The same at these rates only, if any are given."""
        if not rates:
            return self
        usual = min(rates, key=lambda rate: abs(rate - self.usual_rate))
        return replace(self, rates=tuple(sorted(set(rates))), usual_rate=usual, shown_rates=(usual,), sweeps_k=False)


_SIZES = (24, 54, 126, DEFAULT_BYTES, 510, 1000, 2000)
STILLS = Workload("Stills", "bytes", STILL_PEERS, _SIZES, DEFAULT_BYTES, (54, DEFAULT_BYTES, 1000), 3, sweeps_k=True)
VIDEO = Workload("Video", "bit/s", VIDEO_PEERS, (300, 600, 1200, 2400, 4800, 9600), 2400, (1200, 2400), 1)
CALLS = replace(VIDEO, title="Calls", rates=VIDEO.rates[1:], expects_loss=True)


def describe_originals(subjects: Sequence[Subject], person: re.Pattern[str] | None, runner: Runner) -> Gallery:
    found = runner.run("describing faces", {subject.name: Job(original_description, subject) for subject in subjects})
    return Gallery({name: np.array(numbers) for name, numbers in found.items()}, people_named(subjects, person))


def compare(
    workload: Workload, subjects: Subjects, contest: Contest, runner: Runner, gallery: Gallery | None = None
) -> Report:
    peers, missing = choose(workload.peers, contest.peer_names)
    method = METHOD
    if workload.expects_loss:
        protected = replace(contest.conditions, expect_loss=CALL_LOSS, key_interval=CALL_KEY_SECONDS * FPS)
        contest = replace(contest, conditions=protected)
        method += (
            f" facewire is told to expect {CALL_LOSS:.0%} loss, and the peers send a key frame every "
            f"{CALL_KEY_SECONDS} s. Nothing is lost."
        )
    originals = list(map(contest.original, subjects.usable))
    measured = _measure(workload, originals, peers, contest, runner, gallery)
    records = [
        {"codec": codec, "name": name, **point}
        for codec, faces in measured.items()
        for name, curve in faces.items()
        for point in curve
    ]
    refusals = [f"{at['name']} at {at['budget']} {workload.unit}: {at['refused']}" for at in records if "refused" in at]
    figures = {
        figure: _figure(workload, measured, "payload", figure)
        for figure in METRICS
        if any(figure in record for record in records)
    }
    payloads, files = (_advantage(workload, measured, counted) for counted in COUNTED)
    sheets = _sheets(workload, originals, peers, contest, runner)
    pictures = sheets.pop(workload.usual_rate)
    headline = [payloads, _our_figures(workload, figures), figures.pop("quality")]
    details: list[Table | Sheet] = [
        files,
        _figure(workload, measured, "file", "quality"),
        *([_bd_rates(measured)] if len(workload.rates) >= curves.MIN_BD_POINTS else []),
        *figures.values(),
        *(sheet for at_one_rate in sheets.values() for sheet in at_one_rate),
        *([_k_sweep(originals, contest, runner)] if workload.sweeps_k else []),
    ]
    notes = [*contest.notes, *missing, *subjects.left_out, *refusals]
    title = contest.title(workload.title, len(originals))
    return Report(title, verdict(workload, payloads), method, notes, pictures, headline, details, records)


def verdict(workload: Workload, advantages: Table) -> str:
    """Against the peer that comes nearest at each rate."""
    nearest = {
        rate: min(known)
        for index, rate in enumerate(workload.rates)
        if (known := [(cell, peer) for peer, row in advantages.rows.items() if isinstance(cell := row[index], float)])
    }
    if workload.usual_rate not in nearest:
        return f"Nothing could be compared at {workload.usual_rate} {workload.unit}: see the notes under Method."
    ratio, peer = nearest[workload.usual_rate]
    wins = ratio >= 1
    outcome = f"facewire wins: the best peer, {peer}," if wins else f"{peer} wins: it"
    opening = (
        f"At {workload.usual_rate} {workload.unit} {outcome} needs {advantages.text(ratio)} "
        f"{'as many bytes' if wins else 'the bytes of facewire'} for the same quality"
    )
    if upsets := [str(rate) for rate, (other, _) in nearest.items() if (other >= 1) != wins]:
        return f"{opening}, but {'a peer' if wins else 'facewire'} wins at {', '.join(upsets)} {workload.unit}."
    if len(nearest) > 1:
        span = f"from {min(nearest)} to {max(nearest)} {workload.unit}"
        return f"{opening}, and facewire {'leads' if wins else 'trails'} {span}."
    return f"{opening}."


def _measure(
    workload: Workload,
    subjects: Sequence[Subject],
    peers: Sequence[Peer],
    contest: Contest,
    runner: Runner,
    gallery: Gallery | None,
) -> Curves:
    conditions, rates = replace(contest.conditions, identity=bool(gallery)), workload.rates
    jobs = {
        (face.name, rate): Job(our_point, face, contest.ours, conditions, rate) for face in subjects for rate in rates
    }
    points = runner.run(Ours.name, jobs)
    if all("refused" in point for point in points.values()):
        raise ValueError(points[subjects[0].name, rates[-1]]["refused"])
    measured = {Ours.name: {face.name: [{"budget": at, **points[face.name, at]} for at in rates] for face in subjects}}
    for peer in peers:
        measured[peer.name] = runner.run(
            peer.name, {face.name: Job(peer_curve, face, peer, conditions, rates) for face in subjects}
        )
    for faces in measured.values():
        for name, curve in faces.items():
            for point in curve:
                if gallery and "description" in point:
                    point.update(gallery.match(name, point.pop("description")))
    return measured


def _figure(workload: Workload, measured: Curves, counted: str, figure: str) -> Table:
    ours = {name: curve for name, curve in measured[Ours.name].items() if any(figure in point for point in curve)}

    def cell(codec: str, index: int) -> Cell:
        if codec == Ours.name:
            return curves.mean(curve[index].get(figure) for curve in ours.values())
        return curves.mean(
            curves.at_rate(measured[codec][name], counted, figure, workload.rates[index]) for name in ours
        )

    rows = {codec: [cell(codec, index) for index in range(len(workload.rates))] for codec in measured}
    metric = METRICS[figure]
    return Table(f"{metric.title}, {COUNTED[counted]}", workload.unit, workload.rates, rows, metric.form, metric)


def _our_figures(workload: Workload, figures: dict[str, Table]) -> Table:
    rows: Rows = {
        METRICS[figure].title: list(map(table.text, table.rows[Ours.name]))
        for figure, table in figures.items()
        if figure in (*PARTS, "flicker", "dists")
    }
    return Table("What facewire delivers", workload.unit, workload.rates, rows)


def _advantage(workload: Workload, measured: Curves, counted: str) -> Table:
    def ratio(peer: list[Point], point: Point) -> float | None:
        return curves.advantage(peer, counted, point["quality"], point["budget"]) if "quality" in point else None

    ours = measured[Ours.name]
    rows: Rows = {
        codec: [
            curves.mean((ratio(faces[name], ours[name][index]) for name in ours), geometric=True)
            for index in range(len(workload.rates))
        ]
        for codec, faces in measured.items()
        if codec != Ours.name
    }
    title = f"Advantage over each peer's {COUNTED[counted]}"
    return Table(title, workload.unit, workload.rates, rows, ADVANTAGE.form, ADVANTAGE)


def _bd_rates(measured: Curves) -> Table:
    def change(faces: dict[str, list[Point]], counted: str) -> float | None:
        ratios = (curves.bd_ratio(ours, faces[name], counted, "quality") for name, ours in measured[Ours.name].items())
        ratio = curves.mean(ratios, geometric=True)
        return ratio and ratio - 1

    rows: Rows = {
        codec: [change(faces, counted) for counted in COUNTED]
        for codec, faces in measured.items()
        if codec != Ours.name
    }
    return Table("BD-rate: below zero, facewire needs fewer bytes", "against", list(COUNTED.values()), rows, "{:+.0%}")


def _sheets(
    workload: Workload, subjects: Sequence[Subject], peers: Sequence[Peer], contest: Contest, runner: Runner
) -> dict[int, list[Sheet]]:
    shown = spread(subjects, 1 if contest.conditions.quick else workload.shown_faces)
    urls = contest.pictures(shown, peers, workload.shown_rates, runner)

    def sheet(subject: Subject, rate: int) -> Sheet:
        original = data_url(as_shown(subject, subject.frames[-1], contest.conditions.region))
        copies = {codec: url for (name, codec, at), url in urls.items() if (name, at) == (subject.name, rate)}
        title = f"{subject.name} in {rate} {workload.unit} of payload{', last frame' * bool(subject.fps)}"
        return Sheet(title, {"original": original, **copies})

    return {rate: [sheet(subject, rate) for subject in shown] for rate in workload.shown_rates}


def _k_sweep(subjects: Sequence[Subject], contest: Contest, runner: Runner) -> Table:
    faces = spread(subjects, 1 if contest.conditions.quick else K_FACES)
    conditions = replace(contest.conditions, dists=False)
    jobs = {
        (face.name, k): Job(our_point, face, contest.ours, conditions, K_BUDGET, k) for face in faces for k in K_VALUES
    }
    points = runner.run("sweep over k", jobs)
    titles = {"file": "Bytes", **{figure: METRICS[figure].title for figure in ("face_psnr", "texture_mse", "shape_me")}}
    rows: Rows = {
        title: [curves.mean(points[face.name, k].get(figure) for face in faces) for k in K_VALUES]
        for figure, title in titles.items()
    }
    return Table(
        f"At most k appearance parameters and {K_BUDGET} bytes, {len(faces)} measured", "k", K_VALUES, rows, "{:.1f}"
    )
