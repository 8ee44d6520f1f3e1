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
from .common.streams import MAX_STILL_BYTES, STREAM_SUFFIXES, open_stream, read_whole


@dataclass(frozen=True)
class DecodeOptions:
    size: int
    fps: int | None
    text: bool
    remember: Path | None
    model_path: Path | None
    force: bool


@commands.command("face-decode")
@options.inputs("INPUT...")
@options.output
@options.size
@options.output_fps
@options.text
@click.option(
    "--remember",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="The receiver's likenesses, for a call that started from one.",
)
@options.model
@options.force
@options.quiet
def main(inputs: tuple[Path, ...], output: Path | None, quiet: bool, **chosen: Any) -> None:
    """Rebuild the face in each stream: a.face becomes a.decoded.png or a.decoded.mp4.

    The extension of OUT picks the format. An INPUT may be a folder, or - for a pipe; standard output gets PNG or y4m.
    """
    settings = DecodeOptions(**chosen)
    use_one_thread()

    def name(source: Path) -> str:
        return source.stem + ("" if output else files.DECODED) + (".mp4" if _holds_video(source, settings) else ".png")

    sources = files.expand_folders(inputs, STREAM_SUFFIXES, ".face files")
    files.make_output_folder(inputs, output)
    targets = files.output_paths(sources, output, name)
    options.chosen_model(settings.model_path)  # so that a bad model is reported once
    run_batch(partial(_decode_file, settings), sources, targets, quiet)


def _holds_video(source: Path, settings: DecodeOptions) -> bool:
    from ..codec import is_video

    if files.is_stream(source):
        raise ValueError(f"{source} is a pipe, which can be read only once: name its output with -o FILE")
    with suppress(ValueError, OSError), open_stream(source, settings.text) as stream:  # reported in its turn
        return is_video(stream.peek())
    return False


def _decode_file(settings: DecodeOptions, source: Path, target: Path, progress: Report) -> Outcome:
    from ..codec import is_video

    with open_stream(source, settings.text) as stream:
        files.check_output(target, settings.force)
        if is_video(stream.peek()):
            return _decode_clip(settings, stream, target, progress)
        return _decode_still(settings, stream, target)


def _decode_still(settings: DecodeOptions, stream: io.BufferedReader, target: Path) -> Outcome:
    from ..codec import decode, still_caption
    from ..models.pictures import RECONSTRUCTION, picture_bytes

    data, model = read_whole(stream, MAX_STILL_BYTES), options.chosen_model(settings.model_path)
    picture, caption = decode(data, settings.size, model=model), still_caption(data, model=model)
    suffix = target.suffix or (".png" if files.is_stream(target) else "")
    files.write_file(target, picture_bytes(picture, suffix, RECONSTRUCTION, caption=caption), settings.force)
    return Outcome(f"{target}: {picture.shape[1]}x{picture.shape[0]}{_quoted(caption)}")


def _decode_clip(settings: DecodeOptions, stream: io.BufferedReader, target: Path, progress: Report) -> Outcome:
    from ..codec import Frame, decode_video, save_video

    suffix = target.suffix.lower() or (".y4m" if files.is_stream(target) else "")
    size = options.MIN_SIZE if suffix == ".wav" else settings.size  # nobody will see the pictures
    model = options.chosen_model(settings.model_path)
    video = decode_video(stream, size, fps=settings.fps, model=model, remember=settings.remember)
    statuses: Counter[str] = Counter()

    def tally(frame: Frame) -> None:
        statuses[frame.status] += 1
        progress("frames", statuses.total(), None)

    with files.open_output(target, settings.force) as file:
        with ending_at_ctrl_c(live=not stream.seekable()):
            save_video(video, file, suffix, after_each=tally)
        if not statuses:
            raise ValueError("; ".join(video.problems) or "the stream holds no frames")
    count = statuses.total()
    others = "".join(f", {number} {status}" for status, number in statuses.items() if status != "live")
    summary = f"{target}: {count / video.fps:.1f} s, {count} frames{others}{_quoted(video.caption)}"
    notes = ["y4m has no place for the voice; .mp4 and .wav do"] if video.has_voice and suffix == ".y4m" else []
    return Outcome(summary, notes, video.problems)


def _quoted(caption: str | None) -> str:
    return f', caption "{caption}"' if caption else ""
