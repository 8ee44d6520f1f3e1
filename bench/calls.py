"""`face-bench link`: calls over each simulated radio at rising loss, on the virtual clock."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import pairwise, product

import numpy as np

from ..channel.profile import Profile
from ..channel.profiles import DEFAULT_PROFILE, PROFILES
from ..channel.radio import Radio, Transit
from ..codec import Region, VideoEncoder
from ..link.events import FrameShown
from ..link.plan import VideoPlan, carries_video, plan_video
from ..link.receiver import Receiver
from ..link.virtual import run_call
from ..models.arrays import Array, Picture
from . import curves
from .compression import Settings
from .jobs import Job, Runner
from .metrics import TITLES, quality
from .peers import AV1, X265, Peer, choose
from .points import Ours, Point
from .report import Cell, Report, Table
from .subjects import FPS, SIDE, Subject, Subjects
from .tuning import Tuner

Shown = dict[int, tuple[float, Picture]]  # by frame number: when it reached the screen, and how it looked

LOSSES = (0, 10, 20, 30)  # percent
SECONDS = 25
SETTLING = 5  # seconds at the start that are not scored
SEEDS = 3
KEY_SECONDS = (2, 6)
METHOD = (
    f"Each clip is played forwards and backwards for {SECONDS} s through the simulated radio, with {SEEDS} seeds, and "
    f"scored from {SETTLING} s on. PSNR is that of whatever is on the screen, frozen or not. Delay runs from capture "
    "to display, the link's own included. Our sender is told the loss. The peers send bare payloads in packets like "
    f"ours, at a constant quantiser that fills the link, with a key frame every {KEY_SECONDS[0]} or {KEY_SECONDS[1]} "
    "s, whichever scores better; after a loss they freeze until a whole key frame comes. A dash means that nothing "
    "fits the link or nothing was shown."
)


def compare_calls(subjects: Subjects, profiles: Sequence[Profile], settings: Settings, runner: Runner) -> Report:
    """With no profiles, all the built-in ones that carry video are taken."""
    peers, missing = choose((X265, AV1), settings.peers)
    notes = [*missing, *subjects.left_out]
    if not profiles and settings.quick:
        profiles = [PROFILES[DEFAULT_PROFILE]]
    elif not profiles:
        profiles = [profile for profile in PROFILES.values() if carries_video(profile)]
        notes.append(f"These carry no video: {', '.join(name for name in PROFILES if PROFILES[name] not in profiles)}.")
    jobs = {}
    for subject, profile in product(subjects.usable, profiles):
        for loss in LOSSES:
            job = Job(our_call, subject, settings.ours, settings.region, profile, loss)
            jobs[subject.name, Ours.name, profile.name, loss] = job
        for peer in peers:
            job = Job(peer_calls, subject, peer, settings.region, profile, _plan(profile), settings.quick)
            jobs[subject.name, peer.name, profile.name, 0] = job
    records = [
        {"name": name, "codec": codec, "profile": link, **point}
        for (name, codec, link, _), points in runner.run("calls", jobs).items()
        for point in points
    ]
    codecs = [Ours.name, *(peer.name for peer in peers)]
    figures = {
        "psnr": (TITLES[settings.scored], "{:.1f}"),
        "frozen": ("Share of the time frozen", "{:.0%}"),
        "delay": ("Delay, 95th percentile (s)", "{:.1f}"),
    }

    def table(name: str, figure: str) -> Table:
        def cell(codec: str, loss: int) -> Cell:
            key = codec, name, loss
            return curves.mean(
                call.get(figure) for call in records if (call["codec"], call["profile"], call["loss"]) == key
            )

        rows = {codec: [cell(codec, loss) for loss in LOSSES] for codec in codecs}
        return Table(f"{name}: {figures[figure][0]}", "loss (%)", LOSSES, rows, figures[figure][1], chart="linear")

    headline = [table(profile.name, "psnr") for profile in profiles]
    details = [table(profile.name, figure) for profile in profiles for figure in ("frozen", "delay")]
    title = f"Calls over radios: {settings.region} region, {len(subjects.usable)} measured"
    return Report(title, METHOD, notes, headline, details, records)


def our_call(subject: Subject, ours: Ours, region: Region, profile: Profile, loss: int) -> list[Point]:
    link, model = replace(profile, loss=loss / 100), ours.model
    plan = _plan(link)
    call = _looped(subject, plan.fps)
    encoder = VideoEncoder(**asdict(plan), region=region, crop=False, model=model)
    offers = [(index / plan.fps, packet) for index, frame in enumerate(call.frames) for packet in encoder.push(frame)]
    offers += [(SECONDS, packet) for packet in encoder.flush()]
    runs = (
        {
            event.frame.index: (event.time, event.frame.picture)
            for event in run_call(offers, Radio(link, seed), Receiver(size=SIDE, model=model))
            if isinstance(event, FrameShown) and event.frame.status == "live"
        }
        for seed in _seeds(loss)
    )
    return [{"loss": loss, **_score(call, region, runs)}]


def peer_calls(
    subject: Subject, peer: Peer, region: str, profile: Profile, plan: VideoPlan, quick: bool
) -> list[Point]:
    call = _looped(subject, plan.fps)
    rate = plan.net_rate - 8 * plan.fps  # each frame also needs a byte for its length
    best: dict[int, Point] = {loss: {} for loss in LOSSES}
    for seconds in KEY_SECONDS[: 1 if quick else None]:
        tuner = Tuner(peer, call, region, seconds * call.fps)
        if not (trial := tuner.filling(tuner.curve(rate, rate, quick), rate)):
            continue
        decoded = tuner.decode(trial.data)
        for loss in LOSSES:
            radios = (Radio(replace(profile, loss=loss / 100), seed) for seed in _seeds(loss))
            runs = (replay(trial.sizes, decoded, seconds * call.fps, plan, radio) for radio in radios)
            point = {**_score(call, region, runs), "key_seconds": seconds}
            best[loss] = max(best[loss], point, key=lambda point: point.get("psnr", 0))
    return [{"loss": loss, **point} for loss, point in best.items()]


def replay(sizes: Sequence[int], decoded: Array, key_interval: int, plan: VideoPlan, radio: Radio) -> Shown:
    """What a receiver shows of frames of these sizes, sent in full packets, each frame as soon as it is whole."""
    ends = np.cumsum(np.add(sizes, 1))
    cuts = [*range(0, ends[-1], plan.max_packet), ends[-1]]
    offers = [(int(np.searchsorted(ends, end)) / plan.fps, bytes(int(end - start))) for start, end in pairwise(cuts)]
    transits = [event for event in run_call(offers, radio) if isinstance(event, Transit)]
    shown, sound = {}, False
    for index, (start, end) in enumerate(pairwise([0, *ends])):
        carriers = transits[start // plan.max_packet : (end - 1) // plan.max_packet + 1]
        sound = (sound or index % key_interval == 0) and all(transit.fate == "delivered" for transit in carriers)
        if sound:
            shown[index] = carriers[-1].time, decoded[index]
    return shown


def _plan(profile: Profile) -> VideoPlan:
    return plan_video(profile, fps=min(plan_video(profile).fps, FPS))


def _seeds(loss: int) -> range:
    return range(SEEDS if loss else 1)


def _looped(subject: Subject, fps: int) -> Subject:
    last = len(subject.frames) - 1
    order = last - np.abs(np.arange(SECONDS * fps) * subject.fps // fps % (2 * last) - last)
    return Subject(subject.name, subject.frames[order], subject.landmarks[order], fps)


def _score(call: Subject, region: str, runs: Iterable[Shown]) -> Point:
    start = SETTLING * call.fps
    scored = Subject(call.name, call.frames[start:], call.landmarks[start:], call.fps)
    decibels, frozen, delays = [], [], []
    for shown in runs:
        screen = [np.full_like(call.frames[0], 128)]
        for index in range(len(call.frames)):
            screen.append(shown[index][1] if index in shown else screen[-1])
        live = [time - index / call.fps for index, (time, _) in shown.items() if index >= start]
        decibels.append(quality(scored, np.array(screen[start + 1 :]), region))
        frozen.append(1 - len(live) / len(scored.frames))
        delays += live
    delay = float(np.percentile(delays, 95)) if delays else None
    return {"psnr": curves.mean(decibels), "frozen": curves.mean(frozen), "delay": delay}
