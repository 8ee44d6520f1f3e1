"""Points of rate and quality for one face: each is a real file, decoded from its bytes alone and then measured."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import codec
from ..models.arrays import Array
from ..models.model import Model, load_model
from ..models.pictures import picture_bytes
from . import identity
from .metrics import measure
from .peers import Peer
from .subjects import SIDE, Subject
from .tuning import Tuner

Point = dict[str, Any]  # "file" and "payload" as rates, "setting", and the figures of `metrics`

OVERSHOOT = 2.0  # a peer's curve goes this far past our top rate, to reach the quality that we have there

_load_once = cache(load_model)


@dataclass(frozen=True, repr=False)
class Ours:
    """Our codec, with a user's model or the shipped one."""

    model_path: Path | None = None
    name = "facewire"

    @property
    def model(self) -> Model:
        return _load_once(self.model_path)

    def __repr__(self) -> str:
        return f"{self.name} {self.model.digest.hex()}"

    def round_trip(
        self, subject: Subject, region: codec.Region, rate: int, k: int | None = None
    ) -> tuple[bytes, Array]:
        options: dict[str, Any] = {"k": k, "region": region, "crop": False, "model": self.model}
        if subject.fps:
            encoder = codec.VideoEncoder(rate, subject.fps, frame_count=len(subject.frames), **options)
            packets = [packet for frame in subject.frames for packet in encoder.push(frame)] + encoder.flush()
            data = encoder.header + b"".join(map(codec.record, packets))
            frames = [frame.picture for frame in codec.decode_video(io.BytesIO(data), SIDE, model=options["model"])]
        else:
            data = codec.encode(subject.frames[0], rate, **options)
            frames = [codec.decode(data, SIDE, model=options["model"])]
        if subject.rate(len(data)) > rate or len(frames) != len(subject.frames):
            raise RuntimeError(f"{subject.name} at {rate} came back as {len(frames)} frames in {len(data)} bytes")
        return data, np.array(frames)


def our_point(subject: Subject, ours: Ours, region: codec.Region, rate: int, k: int | None, describe: bool) -> Point:
    """Every byte of ours counts as payload. A rate that the codec refuses gives only its reason."""
    try:
        data, decoded = ours.round_trip(subject, region, rate, k)
    except ValueError as error:
        return {"refused": str(error)}
    used = subject.rate(len(data))
    return {"file": used, "payload": used, **_figures(subject, decoded, region, describe)}


def peer_curve(
    subject: Subject, peer: Peer, region: str, rates: Sequence[int], quick: bool, describe: bool
) -> list[Point]:
    tuner = Tuner(peer, subject, region)
    return [
        {
            "setting": f"{trial.side} px, level {peer.levels[trial.rung]}",
            "file": subject.rate(len(trial.data)),
            "payload": trial.rate,
            **_figures(subject, tuner.decode(trial.data), region, describe),
        }
        for trial in tuner.curve(rates[0], OVERSHOOT * rates[-1], quick)
    ]


def samples(
    subject: Subject, coder: Ours | Peer, region: codec.Region, rates: Sequence[int], quick: bool
) -> list[Point | None]:
    """For each rate, the last frame of the best file whose payload fits, or None where none does."""
    found: list[tuple[bytes, Array] | None] = []
    if isinstance(coder, Ours):
        for rate in rates:
            try:
                found.append(coder.round_trip(subject, region, rate))
            except ValueError:
                found.append(None)
    else:
        tuner = Tuner(coder, subject, region)
        curve = tuner.curve(rates[0], rates[-1], quick)
        trials = (tuner.filling(curve, rate) for rate in rates)
        found = [(trial.data, tuner.decode(trial.data)) if trial else None for trial in trials]
    return [pair and {"file": subject.rate(len(pair[0])), "picture": data_url(pair[1][-1])} for pair in found]


def original_description(subject: Subject) -> list[float]:
    return identity.describe(subject, subject.frames[0])


def data_url(picture: Array) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture_bytes(picture, '.png')).decode()}"


def _figures(subject: Subject, decoded: Array, region: str, describe: bool) -> Point:
    described = {"description": identity.describe(subject, decoded[0])} if describe else {}
    return {**measure(subject, decoded, region), **described}
