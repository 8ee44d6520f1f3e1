"""What a receiver tells the sender, where there is a way back: four bytes."""

from dataclasses import dataclass
from math import sqrt

from bitstring import Bits, pack

from .video import LikenessName

FIELDS = "uint11, uint3, bool, bool, uint4, uint12"
REPORT_BYTES = 4
LOSS_STEPS = 20  # the loss is sent as its root, in this many steps to 1


@dataclass(frozen=True)
class Report:
    name: LikenessName
    has_base: bool
    has_optional_parts: bool
    loss: float
    lacking: int  # symbols of the likeness's parts


def report_bytes(report: Report) -> bytes:
    name, loss = report.name, min(round(sqrt(report.loss) * LOSS_STEPS), 15)
    values = name.person, name.generation, report.has_base, report.has_optional_parts, loss, report.lacking
    return pack(FIELDS, *values).tobytes()


def read_report(data: bytes) -> Report | None:
    """None for what is too short. A later version may add bytes."""
    if len(data) < REPORT_BYTES:
        return None
    values = Bits(bytes(data[:REPORT_BYTES])).unpack(FIELDS)
    person, generation, base, optional, loss, lacking = (int(value) for value in values)  # type: ignore[arg-type]
    return Report(LikenessName(person, generation), bool(base), bool(optional), (loss / LOSS_STEPS) ** 2, lacking)
