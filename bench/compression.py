"""`face-bench stills` and `video`: rate against quality, beside the peers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..codec import Region
from . import curves
from .identity import Gallery, people_named
from .jobs import Job, Runner
from .metrics import TITLES
from .peers import STILL_PEERS, VIDEO_PEERS, Peer, choose
from .points import Ours, Point, data_url, original_description, our_point, peer_curve, samples
from .report import Cell, Face, Report, Table
from .subjects import Subject, Subjects, spread

Curves = dict[str, dict[str, list[Point]]]  # by codec, then by file name

K_VALUES = (0, 5, 10, 25, 50, 100, 200, 400, 800)
K_BUDGET = 2000  # ample, so that k is what limits the picture
K_FACES = 12
COUNTED = {"payload": "bare payloads", "file": "whole files"}
FORMS = {"ssim": "{:.3f}", "texture_mse": "{:.0f}", "identity": "{:.3f}", "matched": "{:.0%}"}
METHOD = (
    "Every codec gets the same 192-pixel crop. Each peer is given its best resolution and quantiser for each face and "
    "rate, with what is not scored smoothed away. Bare payloads leave out the peers' containers, parameter sets and "
    "tables; ours are always whole files, counted at their budget even where they use less. A dash means that the "
    "codec cannot go that low for every face."
)


@dataclass(frozen=True)
class Kind:
    title: str
    unit: str
    peers: Sequence[Peer]
    rates: tuple[int, ...]
    shown_rates: tuple[int, ...]
    shown_faces: int


STILLS = Kind("Stills", "bytes", STILL_PEERS, (24, 54, 126, 233, 510, 1000, 2000), (54, 233, 1000), 3)
VIDEO = Kind("Video", "bit/s", VIDEO_PEERS, (300, 600, 1200, 2400, 4800, 9600), (1200, 2400), 1)


@dataclass(frozen=True)
class Settings:
    ours: Ours
    region: Region = "portrait"
    quick: bool = False
    peers: Sequence[str] = ()

    @property
    def scored(self) -> str:
        return f"{self.region}_psnr"


def describe_originals(subjects: Sequence[Subject], person: re.Pattern[str] | None, runner: Runner) -> Gallery:
    found = runner.run("describing faces", {subject.name: Job(original_description, subject) for subject in subjects})
    return Gallery({name: np.array(numbers) for name, numbers in found.items()}, people_named(subjects, person))


def compare(
    kind: Kind, subjects: Subjects, settings: Settings, runner: Runner, gallery: Gallery | None = None
) -> Report:
    peers, missing = choose(kind.peers, settings.peers)
    measured = _measure(kind, subjects.usable, peers, settings, runner, gallery)
    refusals = {
        f"{name} at {point['budget']} {kind.unit}: {point['refused']}"
        for name, curve in measured[Ours.name].items()
        for point in curve
        if "refused" in point
    }
    advantages = [_advantage(kind, measured, counted, settings.scored) for counted in COUNTED]
    others = [figure for figure in TITLES if figure != settings.scored and _has(measured, figure)]
    headline = [_figure(kind, measured, "payload", settings.scored), *advantages]
    details = [
        _figure(kind, measured, "file", settings.scored),
        _bd_rates(measured, settings.scored),
        *_sheets(kind, subjects.usable, peers, settings, runner),
        *(_figure(kind, measured, "payload", figure) for figure in others),
        *([_k_sweep(subjects.usable, settings, runner)] if kind is STILLS else []),
    ]
    records = [
        {"codec": codec, "name": name, **point}
        for codec, faces in measured.items()
        for name, curve in faces.items()
        for point in curve
    ]
    title = f"{kind.title}: {settings.region} region, {len(subjects.usable)} measured"
    notes = [*_losses(kind, advantages[0]), *missing, *subjects.left_out, *sorted(refusals)]
    return Report(title, METHOD, notes, headline, details, records)


def sample_pictures(
    kind: Kind, subjects: Sequence[Subject], peers: Sequence[Peer], settings: Settings, runner: Runner
) -> dict[tuple[str, str], list[Point | None]]:
    """By file name and codec, a decoded picture at each of the kind's shown rates."""
    coders: list[Ours | Peer] = [settings.ours, *peers]
    options = settings.region, kind.shown_rates, settings.quick
    jobs = {
        (subject.name, coder.name): Job(samples, subject, coder, *options) for subject in subjects for coder in coders
    }
    return runner.run("pictures", jobs)


def _measure(
    kind: Kind,
    subjects: Sequence[Subject],
    peers: Sequence[Peer],
    settings: Settings,
    runner: Runner,
    gallery: Gallery | None,
) -> Curves:
    measured = {Ours.name: _our_curves(kind, subjects, settings, runner, bool(gallery))}
    for peer in peers:
        options = peer, settings.region, kind.rates, settings.quick, bool(gallery)
        measured[peer.name] = runner.run(
            peer.name, {subject.name: Job(peer_curve, subject, *options) for subject in subjects}
        )
    for faces in measured.values():
        for name, curve in faces.items():
            for point in curve:
                if gallery and "description" in point:
                    point.update(gallery.judge(name, point.pop("description")))
    return measured


