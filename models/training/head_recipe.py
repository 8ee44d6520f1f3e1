"""Model 2's recipe: a head for the portraits of an earlier model. It can be stopped and resumed. Needs PyTorch."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Progress
from ..folders import PHOTO_SUFFIXES, files_in
from ..model import Model, load_model, model_bytes
from .clips import retrain_motion
from .detail import train_detail_predictor
from .head_filter import train_head_filter
from .head_warp import train_head_warp
from .lessons import write_lessons
from .recipe import HELD_BACK, read_clips, read_portraits
from .surround import with_backdrop_tables, with_head_backdrop

BASE_MODEL = 1
DETAIL_LESSONS = 200


@dataclass(frozen=True)
class Effort:
    filter_updates: int = 72000
    backdrop_side: int = 96
    backdrop_modes: int = 3000
    predictor_updates: int = 2000
    min_portraits: int = 200
    motion_portraits: int = 1000  # with none, the base's motion is kept


def train_head_model(base: Model, folder: Path, work: Path, effort: Effort, progress: Progress | None = None) -> Model:
    """From a folder that holds `portraits/` and `clips/`. Each stage's result is kept in `work`, and never made twice.

    Run again with more `filter_updates`, it trains the head filter further.
    """
    work.mkdir(parents=True, exist_ok=True)
    photos = files_in(folder / "portraits", PHOTO_SUFFIXES)
    if not (file := work / "lessons.npy").exists():
        write_lessons(base, photos, file, effort.min_portraits, progress)
    lessons = np.load(file, mmap_mode="r")
    held, taught = np.split(lessons, [max(len(lessons) // HELD_BACK, 4)])
    if not (file := work / "unfiltered.fwm").exists():
        if not (clips := list(read_clips(folder / "clips", progress))):
            raise ValueError(f"{folder}: the recipe needs a face in clips/")
        model = with_head_backdrop(base, taught, effort.backdrop_side, effort.backdrop_modes, effort.predictor_updates)
        model = with_backdrop_tables(model, held, effort.predictor_updates)
        detail = train_detail_predictor(model, held[:DETAIL_LESSONS], effort.predictor_updates)
        model = replace(model, detail=detail, head_warp=train_head_warp(clips, progress))
        if chosen := np.random.default_rng(0).permutation(len(photos))[: effort.motion_portraits].tolist():
            portraits = read_portraits([photos[index] for index in chosen], progress)
            model = replace(model, motion=retrain_motion(base, portraits, clips, progress))
        file.with_suffix(".partial").write_bytes(model_bytes(model))
        file.with_suffix(".partial").replace(file)
    model = load_model(file)
    head_filter = train_head_filter(model, taught, effort.filter_updates, work / "head_filter.pt", progress)
    return replace(model, head_filter=head_filter)
