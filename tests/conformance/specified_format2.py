"""A second parser of format 2, written from docs/format.md and the pages that it names. It reads no speech."""

from types import SimpleNamespace

import numpy as np
from conformance.specified_parser import Parser, T, audible, level, log, records, within
from specified_detail import read_detail

TYPES = [
    (218, 2, 1, 1, 1, 1, 31, 1),
    (30, 190, 6, 1, 1, 1, 26, 1),
    (2, 1, 220, 2, 2, 1, 27, 1),
    (6, 1, 2, 200, 13, 1, 32, 1),
    (30, 4, 2, 2, 2, 1, 214, 1),
    (8, 1, 2, 2, 1, 214, 27, 1),
]
BY_MOTION = {  # texture, longer, modes, blends
    0: (8, (2, 12), 3, (55, 4, 1, 1, 1, 1, 1)),
    2: (14, (3, 12), 4, (43, 14, 3, 1, 1, 1, 1)),
    4: (24, (6, 14), 11, (34, 19, 6, 2, 1, 1, 1)),
    7: (40, (18, 18), 30, (20, 18, 13, 7, 3, 2, 1)),
    12: (53, (38, 22), 50, (12, 10, 13, 12, 7, 4, 6)),
    20: (61, (55, 44), 60, (13, 12, 9, 8, 6, 6, 10)),
}
LETTERS = {" aeinorst": 128, "cdhlmu": 64, "bfgkpvwy0123456789,.": 24, "jqxzABCDEFGHIJKLMNOPRSTVW-": 8}
TEXT = [next((weight for letters, weight in LETTERS.items() if chr(code) in letters), 1) for code in range(128)]
NO_SLICE = [0, ""]


def sparse(values):
    return {str(place): value for place, value in enumerate(values) if value}


