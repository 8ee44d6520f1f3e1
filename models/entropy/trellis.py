"""Trellis-coded quantisation (Marcellin and Fischer 1990): the state machine that both ends follow.

In an even state a parameter is an even number of steps; in an odd state it is an odd number, or zero. What is
sent is its index among those, and the index's parity picks the next state.
"""

STATES = 8  # 128 gain only 0.03 dB
_FEEDBACK, _INPUT = 0o13, 0o04  # Ungerboeck's parity checks

NEXT_STATE = tuple(
    tuple((state ^ (state & 1) * _FEEDBACK ^ parity * _INPUT) >> 1 for parity in (0, 1)) for state in range(STATES)
)
