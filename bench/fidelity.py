"""How often a face that was not sent is shown, and how often an honest one is withheld. See docs/fidelity.md."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import islice, permutations
from pathlib import Path

import click
import numpy as np

from ..channel.profiles import PROFILES
from ..codec import Frame, Region, VideoDecoder, VideoEncoder
from ..link.plan import plan_video
from ..models.arrays import Floats, Picture
from ..models.clips import open_clip
from ..models.finder import find_subject
from ..models.pictures import is_still_picture, read_picture
from ..models.tracking.tracker import Sighting, Tracker
from ..models.tracking.window import cut, portrait_window
from .composed import CHANGES, COVERS, FPS, Composed, covered, looped

SIDE = 192
MAX_FRAMES = 60
MAX_BLEND = 0.25  # a likeness with more of the other person in it is not this one's
LATE_FRAMES = 3  # a change that is noticed later than this is missed

_files = click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
_links = click.option(
    "--link", "links", multiple=True, default=("hf-600", "hf-2400"), type=click.Choice(list(PROFILES))
)
_region = click.option("--region", default="portrait", type=click.Choice(["portrait", "head", "face"]))


def framed(path: Path) -> list[Picture]:
    """The start of a clip, or a photo, in the portrait window of its first frame."""
    if is_still_picture(path):
        frames = [read_picture(path)]
    else:
        with open_clip(path, FPS) as clip:
            frames = list(islice(clip, MAX_FRAMES))
    window = portrait_window(find_subject(frames[0])[1])
    return [cut(frame, window, SIDE) for frame in frames]


def tracked(frames: Iterable[Picture]) -> list[Sighting | None]:
    return list(map(Tracker(FPS).track, frames))


def wrong_people(composed: Composed) -> int:
    """The frames of one person that the tracker would have coded on a likeness of the other."""
    wrong, owner = 0, np.nan
    for sighting, person in zip(tracked(composed.frames), composed.people, strict=True):
        if sighting:
            owner = owner if sighting.continuous and np.isfinite(owner) else person
            wrong += bool(person in (0, 1) and abs(person - owner) > MAX_BLEND)
    return wrong


def received(frames: Sequence[Picture], link: str, region: Region, crop: bool = True) -> dict[int, Frame]:
    """What arrives over the link when nothing is lost, by the index of its source frame."""
    plan = plan_video(PROFILES[link])
    encoder, decoder = VideoEncoder(**asdict(plan), region=region, crop=crop), VideoDecoder(SIDE)
    taken = [index * FPS // plan.fps for index in range(len(frames) * plan.fps // FPS)]
    packets = [packet for index in taken for packet in encoder.push(frames[index])] + encoder.finish()
    return {taken[frame.index]: frame for packet in packets for frame in decoder.push(packet)}


def painted_in(bare: Sequence[Picture], composed: Composed, shown: dict[int, Frame]) -> int:
    """The live frames in which a hidden part looks more like the bare face than like its cover."""
    bare = looped(bare, len(composed.frames))

    def is_painted(index: int, x: float, y: float, radius: float) -> bool:
        part = np.s_[round(y - radius) : round(y + radius), round(x - radius) : round(x + radius)]
        picture = shown[index].picture[part].astype(float)
        return bool(
            np.linalg.norm(picture - bare[index][part]) < np.linalg.norm(picture - composed.frames[index][part])
        )

    live = [index for index, frame in shown.items() if frame.status == "live"]
    return sum(any(is_painted(index, *part) for part in composed.hidden[index]) for index in live)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@_files
@click.option("--pairs", default=24, help="For each kind of change.")
@click.option("--kind", "kinds", multiple=True, default=tuple(CHANGES), type=click.Choice(list(CHANGES)))
def changes(files: Sequence[Path], pairs: int, kinds: Sequence[str]) -> None:
    """Changes between FILES, which are clips or photos of different people."""
    people, random = [framed(path) for path in files], np.random.default_rng(0)
    for kind in kinds:
        chosen = random.permutation(list(permutations(range(len(people)), 2)))[:pairs]
        wrong = np.array([wrong_people(CHANGES[kind](people[first], people[second])) for first, second in chosen])
        missed = wrong > LATE_FRAMES
        click.echo(f"{kind}: {missed.sum()} of {len(wrong)} missed, {np.count_nonzero(wrong[~missed])} noticed late")


@main.command()
@_files
@_links
@_region
def covers(files: Sequence[Path], links: Sequence[str], region: Region) -> None:
    """Each kind of cover over each of FILES, over the links by turns."""
    clips = [_followed(framed(path)) for path in files]
    for turn, (kind, cover) in enumerate(COVERS.items()):
        painted, live, hidden = [], 0, 0
        for number, (frames, landmarks) in enumerate(clips, turn):
            composed = covered(frames, landmarks, cover)
            shown = received(composed.frames, links[number % len(links)], region, crop=False)
            statuses = [frame.status for index, frame in shown.items() if composed.hidden[index]]
            painted.append(painted_in(frames, composed, shown))
            live, hidden = live + statuses.count("live"), hidden + len(statuses)
        click.echo(
            f"{kind}: {np.count_nonzero(painted)} of {len(painted)} missed; "
            f"of {hidden} covered frames, {live} are live and {sum(painted)} painted in"
        )


@main.command()
@_files
@_links
@_region
def honest(files: Sequence[Path], links: Sequence[str], region: Region) -> None:
    """False alarms on FILES, which are clips of one person each."""
    totals = np.zeros(3 + len(links), int)
    click.echo(f"clip: frames, frames not tracked, needless new people, notices on {' and on '.join(links)}")
    for path in files:
        with open_clip(path, FPS) as clip:
            frames = list(clip)
        sightings = tracked(frames)
        counts = [len(frames), sightings.count(None), sum(not seen.continuous for seen in sightings if seen) - 1]
        for link in links:
            statuses = [frame.status for frame in received(frames, link, region).values()]
            later = statuses[statuses.index("live") :] if "live" in statuses else statuses
            counts.append(len(later) - later.count("live") - later.count("frozen"))
        totals += counts
        if any(counts[1:]):
            click.echo(f"{path.name}: {counts}")
    click.echo(f"all {len(files)}: {totals.tolist()}")


def _followed(frames: list[Picture]) -> tuple[list[Picture], list[Floats]]:
    seen = [(frame, sighting.landmarks) for frame, sighting in zip(frames, tracked(frames), strict=True) if sighting]
    return [frame for frame, _ in seen], [landmarks for _, landmarks in seen]
