"""A decoded video as a file that players open."""

from collections.abc import Callable
from typing import BinaryIO

from ..models.clip_writer import clip_writer
from ..models.pictures import RECONSTRUCTION
from .decoder.video import Frame
from .decoder.video_file import DecodedVideo


def save_video(
    video: DecodedVideo, file: BinaryIO, suffix: str, *, after_each: Callable[[Frame], None] = lambda frame: None
) -> None:
    """Decode into `file`, in the format that `suffix` names, with its sound and caption, marked as a reconstruction."""
    with clip_writer(file, suffix, video.fps, RECONSTRUCTION, sound=video.has_voice, caption=video.caption) as write:
        for frame in video:
            write(frame.picture, frame.sound)
            after_each(frame)
