"""As much of one likeness as has reached a receiver."""

from ...models.model import Model
from ..bitstream.carousel import Assembler
from ..bitstream.fountain import FountainDecoder, Piece, whole_parts
from ..bitstream.intra import IntraFrame, code_intra_frame
from ..bitstream.optional import RECALL
from ..bitstream.payloads import Payload
from ..bitstream.range_coder import RangeDecoder
from ..bitstream.video import LikenessName
from ..likeness_store import LikenessStore, StoredLikeness, recalled
from .reconstruction import Reconstruction


class PartReceiver:
    """Parts parse only in order, so a reconstruction gets the longest whole run from the first."""

    def __init__(self) -> None:
        self.fountain, self._added, self._seen = FountainDecoder(), 0, 0

    def update(self, reconstruction: Reconstruction) -> bool:
        """Whether there were parts to add."""
        if len(self.fountain.prefix) == self._seen:
            return False
        parts = whole_parts(self.fountain.prefix)[self._added :]
        self._added, self._seen = self._added + len(parts), len(self.fountain.prefix)
        for part in parts:
            reconstruction.add_part(part)
        return bool(parts)


class HeldLikeness:
    """On a lossy link. Another name gets another of these, so the parts of two can never meet."""

    def __init__(self, model: Model, name: LikenessName, store: LikenessStore | None) -> None:
        self._model, self.name, self._store = model, name, store
        self.base, self.parts = Assembler(), PartReceiver()
        self.reconstruction: Reconstruction | None = None
        self._recall: bytes | None = None

    def add(self, payload: Payload, builds: bool) -> None:
        """`builds` is False where the frames are only counted, and the parts are of no use."""
        number = payload.label.number
        self.base.add(number, payload.base_slice)
        self.parts.fountain.add(number, payload.piece)
        self._recall = payload.optional.get(RECALL, self._recall)
        if (base := self.base.message) is None:
            return
        if not self.reconstruction:
            code_intra_frame(RangeDecoder(base), self._model, intra := IntraFrame())
            self.reconstruction = Reconstruction(self._model, intra, payload.label.sequence.k, lossy=True)
        if self._store and self._recall and (stored := self._store.find(base)):
            self.parts.fountain.add(number, Piece(0, recalled(stored, self._recall)))
        self._recall = None
        if builds and self.parts.update(self.reconstruction):
            self._keep(StoredLikeness(base, self.parts.fountain.prefix))

    def _keep(self, likeness: StoredLikeness) -> None:
        if self._store:
            stored = self._store.find(likeness.base)
            if not stored or not stored.string.startswith(likeness.string):
                self._store.save(likeness)
