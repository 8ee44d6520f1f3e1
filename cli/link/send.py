"""face-link send."""

import io
from contextlib import closing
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
    quiet: bool

    def tell(self, text: str) -> None:
        if not self.quiet:
            say(text)

    def announce(self, text: str) -> None:
        self.tell(f"{text} on {self.profile.name}")
        if self.framing.allows_bare:
            say("sending in the clear: anyone who hears it can decode the face; --key-file encrypts")


@click.command()
@click.argument("source", metavar="INPUT", required=False, type=options.PATH)
@click.option("--to", metavar="[HOST:]PORT", help="Send UDP packets here.")
@link_options.profile
@link_options.equipment
@options.camera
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
    to: str | None,
    link: str,
    settings: tuple[str, ...],
    kiss: str | None,
    baud: int,
    callsign: str | None,
    key_file: Path | None,
    camera: int | None,
    model_path: Path | None,
    **chosen: Any,
) -> None:
    """Send a photo, a clip, a .face file or the camera's picture. No answer is needed."""
    from ...channel.sealing import SealedFraming, read_key

    if (source is None) == (camera is None):
        raise click.UsageError("Give either INPUT or --camera.")
    profile = link_options.chosen_profile(link, settings)
    framing = SealedFraming(read_key(key_file)) if key_file else Framing()
    with closing(link_options.open_transport(to, kiss, baud, callsign, listen=False, transmits=True)) as transport:
        job = Job(profile, framing, transport, options.chosen_model(model_path), **chosen)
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
        options.refuse({"--bitrate": job.bitrate, "--fps": job.fps}, "photo")
        picture = read_picture(file, enough=ENOUGH_PIXELS)
    budget = job.budget or still_budget(job.profile, job.framing)
    _send_file(job, encode(picture, budget, k=job.k, region=job.region, crop=job.crop, face=job.face, model=job.model))


def _send_coded(job: Job, data: bytes) -> None:
    from ...codec import describe

    given = {"--bytes": job.budget, "--bitrate": job.bitrate, "-k": job.k, "--fps": job.fps, "--face": job.face}
    options.refuse(given, ".face file")
    describe(data, model=job.model)  # spend no airtime on what nobody could decode
    _send_file(job, data)


def _send_file(job: Job, data: bytes) -> None:
    from ...channel.senders import FileSender
    from ...codec import is_video
    from ...link.live import transmit

    sender = FileSender(data, job.profile, job.framing, expect_loss=job.expect_loss, checks_itself=not is_video(data))
    packets = f"{sender.count} packets, any {sender.needed} of which will do" if sender.count > 1 else "1 packet"
    job.announce(f"{len(data)} bytes in {packets}: {sender.seconds:.0f} s")
    with progress_bars(job.quiet) as progress:
        transmit(sender, job.transport, lambda: bool(progress("packets", sender.packets_sent, sender.count)))
    if sender.acknowledged:
        job.tell(f"the receiver has it, after {sender.packets_sent} of {sender.count} packets")


def _send_video(job: Job, source: BinaryIO | int) -> None:
    from ...channel.senders import LiveSender
    from ...codec import VideoEncoder
    from ...link.live import send_call
    from ...link.plan import plan_video
    from ...models.clips import open_camera, open_clip

    plan = plan_video(job.profile, job.framing, bitrate=job.bitrate, fps=job.fps, expect_loss=job.expect_loss)
    encoder = VideoEncoder(**asdict(plan), k=job.k, region=job.region, crop=job.crop, model=job.model)
    sender = LiveSender(job.profile, job.framing)
    with open_camera(source, plan.fps) if isinstance(source, int) else open_clip(source, plan.fps) as clip:
        options.refuse({"--bytes": job.budget, "--face": job.face}, "video")
        job.announce(f"video at {plan.bitrate} bit/s, headers included, and {plan.fps} frames/s")
        if clip.has_audio:
            job.tell("the audio track is ignored")
        with ending_at_ctrl_c(live=clip.frame_count is None):
            send_call(clip, plan.fps, encoder, sender, job.transport, perishable=isinstance(source, int))
    job.tell(f"sent {sender.packets_sent} packets, {sender.bytes_sent} bytes")
