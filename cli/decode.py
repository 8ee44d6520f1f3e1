"""face-decode: face streams to pictures and video."""

import io
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from .common import commands, files, options
from .common.batch import Outcome, run_batch, use_one_thread
from .common.progress import Report
from .common.signals import ending_at_ctrl_c
from .common.streams import MAX_STILL_BYTES, open_stream, read_whole


@dataclass(frozen=True)
class Settings:
    size: int
    fps: int | None
    text: bool
    model_path: Path | None
    force: bool


@commands.command("face-decode")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=options.PATH)
@options.output
@options.size
@click.option("--fps", type=click.IntRange(1, 60), metavar="N", help="Interpolate video to this many frames a second.")
@options.text
@options.model
@options.force
@options.quiet
def main(inputs: tuple[Path, ...], output: Path | None, quiet: bool, **chosen: Any) -> None:
    """Rebuild the face in each stream: a.face becomes a.decoded.png or a.decoded.mp4.

    The extension of OUT picks the format. An INPUT of - is standard input; standard output gets PNG or y4m.
    """
    settings = Settings(**chosen)
    use_one_thread()

    def name(source: Path) -> str:
        return source.stem + ("" if output else ".decoded") + (".mp4" if _holds_video(source, settings) else ".png")

    targets = files.output_paths(inputs, output, name)
    options.chosen_model(settings.model_path)  # so that a bad model is reported once
    run_batch(partial(_decode_file, settings), inputs, targets, quiet)


def _holds_video(source: Path, settings: Settings) -> bool:
    from ..codec import is_video

    if files.is_stream(source):
        raise ValueError(f"{source} is a pipe, which can be read only once: name its output with -o FILE")
    with suppress(ValueError, OSError), open_stream(source, settings.text) as stream:  # reported in its turn
        return is_video(stream.peek())
    return False


def _decode_file(settings: Settings, source: Path, target: Path, progress: Report) -> Outcome:
    from ..codec import is_video

    with open_stream(source, settings.text) as stream:
        files.check_output(target, settings.force)
        if is_video(stream.peek()):
            return decode_clip(settings, stream, target, progress)
        return _decode_still(settings, stream, target)


def _decode_still(settings: Settings, stream: io.BufferedReader, target: Path) -> Outcome:
    from ..codec import decode
    from ..models.pictures import RECONSTRUCTION, picture_bytes

    picture = decode(
        read_whole(stream, MAX_STILL_BYTES), settings.size, model=options.chosen_model(settings.model_path)
    )
    suffix = target.suffix or (".png" if files.is_stream(target) else "")
    files.write_file(target, picture_bytes(picture, suffix, RECONSTRUCTION), settings.force)
    return Outcome(f"{target}: {picture.shape[1]}x{picture.shape[0]}")


def decode_clip(settings: Settings, stream: io.BufferedReader, target: Path, progress: Report) -> Outcome:
    from ..codec import decode_video
    from ..models.clip_writer import clip_writer
    from ..models.pictures import RECONSTRUCTION

    video = decode_video(stream, settings.size, fps=settings.fps, model=options.chosen_model(settings.model_path))
    suffix = target.suffix or (".y4m" if files.is_stream(target) else "")
    statuses: Counter[str] = Counter()
    with (
        files.open_output(target, settings.force) as file,
        clip_writer(file, suffix, video.fps, RECONSTRUCTION) as write,
    ):
        with ending_at_ctrl_c(live=not stream.seekable()):
            for frame in video:
                write(frame.picture)
                statuses[frame.status] += 1
                progress("frames", statuses.total(), None)
        if not statuses:
            raise ValueError("; ".join(video.problems) or "the stream holds no frames")
    count = statuses.total()
    others = "".join(f", {number} {status}" for status, number in statuses.items() if status != "live")
    return Outcome(f"{target}: {count / video.fps:.1f} s, {count} frames{others}", faults=video.problems)