def _our_curves(
    kind: Kind, subjects: Sequence[Subject], settings: Settings, runner: Runner, describe: bool
) -> dict[str, list[Point]]:
    jobs = {
        (subject.name, rate): Job(our_point, subject, settings.ours, settings.region, rate, None, describe)
        for subject in subjects
        for rate in kind.rates
    }
    points = runner.run(Ours.name, jobs)
    if all("refused" in point for point in points.values()):
        raise ValueError(points[subjects[0].name, kind.rates[-1]]["refused"])
    return {
        subject.name: [{"budget": rate, **points[subject.name, rate]} for rate in kind.rates] for subject in subjects
    }


def _has(measured: Curves, figure: str, name: str | None = None) -> bool:
    ours = measured[Ours.name]
    return any(figure in point for curve in ([ours[name]] if name else ours.values()) for point in curve)


def _figure(kind: Kind, measured: Curves, counted: str, figure: str) -> Table:
    names = [name for name in measured[Ours.name] if _has(measured, figure, name)]
    rows: dict[str, list[Cell]] = {
        codec: [
            curves.mean(
                curves.at_rate(faces[name], "budget" if codec == Ours.name else counted, figure, rate) for name in names
            )
            for rate in kind.rates
        ]
        for codec, faces in measured.items()
    }
    title = f"{TITLES[figure]}, {COUNTED[counted]}"
    return Table(title, kind.unit, kind.rates, rows, FORMS.get(figure, "{:.2f}"), chart="log")


def _advantage(kind: Kind, measured: Curves, counted: str, figure: str) -> Table:
    def ratio(peer: list[Point], point: Point) -> float | None:
        return curves.rate_needed(peer, counted, figure, point[figure]) / point["budget"] if figure in point else None

    ours = measured[Ours.name]
    rows: dict[str, list[Cell]] = {
        codec: [
            curves.mean((ratio(faces[name], ours[name][index]) for name in ours), geometric=True)
            for index in range(len(kind.rates))
        ]
        for codec, faces in measured.items()
        if codec != Ours.name
    }
    return Table(f"The peer's rate over ours at equal PSNR, {COUNTED[counted]}", kind.unit, kind.rates, rows, "{:.2f}×")


def _losses(kind: Kind, advantage: Table) -> list[str]:
    lines = []
    for peer, ratios in advantage.rows.items():
        if lost := [
            str(rate) for rate, ratio in zip(kind.rates, ratios, strict=True) if isinstance(ratio, float) and ratio < 1
        ]:
            lines.append(f"We lose to {peer}'s bare payloads at {', '.join(lost)} {kind.unit}.")
    return lines


def _bd_rates(measured: Curves, figure: str) -> Table:
    def change(faces: dict[str, list[Point]], counted: str) -> float | None:
        ratios = (curves.bd_ratio(ours, faces[name], counted, figure) for name, ours in measured[Ours.name].items())
        ratio = curves.mean(ratios, geometric=True)
        return ratio and ratio - 1

    rows: dict[str, list[Cell]] = {
        codec: [change(faces, counted) for counted in COUNTED]
        for codec, faces in measured.items()
        if codec != Ours.name
    }
    return Table("BD-rate: below zero, we need fewer bytes", "against", list(COUNTED.values()), rows, "{:+.0%}")


def _sheets(
    kind: Kind, subjects: Sequence[Subject], peers: Sequence[Peer], settings: Settings, runner: Runner
) -> list[Table]:
    shown = spread(subjects, 1 if settings.quick else kind.shown_faces)
    pictures = sample_pictures(kind, shown, peers, settings, runner)
    codecs = [Ours.name, *(peer.name for peer in peers)]
    tables = []
    for subject in shown:
        rows: dict[str, list[Cell]] = {}
        for index, rate in enumerate(kind.shown_rates):
            found = (pictures[subject.name, codec][index] for codec in codecs)
            faces = [
                Face(point["picture"], f"file: {point['file']:.0f} {kind.unit}") if point else None for point in found
            ]
            rows[str(rate)] = [Face(data_url(subject.frames[-1]), ""), *faces]
        tables.append(Table(f"{subject.name} at equal payloads", kind.unit, ["original", *codecs], rows))
    return tables


def _k_sweep(subjects: Sequence[Subject], settings: Settings, runner: Runner) -> Table:
    faces = spread(subjects, 1 if settings.quick else K_FACES)
    jobs = {
        (subject.name, k): Job(our_point, subject, settings.ours, settings.region, K_BUDGET, k, False)
        for subject in faces
        for k in K_VALUES
    }
    points = runner.run("sweep over k", jobs)
    titles = {"file": "Bytes", **{figure: TITLES[figure] for figure in (settings.scored, "texture_mse", "shape_me")}}
    rows: dict[str, list[Cell]] = {
        title: [curves.mean(points[subject.name, k].get(figure) for subject in faces) for k in K_VALUES]
        for figure, title in titles.items()
    }
    return Table(
        f"At most k appearance parameters and {K_BUDGET} bytes, {len(faces)} measured", "k", K_VALUES, rows, "{:.1f}"
    )