class Format2Parser(Parser):
    """For model 2."""

    def __init__(self, *model_files):
        super().__init__(*model_files)
        self.warp_sizes, self.features = self.arrays["head_warp/sizes"].tolist(), len(self.arrays["head_warp/features"])
        tables = SimpleNamespace(frequencies=self.arrays["detail/tables/frequencies"])
        matrices = {name: self.arrays[f"detail/{name}"] for name in ("first", "second", "last")}
        self.detail, self.in_frames = SimpleNamespace(tables=tables, **matrices), set()

    def parse(self, data):
        if data[0] >> 2 & 3 == 0:
            assert data[1:4] == self.check(data[:1] + data[4:])
            self.start(data[4:])
            return [self.optional_parts(), self.intra()]
        self.afresh, self.string, before, rows = data[0] >> 2 & 3 == 2, b"", data[:1], []
        for number, packet in enumerate(records(data[1:])):
            packet = packet[self.afresh or number == 0 :]
            assert packet[:3] == self.check(before + packet[3:].rstrip(b"\0"))
            before = before if self.afresh else packet[:3]
            self.start(packet[3:])
            if self.afresh or number == 0:
                label = self.label()
            rows.append([label, *self.body()])
        return rows + list(self.parts())

    def count(self, e):
        total = 0
        while e < 11 and self.flag(2):
            total, e = total + 2**e, e + 1
        return total + self.number(2**e)

    def bytes(self, n):
        return bytes(self.number(256) for _ in range(n))

    def chance(self, c):
        return self.symbol([0, T * (64 - c) // 64, T]) == 1

    def optional_parts(self):
        parts, least = {}, 0
        while least < 16 and self.flag(32):
            tag = least + self.number(16 - least)
            least, n = tag + 1, self.number(256)
            parts[str(tag)] = (bytes(self.weighted(*TEXT) for _ in range(n)) if self.flag(2) else self.bytes(n)).hex()
        return parts

    def more_settings(self, step, offset):
        if offset is None:
            return [False, True, None]
        return [self.flag(8), not self.flag(64), self.optional(2, 2, 9) if step + offset < 24 else None]

    def intra(self):
        aspect, _, step, _, _, offset, _, _, detail_offset, *_ = fields = self.portrait()
        if detail_offset is None:
            return [*fields, []]
        sides = [abs(aspect) or 4096, 4096][:: 1 if aspect > 0 else -1]
        shape = [32 * max((3 * side // 1024 + 1) // 2, 1) for side in sides]
        return [*fields, sparse(read_detail(self, self.detail, shape, step + offset + detail_offset))]

    def label(self):
        fps = 1 + self.weighted(*({5: 16, 10: 64, 15: 16}.get(fps, 1) for fps in range(1, 31)))
        aspect, self.k = self.optional(16, -4095, 4095) or 0, self.optional(32, 0, 16383)
        sequence, self.row = [fps, aspect, self.k, self.flag(2)], 0
        self.forget()
        if not self.afresh:
            return [sequence, [0, 0], 0, self.flag(2)]
        name, number = [self.number(2048), self.number(8)], self.number(256 * fps)
        return [sequence, name, number, number == 0 and self.flag(2)]

    def body(self):
        optional, piece, frames = self.optional_parts(), self.piece(), []
        while (kind := self.weighted(*TYPES[self.row])) < 6:
            self.row, has_intra = kind, kind == 4 and not self.afresh
            if has_intra:
                self.forget()
                self.string = b""
            frames.append([kind, self.intra() if has_intra else None, self.change() if kind == 0 else None])
        self.row *= self.row != 4
        slices = [self.slice(odds) if self.afresh else NO_SLICE for odds in (2, 16)]
        return [optional, piece, frames, kind == 7, [0, []], *slices]

    def piece(self):
        if not self.flag(2):
            return [0, "", ""]
        start = self.count(8) if self.afresh else len(self.string) // 4
        counts = self.count(2), self.count(2) if self.afresh else 0
        fresh, repairs = (self.bytes(4 * count) for count in counts)
        self.string = self.string[: 4 * start] + fresh if fresh else self.string
        return [start, fresh.hex(), repairs.hex()]

    def slice(self, odds):
        if not self.flag(odds):
            return NO_SLICE
        length = min(1 + self.count(6), 512)
        return [length, self.bytes(2 + 2 * self.number(length)).hex()]

    def forget(self):
        super().forget()
        self.warp_moves, self.camera = np.zeros(4 + len(self.warp_sizes), int), [0] * 4

    def adaptive(self, sizes):
        shift, values = 0, []
        for size in sizes:
            table = level(size + shift)
            values.append(self.signed(self.plain[table]))
            u = (8 + table % 8) << (table // 8 + 1)
            surprise = min(256 * abs(values[-1]), 4 * (u + 512)) - u
            shift += (64 * surprise // (u + 512) + 1) // 2 - (shift + 16) // 32
        return values

    def change(self):
        kind = self.weighted(40, 8, 8, 1) if self.age else 3
        step = self.step = self.choice(-4, 43) if kind == 3 else within(self.step + (0, -1, 1)[kind], -4, 43)
        sizes = self.face_sizes(step)
        values = self.adaptive(sizes[:-5:-1] + sizes[:-4])
        motion = values[4:] + values[3::-1]
        has_texture, longer, has_modes, weights = BY_MOTION[max(n for n in BY_MOTION if n <= sum(map(bool, motion)))]
        count, texture = self.weighted(*weights), []
        blends = [[self.number(self.regions), self.number(self.slots), 1 + self.number(4)] for _ in range(count)]
        if self.chance(has_texture):
            n = self.longest(step)
            n = next((end for end, c in zip((284, 1011), longer, strict=True) if end < n and not self.chance(c)), n)
            texture = self.layer(self.motion, step, n, self.further(step, motion))
        self.bare = self.bare if self.age else self.flag(4)
        surround = [[], None, []] if self.bare else self.surround(has_modes)
        self.note(step, motion, texture)
        return [step, motion, blends, texture, *surround, None]

    def face_sizes(self, step):
        own, recent = self.motion_sizes, self.lately(step)
        zs = [size - 16 * (step + 4) for size in own]
        if self.afresh and self.age < 2:
            wanders = [max(size - max(own) + 128, 0) for size in own]
            recent = [z + (wander // 4 if self.age else 80 + wander) for z, wander in zip(zs, wanders, strict=True)]
        return [(25 * r + 7 * z - 6 * size) // 32 + 137 for r, z, size in zip(recent, zs, own, strict=True)]

    def surround(self, has_modes):
        moves, odds = self.warp_moves.tolist(), 32 if self.age else 4
        is_moving = self.flag(2 if not self.age or any(self.camera) else 24)
        self.camera = self.adaptive(self.recently([64] * 4, moves[:4])) if is_moving else [0] * 4
        recent = self.recently([3 * size // 2 + 32 for size in self.warp_sizes], moves[4:])
        sizes = [(7 * r - 4 * size) // 8 + 8 for r, size in zip(recent, self.warp_sizes, strict=True)]
        modes = self.adaptive(sizes) if self.chance(has_modes) else [0] * len(sizes)
        plate = self.plate() if self.flag(odds) else None
        patches = [self.update(layer) for layer in (0, 1) if self.flag(odds)]
        n = max(min(self.age + 1 - self.afresh, 6), 1)
        self.warp_moves = (self.warp_moves * (n - 1) + 256 * np.abs(self.camera + modes)) // n
        seen = {"plate": plate, "kept background": plate and plate[2], "patch": patches, "modes": any(modes)}
        self.in_frames |= {name for name, there in (seen | {"camera": is_moving}).items() if there}
        return [self.camera + modes, plate, patches]

    def recently(self, zs, moves):
        if self.age <= self.afresh:
            return [z + (96 if self.afresh and not self.age else -64) for z in zs]
        ts = [((64 + z % 64) << within(z // 64 + 10, 0, 30)) >> 8 for z in zs]
        ts = [t * (sum(moves) + 512) // (3 * sum(ts) // 4 + 512) for t in ts]
        return [log((t + 4 * move // 3) // 2 + 40) - 512 for t, move in zip(ts, moves, strict=True)]

    def plate(self):
        step, keeps_background = self.choice(-4, 43), self.flag(2)
        return [step, self.layer(self.backdrop, step, audible(self.backdrop, step)), keeps_background]

    def update(self, layer, filtered=False, earlier=()):
        step, cells = self.choice(-4, 43), [[False] * 16 for _ in range(16)]
        for y, x in np.ndindex(16, 16) if self.flag(4) else ():
            near = (y > 0 and cells[y - 1][x]) + (x > 0 and cells[y][x - 1])
            cells[y][x] = self.weighted(*((60, 1), (3, 2), (1, 3))[near]) == 1
        return [layer, step, cells, sparse(read_detail(self, self.detail, (256, 256), step, earlier)), filtered]

    def parts(self):
        self.afresh, earlier = True, np.zeros((2, 256 * 256 * 3 // 2), int)
        self.forget()
        for payload in records(self.string):
            self.start(payload)
            kind = self.number(6)
            if kind < 2:
                update = self.update(kind, self.flag(2), earlier[kind].tolist())
                for place, value in update[3].items():
                    earlier[kind, int(place)] += abs(value)
                yield ["LayerUpdate", update]
            elif kind == 2:
                filtered, step = self.flag(2), self.choice(-4, 43)
                values = self.layer(self.motion, step, self.longest(step), self.further(step, []))
                self.note(step, [0] * len(self.motion_sizes), values)
                yield ["FaceUpdate", [step, values, filtered]]
            elif kind == 3:
                steps = [[self.signed(self.plain[64]) for _ in "xy"] for _ in range(self.choice(3, 130))]
                yield ["Outline", [(np.cumsum(steps, axis=0) + 128).clip(0, 256).tolist()]]
            elif kind == 4:
                yield [
                    "Habit",
                    list(map(list, zip(*(self.habit_row() for _ in range(self.features + 1)), strict=True))),
                ]
            else:
                yield ["Plate", self.plate()]

    def habit_row(self):
        if not self.flag(2):
            return 0, [0] * len(self.warp_sizes)
        return self.choice(-12, 11), [self.signed(self.plain[level(size + 64)]) for size in self.warp_sizes]
