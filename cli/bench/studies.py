"""The face-bench commands that print their figures and write no report."""

from importlib import import_module
from pathlib import Path

import click

from ..common.printing import printable
from .run import FOLDER, every


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=FOLDER)
@every
@click.option("--dists", is_flag=True, help="Also how a late receiver's call looks, and a remembered one.")
def loss(folder: Path | None, every: int, dists: bool) -> None:
    """What loss and joining late cost at 2400 bit/s."""
    from ...bench.loss_replay import measure
    from ...bench.subjects import load_clips

    if dists:
        import_module("...bench.dists", __package__)  # so that a missing extra is named before the long run

    for clip in load_clips(folder, lambda *_: None, every=every).usable:
        click.echo(printable(clip.name))
        for name, figure in measure(clip, dists):
            click.echo(f"  {name:72}{figure:8.3f}")


@click.command()
def drift() -> None:
    """Code an hour of video, and compare two decoders once a minute."""
    from ...bench.drift import main

    main()


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.argument("measures", nargs=-1)
def voice(folder: Path, measures: tuple[str, ...]) -> None:
    """Intelligibility, lip sync and delay of two-way calls, on clips with sound."""
    from ...bench.voice import table

    for line in table(folder, measures):
        click.echo(printable(line))


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def fidelity(arguments: tuple[str, ...]) -> None:
    """How often a face that was not sent is shown."""
    from ...bench.fidelity import main

    main(arguments, "face-bench fidelity")
