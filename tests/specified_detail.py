"""A reader of detail layers that follows docs/format-intra.md, one coefficient at a time."""

from collections import defaultdict
from itertools import accumulate, product

import numpy as np

AROUND = list(product((-1, 0, 1), repeat=2))
WEIGHTS = [10, 6, 3, 3, 2, 3, 1, 4, 0, 0, 4, 0, 0]


def log(x):
    e = x.bit_length() - 1
    return 64 * (e - 1) + (64 * x >> e)


def read_detail(coder, predictor, shape, qp, earlier_values=()):
    """The values, segment by segment, each by band, row and column."""

    def magnitude_class(odd, table):
        c = coder.symbol([0, *accumulate(predictor.tables.frequencies[odd][table].tolist())])
        return (c, 0) if c < 8 else ((4 + c % 4) << c // 4 - 1, c // 4 - 1)

    def unsigned(table):
        start, b = magnitude_class(0, table)
        return start + coder.number(1 << b)

    def table_of(h):
        for matrix in predictor.first, predictor.second:
            h = np.clip(np.r_[h, 1] @ matrix.astype(np.int64) // 256, 0, 32768)
        return int(np.clip(np.r_[h, 1] @ predictor.last[:, 0].astype(np.int64) // 256 // 8 + 32, 0, 95))

    maps, counts, values, last = defaultdict(dict), {}, [], 0
    for level, chroma in [(level, chroma) for level in range(6) for chroma in (0, 1)][:-1]:
        rows, columns = (side >> min(6 - level, 5) for side in shape)
        places = list(product(range((1 + chroma) * (3 if level else 1)), range(rows), range(columns)))
        own, luma = maps[level, chroma], maps[level, 0] if chroma else {}
        parent, grandparent = (maps[level - up, chroma] if level > up else {} for up in (1, 2))
        earlier = {at: min(size, 255) for at, size in zip(places, earlier_values[len(values) :], strict=False) if size}
        counts[level, chroma], read, state, known = len(places), {}, 0, 0
        for number in range(4) if coder.flag(2) else ():
            these = [(b, y, x) for b, y, x in places if ((0, 2, 3, 1)[2 * (y % 2) + x % 2] - b) % 4 == number]
            stirred = {(y, x) for _, y, x in own | earlier} | {
                (2 * y + i, 2 * x + j) for _, y, x in parent for i, j in product((0, 1), repeat=2)
            }
            awake = [(b, y, x) for b, y, x in these if level < 2 or any((y + i, x + j) in stirred for i, j in AROUND)]
            for b, y, x in awake:
                sums = _sums(own, parent, grandparent, earlier, luma, b, y, x)
                features = [log(16 + sum(s * w for s, w in zip(sums, WEIGHTS, strict=True))) - 384]
                features += [log(16 + 16 * s) - 384 for s in sums]
                features += [log(1 + 256 * sum(own.values()) // max(known, 1))]
                features += [log(1 + 256 * sum(parent.values()) // counts.get((level - 1, chroma), 1))]
                features += [64 * level, 64 * number, 64 * (number > 0), 64 * chroma, 16 * qp, 64 * (b % 3 == 2)]
                index, bits = magnitude_class(odd := state % 2, table_of(features))
                if index:
                    index += (r := coder.number(2 << bits)) // 2
                    read[b, y, x] = (2 * index - odd) * (-1 if r % 2 else 1)
                state = (state ^ 11 * odd ^ 4 * (index % 2)) // 2
            if asleep := sorted(set(these) - set(awake)):
                last, at = min(unsigned(min(32 + (log(4 * last + 3) - 64) // 8, 95)), len(asleep)), 0
                for left in range(last, 0, -1):
                    room = len(asleep) - at - left
                    d = room + 1 if left == 1 else 2 * room // (3 * left) + 1
                    while room >= d and coder.flag(2):
                        at, room = at + d, room - d
                    at += coder.number(min(d, room + 1))
                    read[asleep[at]] = (2 + 2 * unsigned(32)) * (-1 if coder.flag(2) else 1)
                    at += 1
            own.update({place: min(abs(value), 255) for place, value in read.items()})
            known += len(these)
        values += [read.get(place, 0) for place in places]
    return values


def _sums(own, parent, grandparent, earlier, luma, b, y, x):
    def near(*offsets):
        return sum(own.get((b, y + j, x + i) if b % 3 == 1 else (b, y + i, x + j), 0) for i, j in offsets)

    def about(magnitudes, y, x, offsets=AROUND):
        return sum(magnitudes.get((band, y + i, x + j), 0) for band in range(6) for i, j in offsets)

    here = about(own, y, x, [(0, 0)])
    return [
        *(near((1, 0), (-1, 0)), near((0, 1), (0, -1)), near(*product((1, -1), repeat=2))),
        *(near((2, 0), (-2, 0)), near((0, 2), (0, -2)), here, about(own, y, x) - here),
        *(parent.get((b, y // 2, x // 2), 0), about(parent, y // 2, x // 2), about(grandparent, y // 4, x // 4)),
        *(earlier.get((b, y, x), 0), about(earlier, y, x), about(luma, y, x)),
    ]
