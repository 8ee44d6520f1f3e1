"""`face-bench link`: calls over each simulated radio at rising loss, on the virtual clock."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import pairwise, product

import numpy as np

from ..channel.profile import Profile
from ..channel.profiles import DEFAULT_PROFILE, PROFILES
from ..channel.radio import Radio, Transit
from ..codec import Region, VideoEncoder
from ..codec.voice.encoder import VoiceEncoder
from ..link.events import FrameShown
from ..link.plan import VideoPlan, carries_video, carries_voice, plan_call, plan_video
from ..link.receiver import Receiver
from ..link.virtual import run_call
from ..models.arrays import Array, Picture
from ..models.media.sound import SOUND_RATE, Samples, first_sample
from . import curves
from .contest import Contest
from .jobs import Job, Runner
from .metrics import METRICS, Metric, decibels
from .parts import PLAIN_GREY
from .peers import AV1, X265, Peer, choose
from .points import Conditions, Ours, Point, as_shown
from .report import Report
from .speech import stoi_of
from .subjects import FPS, SIDE, Subject, Subjects
from .tables import Cell, Sheet, Table, data_url
from .tuning import Tuner

Shown = dict[int, tuple[float, Picture]]  # by frame number: when it reached the screen, and how it looked

LOSSES = (0, 10, 20, 30)  # percent
USUAL_LOSS = 10
SECONDS = 25
SETTLING = 5  # seconds at the start that are not scored
SEEDS = 3
KEY_SECONDS = (2, 6)
WITH_VOICE = f"{Ours.name} with voice"
FIGURES = {
    **{figure: METRICS[figure] for figure in ("quality", "face_psnr", "head_psnr")},
    "frozen": Metric("Frozen", "{:.0%}", "lower"),
    "delay": Metric("Delay (s)", "{:.1f}", "lower"),
    "stoi": Metric("STOI of the voice", "{:.2f}", "higher"),
}
METHOD = (
    f"Each clip is played forwards and backwards for {SECONDS} s through the simulated radio, with {SEEDS} seeds, and "
    f"scored from {SETTLING} s on. Whatever is on the screen is scored, frozen or not. Our sender is told the loss, "
    "and hears nothing back. With voice it sends one direction of a call, within the same rate. The peers carry no "
    "voice. They send bare payloads in packets like ours, at a constant quantiser that fills the link, with a key "
    f"frame every {KEY_SECONDS[0]} or {KEY_SECONDS[1]} s, whichever scores better, and after a loss they freeze until "
    "a whole key frame comes. What counts for less is first smoothed for them, which raises their score and shows in "
    "their pictures."
)


def compare_calls(subjects: Subjects, profiles: Sequence[Profile], contest: Contest, runner: Runner) -> Report:
    """With no profiles, all the built-in ones that carry video are taken."""
    peers, missing = choose((X265, AV1), contest.peer_names)
    notes = [*contest.notes, *missing, *subjects.left_out]
    notes += [
        f"{clip.name} has no sound, so it is not sent with voice." for clip in subjects.usable if clip.sound is None
    ]
    if not profiles and contest.conditions.quick:
        profiles = [PROFILES[DEFAULT_PROFILE]]
    elif not profiles:
        profiles = [profile for profile in PROFILES.values() if carries_video(profile)]
        notes.append(f"These carry no video: {', '.join(name for name in PROFILES if PROFILES[name] not in profiles)}.")
    originals, region, jobs = list(map(contest.original, subjects.usable)), contest.conditions.region, {}
    for clip, profile in product(originals, profiles):
        codecs = [Ours.name, *([WITH_VOICE] if clip.sound is not None and carries_voice(profile) else [])]
        for codec, loss in product(codecs, LOSSES):
            job = Job(our_call, clip, contest.ours, region, profile, loss, codec == WITH_VOICE)
            jobs[clip.name, codec, profile.name, loss] = job
        for peer in peers:
            job = Job(peer_calls, clip, peer, contest.conditions, profile, _plan(profile))
            jobs[clip.name, peer.name, profile.name, 0] = job
    records = [
        {"name": name, "codec": codec, "profile": link, **point}
        for (name, codec, link, _), points in runner.run("calls", jobs).items()
        for point in points
    ]
    usual = next((profile for profile in profiles if profile.name == DEFAULT_PROFILE), profiles[0])
    sheet = _last_screens(records, originals[0], usual, region)
    records = [{key: value for key, value in record.items() if key != "screen"} for record in records]
    headline = [_table(records, profile.name, "quality") for profile in profiles]
    details = [_table(records, profile.name, figure) for profile in profiles for figure in list(FIGURES)[1:]]
    verdict = _verdict(usual.name, headline[profiles.index(usual)])
    title = contest.title("Calls over radios", len(originals))
    return Report(title, verdict, METHOD, notes, [sheet], headline, [at for at in details if at.rows], records)


def our_call(subject: Subject, ours: Ours, region: Region, profile: Profile, loss: int, voice: bool) -> list[Point]:
    link, model = replace(profile, loss=loss / 100), ours.model
    plan = plan_call(link, fps=_plan(link).fps) if voice else _plan(link)
    call = subject.looped(SECONDS, plan.fps)
    said = np.resize(subject.sound if subject.sound is not None else 0, SECONDS * SOUND_RATE).astype(np.int16)
    sounds = np.split(said, [first_sample(index, plan.fps) for index in range(1, len(call.frames))])
    encoder = VideoEncoder(**asdict(plan), region=region, crop=False, model=model)
    offers = [
        (index / plan.fps, packet)
        for index, frame in enumerate(call.frames)
        for packet in encoder.push(frame, sounds[index] if voice else None)
    ]
    offers += [(SECONDS, packet) for packet in encoder.finish()]
    runs = [
        [
            event
            for event in run_call(offers, Radio(link, seed), Receiver(size=SIDE, model=model))
            if isinstance(event, FrameShown)
        ]
        for seed in _seeds(loss)
    ]
    shown = ({at.frame.index: (at.time, at.frame.picture) for at in run if at.frame.status == "live"} for run in runs)
    heard = {"stoi": curves.mean(_intelligibility(said, run, plan) for run in runs)} if voice else {}
    return [{"loss": loss, **_score(call, region, shown), **heard}]


def peer_calls(subject: Subject, peer: Peer, conditions: Conditions, profile: Profile, plan: VideoPlan) -> list[Point]:
    call, region, quick = subject.looped(SECONDS, plan.fps), conditions.region, conditions.quick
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
            best[loss] = max(best[loss], point, key=lambda point: point.get("quality", 0))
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


def _score(call: Subject, region: str, runs: Iterable[Shown]) -> Point:
    start = SETTLING * call.fps
    scored = call.at(np.arange(start, len(call.frames)), call.fps)
    figures, delays = [], []
    for shown in runs:
        screen = [np.full_like(call.frames[0], PLAIN_GREY)]
        for index in range(len(call.frames)):
            screen.append(shown[index][1] if index in shown else screen[-1])
        live = [time - index / call.fps for index, (time, _) in shown.items() if index >= start]
        frozen = 1 - len(live) / len(scored.frames)
        figures.append({**decibels(scored, np.array(screen[start + 1 :]), region), "frozen": frozen})
        delays += live
    return {
        **{figure: curves.mean(run[figure] for run in figures) for figure in figures[0]},
        "delay": float(np.percentile(delays, 95)) if delays else None,
        "screen": data_url(as_shown(call, screen[-1], region)),
    }


def _intelligibility(said: Samples, run: Sequence[FrameShown], plan: VideoPlan) -> float:
    heard = np.zeros_like(said)
    for frame in (event.frame for event in run):
        if frame.sound is not None:
            heard[first_sample(frame.index, plan.fps) : first_sample(frame.index + 1, plan.fps)] = frame.sound
    mode = VoiceEncoder(plan.bitrate, plan.fps, plan.expect_loss).mode.rate
    return stoi_of(said[SETTLING * SOUND_RATE :], heard[SETTLING * SOUND_RATE :], mode)


def _table(records: Sequence[Point], link: str, figure: str) -> Table:
    calls, metric = [call for call in records if call["profile"] == link], FIGURES[figure]

    def cell(codec: str, loss: int) -> Cell:
        return curves.mean(call.get(figure) for call in calls if (call["codec"], call["loss"]) == (codec, loss))

    rows = {call["codec"]: [cell(call["codec"], loss) for loss in LOSSES] for call in calls if figure in call}
    return Table(f"{link}: {metric.title}", "packets lost (%)", LOSSES, rows, metric.form, metric, "linear")


def _last_screens(records: Sequence[Point], clip: Subject, profile: Profile, region: str) -> Sheet:
    call, key = clip.looped(SECONDS, _plan(profile).fps), (clip.name, profile.name, USUAL_LOSS)
    screens = {
        at["codec"]: at["screen"] for at in records if (at["name"], at["profile"], at["loss"]) == key and "screen" in at
    }
    title = f"{clip.name} after {SECONDS} s on {profile.name}, with {USUAL_LOSS}% lost"
    return Sheet(title, {"original": data_url(as_shown(call, call.frames[-1], region)), **screens})


def _verdict(link: str, qualities: Table) -> str:
    column = LOSSES.index(USUAL_LOSS)
    peers = {codec: cell for codec, row in qualities.rows.items() if isinstance(cell := row[column], float)}
    ours, voiced = peers.pop(Ours.name), peers.pop(WITH_VOICE, None)
    where = f"On {link} with {USUAL_LOSS}% of the packets lost,"
    if not peers:
        return f"{where} facewire has a quality of {ours:.1f} dB, and no peer fits the link."
    peer = max(peers, key=peers.__getitem__)
    winner, loser = (Ours.name, f"the best peer, {peer}") if ours >= peers[peer] else (peer, Ours.name)
    with_voice = "" if voiced is None else f", and voice costs facewire {ours - voiced:.1f} dB"
    return f"{where} {winner} wins by {abs(ours - peers[peer]):.1f} dB of quality over {loser}{with_voice}."
