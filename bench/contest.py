"""Who takes part in a comparison, and on what terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..models.analysis.surround import cut_out
from ..models.arrays import Picture
from ..models.tracking.segmenter import alone, segment
from .jobs import Job, Runner
from .peers import Peer
from .points import Conditions, Ours, copy_urls
from .subjects import Subject

QUICK_NOTE = "This was a quick run, with fewer faces, shorter clips and fewer settings of each peer. Quote a full one."


@dataclass(frozen=True)
class Contest:
    ours: Ours
    conditions: Conditions
    peer_names: Sequence[str] = ()

    def original(self, subject: Subject) -> Subject:
        """What every codec is given and scored against: grey for a grey model, and cut out for the head region."""
        frames = list(subject.frames)
        if self.conditions.region == "head":
            frames = list(map(_cut_out, frames, subject.faces.astype(np.uint8)))
        if self.ours.model.grey:
            frames = [cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) for frame in frames]
        original = replace(subject, frames=np.array(frames))
        return original if self.conditions.region == "face" else original.with_heads(subject.heads)

    def title(self, name: str, count: int) -> str:
        grey, quick = ", in grey" * self.ours.model.grey, ", quick run" * self.conditions.quick
        return f"{name}: {self.conditions.region} region{grey}, {count} measured{quick}"

    @property
    def notes(self) -> list[str]:
        return [QUICK_NOTE] * self.conditions.quick

    def pictures(
        self, subjects: Sequence[Subject], peers: Sequence[Peer], rates: Sequence[int], runner: Runner
    ) -> dict[tuple[str, str, int], str]:
        """Decoded copies as data URLs, by file name, codec and rate."""
        coders: list[Ours | Peer] = [self.ours, *peers]
        jobs = {
            (subject.name, coder.name): Job(copy_urls, subject, coder, self.conditions, rates)
            for subject in subjects
            for coder in coders
        }
        found = runner.run("pictures", jobs).items()
        return {
            (name, codec, rate): url
            for (name, codec), urls in found
            for rate, url in zip(rates, urls, strict=True)
            if url
        }


def _cut_out(frame: Picture, face: Picture) -> Picture:
    return cut_out(frame, alone(frame, face, segment(frame, face)))
