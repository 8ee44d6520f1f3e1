"""A second parser, written from docs/format-1.md in Python's own integers. It shares no code with the decoder."""

import hashlib
import json
from itertools import accumulate
from types import SimpleNamespace

import numpy as np
import zstandard

T = 1 << 20
CUES = [
    (220, 2, 1, 1, 1, 30, 1),
    (30, 200, 6, 1, 1, 17, 1),
    (2, 1, 230, 2, 2, 18, 1),
    (1, 1, 2, 220, 13, 18, 1),
    (150, 10, 2, 2, 2, 89, 1),
]


def log(x):
    e = x.bit_length() - 1
    return 64 * (e - 1) + (64 * x >> e)


def within(x, low, high):
    return min(max(x, low), high)


def level(x):
    return within(x // 8 + 32, 0, 95)


def pool(priors, m, i):
    near = [m[j] for j in priors.neighbours[i]]
    return [log(8 + sum(w * x for w, x in zip(weights, near, strict=True))) for weights in priors.pools[i]]


def audible(priors, step):
    return sum(size >= 16 * step - 192 for size in priors.sizes)


def arrays_in(model_file):
    contents = zstandard.ZstdDecompressor().decompressobj().decompress(model_file[8:])
    at, arrays = 4 + int.from_bytes(contents[:4], "little"), {}
    for name, (kind, shape) in json.loads(contents[4:at]).items():
        arrays[name] = np.frombuffer(contents, kind, int(np.prod(shape)), at).reshape(shape)
        at += arrays[name].nbytes
    return arrays


def records(data):
    at = 0
    while at < len(data):
        length, at = (data[at], at + 1) if data[at] < 224 else (224 + int.from_bytes(data[at : at + 2]) % 8192, at + 2)
        if 0 < length <= len(data) - at:
            yield data[at : at + length]
        at += length


class Parser:
    """For a colour model with a backdrop and motion, and no roster."""

    def __init__(self, *model_files):
        """A base's file comes first. The other must hold every array of the sections that it replaces."""
        self.arrays = arrays = {name: array for file in model_files for name, array in arrays_in(file).items()}
        arrays.pop("base", None)
        digest = hashlib.sha256()
        for name, array in sorted(arrays.items()):
            digest.update(f"{name} {array.dtype.str} {list(array.shape)}\n".encode() + array.tobytes())
        self.key, self.plain = digest.digest(), arrays["plain/frequencies"][0].tolist()
        self.still_sizes, self.motion_sizes = (arrays[f"{part}geometry/sizes"].tolist() for part in ("", "motion/"))
        self.regions = len(arrays["motion/regions"])
        self.face, self.backdrop, self.motion = (
            SimpleNamespace(
                **{n.split("/")[-1]: a.tolist() for n, a in arrays.items() if n.startswith(f"{part}/priors")}
            )
            for part in ("face", "backdrop", "motion")
        )

    def parse(self, data):
        if data[0] >> 2 & 3 == 0:
            assert data[1:4] == self.check(data[:1] + data[4:])
            self.start(data[4:])
            return [self.portrait()]
        packets = list(records(data[1:]))
        self.afresh = data[0] >> 2 & 3 == 2
        return list(self.lossy_video(packets) if self.afresh else self.plain_video(packets))

    def check(self, data):
        return hashlib.blake2s(data, digest_size=3, key=self.key).digest()

    def start(self, payload):
        self.range, self.offset, self.rest = 1 << 56, int.from_bytes(payload[:7].ljust(7, b"\0")), payload[7:]

    def narrow(self, start, width):
        self.offset -= start
        while width < 1 << 40:
            self.offset = min(self.offset, width - 1) * 65536 + int.from_bytes(self.rest[:2].ljust(2, b"\0"))
            width, self.rest = width * 65536, self.rest[2:]
        self.range = width

    def symbol(self, bounds):
        unit = self.range // T
        s = sum(bound <= self.offset // unit for bound in bounds[1:-1])
        self.narrow(unit * bounds[s], unit * (bounds[s + 1] - bounds[s]))
        return s

    def number(self, n):
        unit = self.range // n
        v = min(self.offset // unit, n - 1)
        self.narrow(unit * v, unit)
        return v

    def weighted(self, *weights):
        return self.symbol([T * total // sum(weights) for total in accumulate(weights, initial=0)])

    def flag(self, odds):
        return self.symbol([0, T - T // odds, T]) == 1

    def choice(self, low, high):
        return low + self.number(high - low + 1)

    def optional(self, odds, low, high):
        return self.choice(low, high) if self.flag(odds) else None

    def signed(self, frequencies):
        if (c := self.weighted(*frequencies)) == 0:
            return 0
        b = max(c // 4 - 1, 0)
        r = self.number(2 << b)
        return ((c if c < 8 else (4 + c % 4) << b) + r // 2) * (-1) ** r

    def layer(self, priors, step, count, further=lambda i: []):
        judge, values, state = [np.array(matrix) for matrix in (priors.first, priors.second, priors.last)], [], 0
        for end in priors.stage_ends:
            s, m = len(values), [abs(value) for value in values] + [0] * len(priors.sizes)
            lately = [log(1 + 256 * sum(m[f:s]) // max(s - f, 1)) for f in (s // 2, 7 * s // 8)]
            for i in range(s, min(end, count)):
                h = [priors.sizes[i] - 16 * step, *pool(priors, m, i), *lately, *priors.traits[i], *further(i)]
                for matrix in judge[:2]:
                    h = ([*h, 1] @ matrix // 256).clip(0, 32768)
                odd = state % 2
                index = self.signed(priors.frequencies[odd][level(int(([*h, 1] @ judge[2])[0]) // 256)])
                values.append(2 * index - odd * ((index > 0) - (index < 0)))
                state = (state ^ 11 * odd ^ 4 * (index % 2)) // 2
        return values

    def portrait(self):
        aspect, grey, step = self.optional(16, -4095, 4095) or 0, self.flag(32), self.choice(-4, 43)
        k, offset = self.optional(32, 0, 16383), self.optional(2, -2, 13)
        more = self.more_settings(step, offset)
        shapes = modes = len(self.still_sizes) - 4
        textures = max(audible(self.face, step), 4)
        if k is not None:
            sizes = self.still_sizes[:modes] + self.face.sizes[4:]
            shapes = sum(i < modes for i in sorted(range(len(sizes)), key=lambda i: -sizes[i])[:k])
            textures = min(textures, 4 + k - shapes)
        placement = [
            0 if shapes <= i < modes else self.signed(self.plain[level(size - 16 * (19 + (3 * step + 6) // 8))])
            for i, size in enumerate(self.still_sizes)
        ]
        face = self.layer(self.face, step, textures)
        behind = (
            [] if offset is None else self.layer(self.backdrop, step + offset, audible(self.backdrop, step + offset))
        )
        return [aspect, grey, step, k, None, offset, *more, placement, face, behind]

    def more_settings(self, step, offset):
        return []

    def settings(self):
        self.choice(1, 30), self.optional(16, -4095, 4095)
        self.k, self.row = self.optional(32, 0, 16383), 0
        self.forget()

    def forget(self):
        self.age, self.slots, self.usual_step, self.step = 0, 2, 0, 0
        self.recent, self.usual = np.zeros((2, len(self.motion.sizes)), int)
        self.moves = np.zeros(len(self.motion_sizes), int)

    def plain_video(self, packets):
        before = packets[0][:1]
        for number, packet in enumerate([packets[0][1:], *packets[1:]]):
            assert packet[:3] == self.check(before + packet[3:])
            before = packet[:3]
            self.start(packet[3:])
            if number == 0:
                self.settings()
                self.flag(2)
            yield from self.frames()

    def lossy_video(self, packets):
        for packet in packets:
            assert packet[1:4] == self.check(packet[:1] + packet[4:].rstrip(b"\0"))
            self.start(packet[9:])
            load = self.number(3)
            self.settings()
            if load == 0:
                yield from self.frames()
            elif load == 1:
                yield self.portrait()
            else:
                _, step = self.number(8), self.choice(-4, 43)
                yield [step, [], [], *self.residuals(step, [])]

    def frames(self):
        while (cue := self.weighted(*CUES[self.row])) < 5:
            self.row = cue
            if cue == 4:
                self.forget()
            yield self.change() if cue == 0 else self.portrait() if cue == 4 else cue

    def change(self):
        kind = self.weighted(28, 10, 10, 1) if self.age else 3
        step = self.step = self.choice(-4, 43) if kind == 3 else within(self.step + (0, -1, 1)[kind], -4, 43)
        motion = [self.signed(self.plain[level(size)]) for size in self.lately(step)]
        count = self.weighted(12, 8, 6, 4, 2, 1, 1)
        borrowings = [[self.number(self.regions), self.number(self.slots), 1 + self.number(4)] for _ in range(count)]
        texture, offset, behind = self.residuals(step, motion)
        self.note(step, motion, texture)
        return [step, motion, borrowings, texture, offset, behind]

    def note(self, step, motion, texture):
        x, n = 256 * np.abs(texture + [0] * (len(self.recent) - len(texture))), min(self.age + 1, 16)
        self.recent, self.usual = (self.recent + x) // 2, (self.usual * (n - 1) + x) // n
        self.usual_step = (self.usual_step * (n - 1) + 256 * step) // n
        n = max(min(self.age + 1 - self.afresh, 6), 1)
        self.moves = (self.moves * (n - 1) + 256 * np.abs(motion)) // n
        self.age, self.slots = self.age + 1, min(self.slots + (sum(map(bool, texture)) >= 3), 64)

    def lately(self, step):
        sizes, moves = [size - 16 * (step + 4) for size in self.motion_sizes], self.moves.tolist()
        if self.afresh and self.age < 2:
            return [z + 96 * (self.age == 0) for z in sizes]
        ts = [((64 + z % 64) << within(z // 64 + 10, 0, 30)) >> 8 for z in sizes]
        if self.age:
            ts = [t * (sum(moves) + 1024) // (3 * sum(ts) // 4 + 1024) for t in ts]
            ts = [(t + 4 * move // 3) // 2 for t, move in zip(ts, moves, strict=True)]
        return [log(t + 8) - 512 for t in ts]

    def further(self, step, motion):
        recent, usual, both = self.recent.tolist(), self.usual.tolist(), (self.recent + self.usual).tolist()
        common = [
            log(1 + sum(map(abs, motion))),
            (256 * step - self.usual_step) // 8 if self.age else 0,
            -256 if self.afresh and not self.age else 64 * min(self.age, 4),
        ]

        return lambda i: [log(recent[i] + 16), log(usual[i] + 4), *pool(self.motion, both, i), *common]

    def longest(self, step):
        return min(audible(self.motion, step - 2), 16383 if self.k is None else self.k)

    def residuals(self, step, motion):
        texture = [] if self.flag(8) else self.layer(self.motion, step, self.longest(step), self.further(step, motion))
        if (offset := self.optional(16, -2, 13)) is None:
            return texture, None, []
        return (
            texture,
            offset,
            self.layer(self.backdrop, step + offset + 10, audible(self.backdrop, step + offset + 10)),
        )
