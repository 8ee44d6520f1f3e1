"""face-bench modems."""

import click

from ..common import options


@click.command()
@click.option("--packets", type=click.IntRange(1), default=500, metavar="N", help="For each mode (default 500).")
@click.option("--snr", type=options.Number(-20, 60), metavar="DB", help="In 3 kHz (default each mode's working point).")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds the fading and the noise.")
def modems(packets: int, snr: float | None, seed: int) -> None:
    """Pass packets through FreeDV's modems and a poor HF path, and print their loss and bursts."""
    from ...bench.modems import MODES, measure

    click.echo(f"{'profile':16}{'SNR':>7}{'packet':>8}{'time':>8}{'loss':>7}{'burst':>7}{'wrong':>7}")
    for mode, (_, usual) in MODES.items():
        found = measure(mode, packets, snr, seed)
        click.echo(
            f"{'freedv-' + mode:16}{usual if snr is None else snr:4.0f} dB{found.payload:6} B{found.seconds:6.2f} s"
            f"{found.loss:7.1%}{found.burst:7.2f}{found.wrong:7}"
        )
