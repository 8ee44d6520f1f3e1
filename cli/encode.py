"""face-encode: photos and video to face streams."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from ..models.folders import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from .common import commands, files, options
from .common.batch import Outcome, report, run_batch, use_one_thread
from .common.progress import Report, progress_bars
from .common.signals import ending_at_ctrl_c
from .common.startup import load_numba_lightly

if TYPE_CHECKING:
    from ..codec import Region
    from ..models.arrays import Picture
    from ..models.clips import Clip
    from ..models.media.sound import Samples

DEFAULT_BITRATE, DEFAULT_FPS = 2400, 10


@dataclass(frozen=True)
class EncodeOptions:
    budget: int | None
    quality: float | None
    bitrate: int | None
    k: int | None
    fps: int | None
    expect_loss: float | None
    region: "Region"
    voice: bool
    caption: str | None
    crop: bool
    face: int | None
    landmarks: Path | None
    text: bool
    model_path: Path | None
    force: bool


@commands.command("face-encode")
@options.inputs("INPUT...", required=False)
@options.output
@options.budget
@click.option(
    "--quality",
    type=options.Number(0, 48, min_open=True),
    metavar="DB",
    help="Take the fewest bytes with which a photo's face has this PSNR; --bytes is then only a limit.",
)
@options.bitrate
@options.k
@options.fps
@options.expect_loss
@options.region
@options.voice
@options.caption
@options.crop
@options.face
@click.option("--landmarks", type=options.FILE, help="Take a photo's landmarks from an ASF, PTS or MAT file.")
@options.camera
@options.text
@options.model
@options.as_json
@options.force
@options.quiet
def main(
    inputs: tuple[Path, ...], output: Path | None, camera: int | None, as_json: bool, quiet: bool, **chosen: Any
) -> None:
    """Code the face in each photo or video: a.jpg becomes a.face. An INPUT may be a folder, or - for a pipe."""
    settings = EncodeOptions(**chosen)
    if bool(inputs) == (camera is not None):
        raise click.UsageError("Give either INPUT or --camera.")
    if camera is not None and settings.voice:
        raise click.UsageError("--camera gives no sound: pipe in a clip that has some, or use `face-link call`.")
    if camera is not None and (output is None or output.is_dir()):
        raise click.UsageError("--camera needs -o FILE or -o -.")
    sources = files.expand_folders(inputs, PHOTO_SUFFIXES | VIDEO_SUFFIXES, "photos or clips")
    if settings.landmarks and (len(sources) > 1 or settings.face):
        raise click.UsageError("--landmarks marks one face in one photo: it takes one INPUT, and no --face.")
    files.make_output_folder(inputs, output)
    targets = files.output_paths(sources or [files.STANDARD], output, lambda path: f"{path.stem}.face")
    if as_json and files.STANDARD in targets:
        raise click.UsageError("--json takes standard output, so the stream needs -o FILE.")

    use_one_thread()

    options.chosen_model(settings.model_path)  # so that a bad model is reported once
    if camera is None:
        run_batch(partial(_encode_file, settings), sources, targets, quiet, as_json)
        return

    from ..models.clips import open_camera

    _check_target(targets[0], settings)
    _refuse_photo_options(settings)
    with open_camera(camera, settings.fps or DEFAULT_FPS) as clip, progress_bars(quiet) as progress:
        outcome = _encode_clip(settings, clip, targets[0], progress)
    report(outcome, Path(f"camera {camera}"), targets[0], quiet, as_json)


def _encode_file(settings: EncodeOptions, source: Path, target: Path, progress: Report) -> Outcome:
    from .common.media import ENOUGH_VIDEO_PIXELS, open_media

    with open_media(source) as (file, is_photo):
        _check_target(target, settings)
        load_numba_lightly()
        if is_photo:
            return _encode_photo(settings, file, target)

        from ..models.clips import open_clip

        with open_clip(file, settings.fps or DEFAULT_FPS, sound=settings.voice, enough=ENOUGH_VIDEO_PIXELS) as clip:
            _refuse_photo_options(settings)
            return _encode_clip(settings, clip, target, progress)


def _encode_photo(settings: EncodeOptions, file: BinaryIO, target: Path) -> Outcome:
    from ..codec import encode_still
    from ..models.pictures import read_picture
    from .common.media import ENOUGH_PIXELS

    for_video = {"--bitrate": settings.bitrate, "--fps": settings.fps, "--expect-loss": settings.expect_loss}
    options.refuse(for_video | {"--voice": settings.voice or None}, "photo")
    picture = read_picture(file, enough=None if settings.landmarks else ENOUGH_PIXELS)
    landmarks = None
    if settings.landmarks:
        from ..models.classical.annotations import read_landmarks

        landmarks = read_landmarks(settings.landmarks, picture.shape)
    still = encode_still(
        picture,
        settings.budget,
        quality=settings.quality,
        k=settings.k,
        region=settings.region,
        crop=settings.crop,
        face=settings.face,
        caption=settings.caption,
        landmarks=landmarks,
        model=options.chosen_model(settings.model_path),
    )
    data = _as_text(still.data) if settings.text else still.data
    files.write_file(target, data, settings.force)
    spelt = f" as {len(data) - 1} characters" if settings.text else ""
    summary = f"{target}: {len(still.data)} bytes{spelt}, k = {still.k}, {still.quality:.1f} dB"
    if still.mostly_average:
        summary += ", mostly the average face: so few parameters hardly show who it is"
    figures = _figures(len(still.data), still.k, still.quality) | {"mostly_average": still.mostly_average}
    return Outcome(summary, figures=figures)


def _encode_clip(settings: EncodeOptions, clip: "Clip", target: Path, progress: Report) -> Outcome:
    from ..codec import VideoEncoder, record

    live = clip.frame_count is None
    encoder = VideoEncoder(
        settings.bitrate or DEFAULT_BITRATE,
        int(clip.fps),
        k=settings.k,
        region=settings.region,
        crop=settings.crop,
        voice=settings.voice,
        caption=settings.caption,
        expect_loss=settings.expect_loss or 0.0,
        frame_count=clip.frame_count,
        model=options.chosen_model(settings.model_path),
    )
    frames = size = 0

    def filmed() -> Iterator[tuple["Picture", "Samples | None"]]:
        with ending_at_ctrl_c(live):  # between two frames, so that those that the encoder holds are still sent
            yield from clip.with_sound() if settings.voice else ((picture, None) for picture in clip)

    def packets() -> Iterator[bytes]:
        nonlocal frames
        with ending_at_ctrl_c(live):
            for picture, sound in filmed():
                yield from encoder.push(picture, sound)
                frames += 1
                progress("frames", frames, clip.frame_count)
            yield from encoder.finish()

    def chunks() -> Iterator[bytes]:
        nonlocal size
        for packet in packets():
            chunk = record(packet) if size else encoder.header + record(packet)
            size += len(chunk)
            yield chunk
        if not size:
            raise ValueError("stopped before anything was coded")
        if math.isnan(encoder.quality) and not (live or settings.voice):
            raise ValueError("no face was found in any frame")

    if settings.text:
        files.write_file(target, _as_text(b"".join(chunks())), settings.force)
    elif live or files.is_stream(target):
        files.write_live(target, chunks(), settings.force)
    else:
        files.write_file(target, b"".join(chunks()), settings.force)
    seconds = frames / clip.fps
    summary = f"{target}: {size} bytes, {seconds:.1f} s at {8 * size / seconds:.0f} bit/s"
    notes = ["the audio track is ignored; --voice sends it"] if clip.has_audio and not settings.voice else []
    face = "no face" if math.isnan(encoder.quality) else f"k = {encoder.k}, {encoder.quality:.1f} dB"
    figures = _figures(size, encoder.k, encoder.quality) | {"seconds": seconds}
    return Outcome(f"{summary}{' with voice' if settings.voice else ''}, {face}", notes, figures=figures)


def _figures(size: int, k: int | None, quality: float) -> dict[str, object]:
    return {"bytes": size, "k": k, "quality": None if math.isnan(quality) else round(quality, 2)}


def _as_text(data: bytes) -> bytes:
    from ..codec import to_text

    return f"{to_text(data)}\n".encode()


def _check_target(target: Path, settings: EncodeOptions) -> None:
    if target.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES | {".wav"}:
        raise ValueError(f"{target} would hold a face stream, so name it .face; face-decode makes pictures and video")
    files.check_output(target, settings.force)


def _refuse_photo_options(settings: EncodeOptions) -> None:
    sizing = {"--bytes": settings.budget, "--quality": settings.quality}
    options.refuse(sizing | {"--face": settings.face, "--landmarks": settings.landmarks}, "video")
