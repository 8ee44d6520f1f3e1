"""Points of rate and quality for one face: each is a real file, decoded from its bytes alone and then measured."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import codec
from ..models.arrays import Array, Picture
from ..models.model import NEWEST_MODEL, SHIPPED_MODELS, Model, load_model
from . import identity
from .encoders import NEVER
from .metrics import measure
from .parts import on_plain_grey
from .peers import Peer
from .subjects import SIDE, Subject
from .tables import data_url
from .tuning import Tuner

Point = dict[str, Any]  # "file" and "payload" as rates, "setting", and the figures of `metrics`

OVERSHOOT = 4.0  # a peer's curve goes this far past our top rate, to reach the quality that we have there

_load_once = cache(load_model)


@dataclass(frozen=True)
class Conditions:
    """What every codec is asked for, and what is measured of it."""

    region: codec.Region = "portrait"
    quick: bool = False
    dists: bool = False
    identity: bool = False
    expect_loss: float = 0.0  # what we are told to expect
    key_interval: int = NEVER  # and the peers' protection against it, in frames


@dataclass(frozen=True, repr=False)
class Ours:
    """Our codec, with a user's model or the shipped one."""

    model_path: Path | None = None
    name = "facewire"

    @property
    def model(self) -> Model:
        return _load_once(self.model_path)

    @cached_property
    def _file_digest(self) -> str:
        return hashlib.sha256((self.model_path or SHIPPED_MODELS[NEWEST_MODEL]).read_bytes()).hexdigest()

    def __repr__(self) -> str:
        return f"{self.name} {self._file_digest}"

    def round_trip(
        self, subject: Subject, conditions: Conditions, rate: int, k: int | None = None
    ) -> tuple[bytes, Array]:
        options: dict[str, Any] = {"k": k, "region": conditions.region, "crop": False, "model": self.model}
        if subject.fps:
            data = video_file(subject.frames, rate, subject.fps, expect_loss=conditions.expect_loss, **options)
            frames = [frame.picture for frame in codec.decode_video(io.BytesIO(data), SIDE, model=self.model)]
        else:
            data = codec.encode(subject.frames[0], rate, **options)
            frames = [codec.decode(data, SIDE, model=self.model)]
        if subject.rate(len(data)) > rate or len(frames) != len(subject.frames):
            raise RuntimeError(f"{subject.name} at {rate} came back as {len(frames)} frames in {len(data)} bytes")
        return data, np.array(frames)


def video_file(frames: Array, *rates: int, **options: Any) -> bytes:
    encoder = codec.VideoEncoder(*rates, frame_count=len(frames), **options)
    packets = [packet for frame in frames for packet in encoder.push(frame)] + encoder.finish()
    return encoder.header + b"".join(map(codec.record, packets))


def our_point(subject: Subject, ours: Ours, conditions: Conditions, rate: int, k: int | None = None) -> Point:
    """Every byte of ours counts as payload. A rate that the codec refuses gives only its reason."""
    try:
        data, decoded = ours.round_trip(subject, conditions, rate, k)
    except ValueError as error:
        return {"refused": str(error)}
    used = subject.rate(len(data))
    return {"file": used, "payload": used, **_figures(subject, decoded, conditions)}


def peer_curve(subject: Subject, peer: Peer, conditions: Conditions, rates: Sequence[int]) -> list[Point]:
    tuner = Tuner(peer, subject, conditions.region, conditions.key_interval)
    return [
        {
            "setting": f"{trial.side} px, level {peer.levels[trial.rung]}",
            "file": subject.rate(len(trial.data)),
            "payload": trial.rate,
            **_figures(subject, tuner.decode(trial.data), conditions),
        }
        for trial in tuner.curve(rates[0], OVERSHOOT * rates[-1], conditions.quick)
    ]


def copies(subject: Subject, coder: Ours | Peer, conditions: Conditions, rates: Sequence[int]) -> dict[int, Picture]:
    """By rate, the last frame of the best file whose payload fits, if any does. These are for people to look at, so a
    peer's portrait is not smoothed first, and what a region does not promise is the same grey in every copy."""
    found = {}
    if isinstance(coder, Ours):
        for rate in rates:
            with suppress(ValueError):
                found[rate] = coder.round_trip(subject, conditions, rate)[1]
    else:
        tuner = Tuner(coder, subject, conditions.region, conditions.key_interval, blurring=False)
        curve = tuner.curve(rates[0], rates[-1], conditions.quick)
        found = {rate: tuner.decode(trial.data) for rate in rates if (trial := tuner.filling(curve, rate))}
    return {rate: as_shown(subject, frames[-1], conditions.region) for rate, frames in found.items()}


def copy_urls(subject: Subject, coder: Ours | Peer, conditions: Conditions, rates: Sequence[int]) -> list[str | None]:
    found = copies(subject, coder, conditions, rates)
    return [data_url(found[rate]) if rate in found else None for rate in rates]


def as_shown(subject: Subject, last_frame: Picture, region: str) -> Picture:
    if region == "portrait":
        return last_frame
    return on_plain_grey(last_frame, subject.faces[-1] if region == "face" else ~subject.rests[-1])


def original_description(subject: Subject) -> list[float]:
    return identity.describe(subject, subject.frames[0])


def _figures(subject: Subject, decoded: Array, conditions: Conditions) -> Point:
    figures: Point = measure(subject, decoded, conditions.region)
    if conditions.identity:
        figures["description"] = identity.describe(subject, decoded[0])
    if conditions.dists:
        from .dists import dists

        figures["dists"] = dists(subject.frames, decoded)
    return figures
