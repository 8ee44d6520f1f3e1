"""Tables that adapt within one run of parameters: when the first few move much, so will the rest. All whole numbers."""

from ..arrays import Integers
from .context_model import OCTAVE, TABLE_COUNT, TABLE_RATIO, UNIT_TABLE, WEIGHT_ONE

_STEPS = OCTAVE // TABLE_RATIO
# About each table's standard deviation, in 256ths of a step.
_USUAL = [(_STEPS + table % _STEPS) << (table // _STEPS + 1) for table in range(TABLE_COUNT)]
_CALM = 2 * WEIGHT_ONE  # keeps one value among many zeros from counting for too much


class Adaptation:
    def __init__(self) -> None:
        self._shift = 0

    def table(self, size: int) -> int:
        """For the next parameter, which would otherwise be expected to have this size."""
        return min(max((size + self._shift) // TABLE_RATIO + UNIT_TABLE, 0), TABLE_COUNT - 1)

    def note(self, table: int, value: int) -> None:
        usual = _USUAL[table]
        surprise = min(abs(value) * WEIGHT_ONE, 4 * (usual + _CALM)) - usual
        self._shift += (OCTAVE * surprise // (usual + _CALM) + 1) // 2 - (self._shift + 16) // 32


def adapted_tables(sizes: Integers, values: Integers) -> list[int]:
    adaptation, tables = Adaptation(), []
    for size, value in zip(sizes.tolist(), values.tolist(), strict=True):
        tables.append(table := adaptation.table(size))
        adaptation.note(table, value)
    return tables
