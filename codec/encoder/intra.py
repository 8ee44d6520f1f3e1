"""Choosing an intra frame's parameters, to fill a given number of bits."""

from collections.abc import Iterator
from dataclasses import replace

from ...models.analysis.quantiser import LAMBDA
from ..bitstream.intra import QPS, IntraFrame, header_bits
from .face import FaceSearch
from .rate_search import SLOPE, SURROUND_SLOPE, search_qp
from .source import SourcePicture
from .surround import SurroundSearch, Trial

FIRST_OFFSET = 4  # the backdrop's qp, less the face's, until their errors are known
RICH_QP = 16  # a coarser backdrop has too little detail to count in sharing out the bits
FEWEST_SURROUND_BITS = 24
SPARE = 1 / 100  # the share of a budget that may go unused
FACE_SPARE = 1 / 14  # that a face may leave to its surround: the best split is flat
QUICK_SPARE = 1 / 12


def choose_intra_frames(
    source: SourcePicture, bit_budget: float, k: int | None, quick: bool = False, surround_lead: int = 0
) -> Iterator[IntraFrame]:
    """Intra frames of at most `bit_budget` bits, best first, and then fresh draws. None come if nothing fits.

    The face is settled first, on its share of the bits, and the surround then fills what it leaves. A `quick` search
    takes the first that come near the budget. With a `surround_lead`, the backdrop is so many qps finer than a still's.
    """
    face, spare = FaceSearch(source, k, bit_budget), max(3, bit_budget * (QUICK_SPARE if quick else SPARE))
    if source.region == "face" or not source.model.backdrop:
        face.set_qp(search_qp(lambda qp: face.quantise(qp, LAMBDA).bits, bit_budget, face.intra.qp, QPS))
        yield from (attempt.result for attempt in face.fill(bit_budget, spare))
        return
    surround = SurroundSearch(source, face.texture, face.vertices, surround_lead)
    face.intra.backdrop_offset, face.intra.plain = FIRST_OFFSET - surround_lead, source.region == "head"
    share, trial = _share_out(face, surround, bit_budget)
    share = min(max(share * (1 + FACE_SPARE / 3), face.fewest_bits + 1), bit_budget - FEWEST_SURROUND_BITS)
    if chosen := next(face.fill(share, max(3, share * (2 * QUICK_SPARE if quick else FACE_SPARE))), None):
        left = bit_budget - chosen.bits + header_bits(source.model, chosen.result)
        yield from surround.fill(replace(trial, intra=chosen.result), left, spare, quick)


def _share_out(face: FaceSearch, surround: SurroundSearch, bit_budget: float) -> tuple[float, Trial]:
    """Set the qps at which both gain alike from a bit. Gives the face's bits, and a trial of the surround."""
    tried: dict[int, tuple[float, Trial]] = {}

    def bits_at(qp: int) -> float:
        attempt = face.quantise(qp, LAMBDA)
        trial = surround.attempt(attempt.result, LAMBDA, attempt.result.backdrop_qp < RICH_QP)
        face.intra.backdrop_offset = offset = surround.offset(trial, attempt.loss)
        bits = attempt.bits + trial.bits * 2 ** (SURROUND_SLOPE * (trial.intra.backdrop_qp - qp - offset))
        tried[qp] = attempt.bits / bits * bit_budget, trial
        return float(bits)

    qp = search_qp(bits_at, bit_budget, face.intra.qp, QPS, SLOPE)
    if abs(tried[qp][1].intra.backdrop_qp - qp - (face.intra.backdrop_offset or 0)) > 1:
        qp = search_qp(bits_at, bit_budget, qp, QPS, SLOPE)  # the balance moved during the search
    face.set_qp(qp)
    return tried[qp]
