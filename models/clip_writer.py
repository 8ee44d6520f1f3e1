"""RGB frames and their sound to a video or sound file, one frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, BinaryIO, Protocol

import cv2
import numpy as np

from .arrays import Picture
from .media.captions import one_line
from .media.sound import SOUND_RATE, Samples, first_sample

if TYPE_CHECKING:
    from av.container import OutputContainer


class Write(Protocol):
    def __call__(self, picture: Picture, samples: Samples | None = None, /) -> None:
        """Append a frame, and the sound that plays during it. None is silence."""


@dataclass(frozen=True)
class _Codec:
    name: str
    options: dict[str, str] = field(default_factory=dict)
    live_options: dict[str, str] = field(default_factory=dict)  # with which it holds no frames back
    large_options: dict[str, str] = field(default_factory=dict)  # for pictures far larger than the detail in them
    sample_rate: int = SOUND_RATE


@dataclass(frozen=True)
class _Format:
    container: str
    video: _Codec | None
    sound: _Codec


_LARGE_PIXELS = 1024 * 1024
_H264 = _Codec("libx264", {"crf": "16", "preset": "veryfast"}, {"tune": "zerolatency"}, {"preset": "ultrafast"})
_VP9 = _Codec(
    "libvpx-vp9",
    {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "6"},
    {"lag-in-frames": "0"},
    {"cpu-used": "8", "lag-in-frames": "0"},
)
# AAC starts 1024 samples late, which not every player makes up for: at 8 kHz the lips would be off.
_AAC = _Codec("aac", {"b": "48000", "aac_coder": "fast"}, sample_rate=24000)
_OPUS = _Codec("libopus", {"b": "32000", "compression_level": "3"})
_FORMATS = {
    ".mp4": _Format("mp4", _H264, _AAC),
    ".mov": _Format("mov", _H264, _AAC),
    ".mkv": _Format("matroska", _H264, _OPUS),
    ".webm": _Format("webm", _VP9, _OPUS),
    ".wav": _Format("wav", None, _Codec("pcm_s16le")),
}
SOUND_SUFFIXES = tuple(_FORMATS)  # of the formats that hold sound
CLIP_SUFFIXES = (*(suffix for suffix, kind in _FORMATS.items() if kind.video), ".y4m")  # and that hold pictures


@contextmanager
def clip_writer(
    file: BinaryIO,
    suffix: str,
    fps: float,
    comment: str | None = None,
    *,
    sound: bool = False,
    caption: str | None = None,
    live: bool = False,
) -> Iterator[Write]:
    """Give a function that appends a frame to a clip of the format that `suffix` names.

    `sound` adds a sound track, and `caption` a title; .y4m has no place for either, and .wav none for the pictures.
    A `live` file plays up to its last second or so even if the program is killed.
    """
    suffix, rate = suffix.lower(), Fraction(fps).limit_denominator(1001)
    if suffix == ".y4m":
        yield _y4m_writer(file, rate, comment)
        return
    if suffix not in _FORMATS:
        raise ValueError(f"a video cannot be saved as '{suffix}': use {', '.join(CLIP_SUFFIXES)}, or .wav for sound")
    kind = _FORMATS[suffix]
    if not (kind.video or sound):
        raise ValueError(f"there is no sound to save as '{suffix}': use {', '.join(CLIP_SUFFIXES)}")

    import av

    live = live or not file.seekable()
    options = _live_options(kind.container, file.seekable()) if live else {}
    with av.open(file, "w", format=kind.container, options=options) as container:
        tags = {"comment": comment, "title": caption and one_line(caption)}
        container.metadata.update({name: text for name, text in tags.items() if text})
        video = _VideoTrack(container, kind.video, rate, live) if kind.video else None
        speech = _SoundTrack(container, kind.sound) if sound else None
        count = 0

        def write(picture: Picture, samples: Samples | None = None, /) -> None:
            nonlocal count
            if video:
                video.append(picture, count)
            count += 1
            if speech:
                speech.append(samples, first_sample(count, fps))
            if live:
                file.flush()

        try:
            yield write
        finally:  # also after Ctrl-C, so that a live recording can be kept
            for track in (video, speech):
                if track and count:
                    container.mux(track.stream.encode())


def _live_options(container: str, seekable: bool) -> dict[str, str]:
    options = {"flush_packets": "1"}
    if container in ("mp4", "mov"):  # a hybrid becomes a plain MP4 when it is closed
        options |= {"movflags": f"delay_moov+{'hybrid_fragmented' if seekable else 'empty_moov'}"}
        options |= {"frag_duration": "500000"}
    elif container != "wav":
        options |= {"cluster_time_limit": "500"}
    return options


def _y4m_writer(file: BinaryIO, rate: Fraction, comment: str | None) -> Write:
    """Full-range 4:4:4, which is within a level of the RGB. FFmpeg's own writer has no place for a comment."""
    started = False

    def write(picture: Picture, samples: Samples | None = None, /) -> None:
        nonlocal started
        if not started:
            height, width = picture.shape[:2]
            fields = f"W{width} H{height} F{rate.numerator}:{rate.denominator} Ip A1:1 C444 XCOLORRANGE=FULL"
            note = f" XCOMMENT={comment.split()[0]}" if comment else ""  # readers refuse a long header
            file.write(f"YUV4MPEG2 {fields}{note}\n".encode())
            started = True
        luma, red, blue = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb))
        file.write(b"".join([b"FRAME\n", luma.data, blue.data, red.data]))
        file.flush()

    return write


class _VideoTrack:
    def __init__(self, container: "OutputContainer", codec: _Codec, rate: Fraction, live: bool) -> None:
        import av
        from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

        stream = container.add_stream(
            codec.name, rate, options={**codec.options, **(codec.live_options if live else {})}
        )
        assert isinstance(stream, av.VideoStream)
        self.stream, self._container, self._reformatter = stream, container, VideoReformatter()
        self._large_options = codec.large_options
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.colorspace, encoder.color_range = "yuv420p", Colorspace.ITU709, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709

    def append(self, picture: Picture, number: int) -> None:
        import av

        encoder = self.stream.codec_context
        # 4:2:0, which every player shows, needs even sides.
        even = cv2.copyMakeBorder(picture, 0, picture.shape[0] % 2, 0, picture.shape[1] % 2, cv2.BORDER_REPLICATE)
        if number == 0:
            encoder.height, encoder.width = even.shape[:2]
            if encoder.height * encoder.width > _LARGE_PIXELS:
                encoder.options = {**encoder.options, **self._large_options}
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.asarray(even, np.uint8), "rgb24"),
            format=encoder.pix_fmt,
            dst_colorspace=encoder.colorspace,
            dst_color_range=encoder.color_range,
            threads=1,
        )
        frame.pts = number
        self._container.mux(self.stream.encode(frame))


class _SoundTrack:
    def __init__(self, container: "OutputContainer", codec: _Codec) -> None:
        import av

        stream = container.add_stream(codec.name, codec.sample_rate, options=codec.options, layout="mono")
        assert isinstance(stream, av.AudioStream)
        self.stream, self._container, self._written = stream, container, 0

    def append(self, samples: Samples | None, frame_end: int) -> None:
        import av

        if samples is None:
            samples = np.zeros(max(frame_end - self._written, 0), np.int16)
        if len(samples):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.int16)[None], "s16", "mono")
            frame.sample_rate, frame.time_base, frame.pts = SOUND_RATE, Fraction(1, SOUND_RATE), self._written
            self._written += len(samples)
            self._container.mux(self.stream.encode(frame))
