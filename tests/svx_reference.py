"""A .svx decoder that follows docs/svx-format.md line by line.

It shares no code with softvox, and trusts its input.
"""

import hashlib
import io
import math
import zlib
from bisect import bisect_right
from fractions import Fraction
from itertools import accumulate, product
from operator import add
from types import SimpleNamespace

from numpy import array
from numpy import float32 as f

R = Fraction(17, 16)
S = {i: math.floor(2**24 * R**i / (R**i + 1)) for i in range(-256, 257)}
G = {i: math.floor(2**24 * R**i) for i in range(-96, 97)}


def clip(v, low, high):
    return min(max(v, low), high)


def wrap(v):
    return (v + 2**31) % 2**32 - 2**31


def logistic(p):
    i, rest = divmod(clip(p, -65536, 65535), 256)
    return S[i] + ((S[i + 1] - S[i]) * rest >> 8)


def log(v):
    k = v.bit_length() - 1
    return 256 * (k - 1) + (256 * v >> k)


def places(shape):
    return product(*map(range, shape))


def inflate(blob, width):
    data = zlib.decompress(blob)
    count = len(data) // width
    return [int.from_bytes(data[i::count], "little") for i in range(count)]


class Fields(io.BytesIO):
    def number(self):
        return int.from_bytes(self.read(8), "little")

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def blob(self):
        return self.read(self.number())

    def signed(self, columns):
        flat = [-(u + 1) // 2 if u % 2 else u // 2 for u in inflate(self.blob(), 2)]
        return [flat[i : i + columns] for i in range(0, len(flat), columns)]

    def table(self, width):
        return [total % 2 ** (8 * width) for total in accumulate(inflate(self.blob(), width))]


class RangeDecoder:
    def __init__(self, data):
        self.bytes, self.code, self.range = iter(data[6:]), int.from_bytes(data[:6], "big"), 2**48

    def symbol(self, start, count):
        unit = self.range >> 24
        k = bisect_right(range(count), self.code // unit, key=start) - 1
        self.code, self.range = self.code - unit * start(k), unit * (start(k + 1) - start(k))
        while self.range < 2**40:
            self.code, self.range = 256 * self.code + next(self.bytes), 256 * self.range
        return k

    def flag(self, counts):
        split = 65536 * (2 * counts[0] + 1) // (2 * sum(counts) + 2) * 256 + 128
        value = self.symbol([0, split, 2**24].__getitem__, 2)
        counts[value] += 1
        if sum(counts) >= 4096:
            counts[:] = counts[0] >> 1, counts[1] >> 1
        return value


def read_model(fields, grid, width, version):
    m = SimpleNamespace()
    m.L, m.low_bits, m.background, m.is_mask, m.usual_rank, m.usual_error, _ = fields.numbers(7)
    m.level, m.taps, m.predictor = fields.table(width), fields.signed(4), fields.signed(64)
    m.choice = dict(zip(places(grid[:2]), inflate(fields.blob(), 1), strict=True))
    m.version, hidden = version, (64, 32) if version == 1 else fields.numbers(2)
    m.layers = [(fields.number(), array(fields.signed(units), "i8")) for units in (*hidden, 3)]
    return m


def linear_prediction(m, w, r):
    """A tap that is outside has the rank None."""
    present = [rank is not None and not (m.is_mask and rank == m.background) for rank in r]
    near = [r[i] for i in range(16) if present[i]]
    base = sum(near) // len(near) if near else m.usual_rank
    linear = wrap(sum(w[i] * (r[i] - base) for i in range(64) if present[i]))
    return present, len(near), clip(16 * base + (linear >> 6), 0, 16 * (m.L - 1))


def times(value, above, below):
    return int(clip(f(value) * (f(above) / f(below)), -32767, 32767))


def power(x):
    raised = clip(x, f(-31), f(31)) + f(32)
    part = raised - f(int(raised))
    return (f(1) + part * (f(21 / 32) + f(11 / 32) * part)) * f(2.0 ** (int(raised) - 32))


def curve(m, o, p, scale):
    """The spike, and the part of the logistic below a rank."""
    spike = int(f(2**24 - m.L) / (f(1) + power(f(o[0]) * f(-11 / 2048))))
    center = (f(p) + f(o[1]) * f(scale) / f(256)) / f(16)
    sharpness = power(f(clip(o[2], -1536, 1536)) * f(11 / 2048)) * f(22) / f(scale)
    return spike, lambda k: int(f(2**24 - m.L - spike) / (f(1) + power((center - f(k - 0.5)) * sharpness)))


def first_curve(m, o, p, scale):
    spike = (2**24 - m.L) * logistic(16 * o[0]) >> 24
    center, sharpness = 16 * p + (o[1] * scale >> 4), G[clip(o[2] >> 4, -96, 96)] // scale
    return spike, lambda k: (2**24 - m.L - spike) * logistic((256 * k - 128 - center) * sharpness >> 16) >> 24


def read_rank(coder, m, w, r, e, place, shape):
    present, count, p = linear_prediction(m, w, r)
    scale, is_first = (sum(e[:16]) + m.usual_error) // (count + 1) + 4, m.version == 1

    def scaled(value):
        return clip(value * (2**28 // scale) >> 20, -32767, 32767) if is_first else times(value, 256, scale)

    def part(value, above, below):
        return min(value * above // below, 32767) if is_first else times(value, above, below)

    t, z, y, x = place
    v = [scaled(16 * r[i] - p) if present[i] else 0 for i in range(32)] + list(map(scaled, e[:16]))
    v += [256 * (rank in (None, m.background)) for rank in r[:16]]
    v += [
        log(scale) - log(m.usual_error + 4),
        log(sum(e[16:32]) // 16 + 4) - log(scale),
        log(p + 16) - log(16 * m.usual_rank + 16),
        part(p, 64, m.usual_rank + 1) - 1024,
        256 * (z == 0),
        256 // (t + 1) * (shape[0] > 1),
        part(y, 1024, shape[2]) - 512,
        part(x, 1024, shape[3]) - 512,
    ]
    for (shift, rows), floor in zip(m.layers, (0, 0, -32767), strict=True):
        sums = 256 * rows[-1] + (2**shift >> 1) + v @ rows[:-1]
        v = (wrap(sums) >> shift).clip(floor, 32767)
    spike, below = (first_curve if is_first else curve)(m, v.tolist(), p, scale)

    def start(k):
        return (2**24 if k else 0) if k in (0, m.L) else below(k) + k + spike * (k > m.background)

    rank = coder.symbol(start, m.L)
    error = 0 if m.is_mask and rank == m.background else abs(16 * rank - p)
    return rank, error if is_first else min(error, 32767)


def taps_of(voxels, m, place):
    """Their ranks, their errors, and whether the voxel is quiet."""
    t, z, y, x = place
    r, e = zip(*[voxels.get((t + a, z + b, y + c, x + d), (None, 0)) for a, b, c, d in m.taps], strict=True)
    return r, e, set(r[:16]) <= {None, m.background}


def read_ranks(data, m, origin, shape):
    fields, counts, voxels, strays = Fields(data), [[0, 0], [0, 0], [0, 0]], {}, 0
    sizes = [int.from_bytes(fields.read(4), "little") for _ in range(1 + min(shape[2], 16))]
    flags, *coders = (RangeDecoder(fields.read(size)) for size in sizes)
    for t, z, d in places((*shape[:2], shape[3] + 2 * shape[2] - 2)):
        strays, w = flags.flag(counts[strays]), m.predictor[m.choice[origin[0] + t, origin[1] + z]]
        for place in ((t, z, y, d - 2 * y) for y in range(shape[2]) if 0 <= d - 2 * y < shape[3]):
            r, e, is_quiet = taps_of(voxels, m, place)
            is_coded = not is_quiet or (strays and flags.flag(counts[2]))
            voxels[place] = (
                read_rank(coders[place[2] % 16], m, w, r, e, place, shape) if is_coded else (m.background, 0)
            )
    assert all(next(coder.bytes, None) is None for coder in (flags, *coders))
    return [voxels[place][0] for place in places(shape)]


def read_first_ranks(data, m, origin, shape):
    coder, row, quiet, blank, voxels = RangeDecoder(data), [[0, 0], [0, 0]], [0, 0], 0, {}
    for t, z, y in places(shape[:3]):
        blank = coder.flag(row[blank])
        w = m.predictor[m.choice[origin[0] + t, origin[1] + z]]
        for place in ((t, z, y, x) for x in range(shape[3])):
            voxels[place] = m.background, 0
            if not blank:
                r, e, is_quiet = taps_of(voxels, m, place)
                if not (is_quiet and coder.flag(quiet)):
                    voxels[place] = read_rank(coder, m, w, r, e, place, shape)
    assert next(coder.bytes, None) is None
    return [rank for rank, _ in voxels.values()]


def predictive_words(fields, grid, width, version):
    steps, words = fields.numbers(4), {}
    m = read_model(fields, grid, width, version) if fields.number() else None
    for origin in product(*(range(0, length, step) for length, step in zip(grid, steps, strict=True))):
        shape = [min(step, length - first) for step, length, first in zip(steps, grid, origin, strict=True)]
        coding, data = fields.number(), fields.blob()
        if coding == 0:
            data = zlib.decompress(data)
            values = [int.from_bytes(data[i : i + width], "little") for i in range(0, len(data), width)]
        elif coding == 1:
            values = inflate(data, width)
        else:
            ranks = (read_first_ranks if version == 1 else read_ranks)(data, m, origin, shape)
            values = [m.level[rank] << m.low_bits for rank in ranks]
            if m.low_bits:
                order = sorted(range(len(ranks)), key=[rank == m.background for rank in ranks].__getitem__)
                for i, low in zip(order, inflate(fields.blob(), width), strict=True):
                    values[i] |= low
        words.update(zip((tuple(map(add, origin, place)) for place in places(shape)), values, strict=True))
    return [words[place] for place in places(grid)]


def block_words(fields, grid, width):
    L, H = fields.numbers(2)
    level, [offset], [gain] = fields.table(width), fields.signed(H), fields.signed(H)
    weight, [bias] = fields.signed(64), fields.signed(64)
    blocks = (H, *grid[:2], math.ceil(grid[2] / 8), math.ceil(grid[3] / 8))
    code, words = dict(zip(places(blocks), inflate(fields.blob(), 1), strict=True)), []
    for t, z, y, x in places(grid):
        j = 8 * (y % 8) + x % 8
        total = sum(
            weight[h][j] * (256 * offset[h] + gain[h] * code[h, t, z, y // 8, x // 8]) for h in range(H)
        )
        gray = 4 * logistic((total >> 16) + bias[j]) - 3 * 2**23
        words.append(level[clip((gray * (L - 1) + 2**23) >> 24, 0, L - 1)])
    return words


def decode(data):
    """The content's bytes."""
    assert data[:8] == bytes.fromhex("89 53 56 58 0D 0A 1A 0A") and data[8:10] in (b"\1\0", b"\2\0")
    assert int.from_bytes(data[20:28], "little") == len(data) - 68
    assert data[60:68] == b"".join(zlib.crc32(part).to_bytes(4, "little") for part in (data[68:], data[:64]))
    fields = Fields(data[68:])
    dtype = fields.blob().decode()
    width = min(int(dtype[2:]) // (2 if dtype[1] == "c" else 1), 8)
    fields.numbers(fields.number())
    grid = fields.numbers(4)
    (_, before), (_, after) = ((fields.number(), zlib.decompress(fields.blob())) for _ in range(2))
    words = block_words(fields, grid, width) if data[10] else predictive_words(fields, grid, width, data[8])
    assert not fields.read()
    order = "big" if dtype[0] == ">" else "little"
    content = before + b"".join(word.to_bytes(width, order) for word in words) + after
    assert hashlib.sha256(content).digest() == data[28:60]
    return content
