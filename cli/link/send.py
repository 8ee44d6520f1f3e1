"""face-link send."""

import io
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from ...channel.packets import Framing
from ...channel.profile import Profile
from ..common import options
from ..common.printing import say
from ..common.progress import progress_bars
from ..common.signals import ending_at_ctrl_c
from ..common.streams import MAX_HELD_BYTES, open_stream, read_whole
from . import link_options

if TYPE_CHECKING:
    from ...channel.transports import Transport
    from ...codec import Region
    from ...models.model import Model


@dataclass(frozen=True)
class Job:
    profile: Profile
    framing: Framing
    transport: "Transport"
    model: "Model | None"
    budget: int | None
    bitrate: int | None
    k: int | None
    fps: int | None
    expect_loss: float | None
    region: "Region"
    crop: bool
    face: int | None
    caption: str | None
    voice: bool
    remember: Path | None
    quiet: bool

    @property
    def coding(self) -> dict[str, Any]:
        """What the encoders of photos and of video both take."""
        return {"k": self.k, "region": self.region, "crop": self.crop, "caption": self.caption, "model": self.model}

    @property
    def video_options(self) -> dict[str, object]:
        return {
            "--bitrate": self.bitrate,
            "--fps": self.fps,
            "--voice": self.voice or None,
            "--remember": self.remember,
        }

    def tell(self, text: str) -> None:
        if not self.quiet:
            say(text)

    def announce(self, text: str) -> None:
        self.tell(f"{text} on {self.profile.name}")
        if self.framing.allows_bare:
            say("sending in the clear: anyone who hears it can decode the face; --key-file encrypts")


@click.command()
@click.argument("source", metavar="INPUT", required=False, type=options.PATH)
@link_options.endpoint(to=True)
@options.camera
@options.caption
@options.voice
@options.remember
@click.option("--bytes", "budget", type=click.IntRange(24, 4000), metavar="N", help="A photo's size (one packet).")
@click.option("--bitrate", type=click.IntRange(100), metavar="N", help="Use less of the link for video than all.")
@options.k
@click.option("--fps", type=click.IntRange(1, 30), metavar="N", help="Frames per second (5 to 15, by the link).")
@click.option("--expect-loss", type=options.Number(0, 0.9), metavar="P", help="Plan for this loss, not the profile's.")
@options.region
@options.crop
@options.face
@options.model
@options.quiet
def send(
    source: Path | None,
    endpoint: link_options.EndpointOptions,
    camera: int | None,
    model_path: Path | None,
    **chosen: Any,
) -> None:
    """Send a photo, a clip, a .face file or the camera's picture. No answer is needed."""
    if (source is None) == (camera is None):
        raise click.UsageError("Give either INPUT or --camera.")
    if camera is not None and chosen["voice"]:
        raise ValueError("--camera has no sound: `face-link call` uses the browser's camera and microphone")
    with endpoint.open() as end:
        job = Job(end.profile, end.framing, end.transport, options.chosen_model(model_path), **chosen)
        if source is None:
            _send_video(job, camera or 0)
        else:
            _send_input(job, source)


def _send_input(job: Job, source: Path) -> None:
    from ...codec import encode, is_face_stream
    from ...link.plan import still_budget
    from ...models.pictures import read_picture
    from ..common.media import ENOUGH_PIXELS, open_media

    if source.suffix.lower() == ".face":
        with open_stream(source) as stream:
            _send_coded(job, read_whole(stream, MAX_HELD_BYTES))
        return
    with open_media(source) as (file, is_photo):
        if isinstance(file, io.BufferedReader) and is_face_stream(file.peek()):
            _send_coded(job, read_whole(file, MAX_HELD_BYTES))
            return
        if not is_photo:
            _send_video(job, file)
            return
        options.refuse(job.video_options, "photo")
        picture = read_picture(file, enough=ENOUGH_PIXELS)
    budget = job.budget or still_budget(job.profile, job.framing)
    _send_file(job, encode(picture, budget, face=job.face, **job.coding))


def _send_coded(job: Job, data: bytes) -> None:
    given = {"--bytes": job.budget, "-k": job.k, "--face": job.face, "--caption": job.caption}
    options.refuse(given | job.video_options, ".face file")
    _send_file(job, data)


def _send_file(job: Job, data: bytes) -> None:
    from ...link.live import file_sender, transmit

    sender = file_sender(data, job.profile, job.framing, expect_loss=job.expect_loss, model=job.model)
    packets = f"{sender.count} packets, any {sender.needed} of which will do" if sender.count > 1 else "1 packet"
    job.announce(f"{len(data)} bytes in {packets}: {sender.seconds:.0f} s")
    with progress_bars(job.quiet) as progress:
        transmit(sender, job.transport, lambda: bool(progress("packets", sender.packets_sent, sender.count)))
    if sender.acknowledged:
        job.tell(f"the receiver has it, after {sender.packets_sent} of {sender.count} packets")


def _send_video(job: Job, source: BinaryIO | int) -> None:
    from ...channel.senders import LiveSender
    from ...codec import VideoEncoder
    from ...link.live import send_call, shots_of
    from ...link.plan import plan_video
    from ...models.clips import open_camera, open_clip
    from ..common.media import ENOUGH_VIDEO_PIXELS

    plan = plan_video(job.profile, job.framing, bitrate=job.bitrate, fps=job.fps, expect_loss=job.expect_loss)
    encoder = VideoEncoder(**asdict(plan), **job.coding, voice=job.voice, remember=job.remember)
    sender = LiveSender(job.profile, job.framing)
    with (
        open_camera(source, plan.fps)
        if isinstance(source, int)
        else open_clip(source, plan.fps, sound=job.voice, enough=ENOUGH_VIDEO_PIXELS)
    ) as clip:
        options.refuse({"--bytes": job.budget, "--face": job.face}, "video")
        video = "video and voice" if job.voice else "video"
        job.announce(f"{video} at {plan.bitrate} bit/s, headers included, and {plan.fps} frames/s")
        if clip.has_audio and not job.voice:
            job.tell("the audio track is ignored: --voice sends it")
        with ending_at_ctrl_c(live=clip.frame_count is None):
            send_call(shots_of(clip), plan.fps, encoder, sender, job.transport, perishable=isinstance(source, int))
    job.tell(f"sent {sender.packets_sent} packets, {sender.bytes_sent} bytes")
