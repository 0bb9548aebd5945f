"""The stages of a pass, for Triton kernels. Rows are points; columns are features or centers.

`data` is (X, row stride, feature stride, weights or None, origin, scale), and points are seen as
(X − origin) · scale. `model` is (centers, k, 1 / (m − 1), m, floor), with the centers in that frame.
The sums are k rows of D + 1 numbers: Σ pull · x, then Σ pull.
A tile is BN points, and a block is BK centers by BD features. Every offset into memory is 64 bits wide.
"""

# mypy: allow-untyped-defs

import triton
import triton.language as tl

HARD = tl.constexpr(0)
SQUARE = tl.constexpr(1)  # m = 2, which needs no power
POWER = tl.constexpr(2)


@triton.jit
def span(first, COUNT: tl.constexpr):
    return tl.arange(0, COUNT).to(tl.int64) + first


@triton.jit
def load_points(data, rows, is_row, features, D: tl.constexpr):
    X, row_stride, feature_stride, _, origin, scale = data
    inside = is_row[:, None] & (features < D)[None, :]
    x = tl.load(X + rows[:, None] * row_stride + features[None, :] * feature_stride, inside, 0.0)
    return tl.where(inside, (x - tl.load(origin + features, features < D, 0.0)[None, :]) * scale, 0.0)


@triton.jit
def load_weights(data, rows, is_row):
    weights = data[3]
    return is_row.to(data[5].dtype) if weights is None else tl.load(weights + rows, is_row, 0.0)


@triton.jit
def load_centers(model, ids, features, D: tl.constexpr):
    inside = (ids < model[1])[:, None] & (features < D)[None, :]
    return tl.load(model[0] + ids[:, None] * D + features[None, :], inside, 0.0)


@triton.jit
def split(values):
    """float32 rounded to the 11 bits of TF32, and the rest."""
    high = ((values.to(tl.int32, bitcast=True) + 0x1000) & -0x2000).to(tl.float32, bitcast=True)
    return high, values - high


@triton.jit
def product(a, b):
    """a @ b on tensor cores. For float32, three products of high and low parts keep about 21 bits.

    Triton's own "tf32x3" does that too, but with many more instructions, to keep infinities from turning NaN.
    """
    if a.dtype == tl.float32:
        a_high, a_low = split(a)
        b_high, b_low = split(b)
        result = tl.dot(a_low, b_high, input_precision="tf32")
        result = tl.dot(a_high, b_low, result, input_precision="tf32")
        result = tl.dot(a_high, b_high, result, input_precision="tf32")
    else:
        result = tl.dot(a, b, input_precision="ieee", out_dtype=a.dtype)
    return result


@triton.jit
def ratios(nearest, distances, KIND: tl.constexpr):
    """These are at most 1, so no power of them overflows as m nears 1."""
    if KIND == SQUARE and distances.dtype == tl.float32:
        root = tl.rsqrt(distances)  # one instruction, where a division takes several
        result = nearest[:, None] * root * root
    else:
        result = nearest[:, None] / distances
    return result


@triton.jit
def power(base, exponent, KIND: tl.constexpr):
    return base if KIND == SQUARE else tl.exp2(tl.log2(base) * exponent)


@triton.jit
def bounded(distances, model, ids):
    """Above zero for a point on a center, infinite for a center that only pads the block, and NaN if NaN."""
    distances = tl.maximum(distances, model[4], propagate_nan=tl.PropagateNan.ALL)
    return tl.where((ids < model[1])[None, :], distances, float("inf"))


@triton.jit
def distances_by_differences(data, model, rows, is_row, ids, D: tl.constexpr):
    X, row_stride, feature_stride, _, origin, scale = data
    distances = tl.zeros((rows.shape[0], ids.shape[0]), scale.dtype)
    column = X + rows * row_stride
    for j in range(D):
        x = tl.where(is_row, (tl.load(column, is_row, 0.0) - tl.load(origin + j)) * scale, 0.0)
        difference = x[:, None] - tl.load(model[0] + ids * D + j, ids < model[1], 0.0)[None, :]
        distances += difference * difference
        column += feature_stride
    return bounded(distances, model, ids)


@triton.jit
def block_distances(data, model, rows, is_row, ids, D: tl.constexpr, BD: tl.constexpr, EXPAND: tl.constexpr):
    """Squared distances to a block of centers, and |x|² if they were expanded to |x|² + |v|² − 2x·v."""
    lengths = tl.zeros((rows.shape[0],), data[5].dtype)
    if EXPAND:
        rest = tl.zeros((rows.shape[0], ids.shape[0]), data[5].dtype)
        for j in range(0, D, BD):
            x, v = load_points(data, rows, is_row, span(j, BD), D), load_centers(model, ids, span(j, BD), D)
            lengths += tl.sum(x * x, 1)
            rest += tl.sum(v * v, 1)[None, :] - 2 * product(x, tl.trans(v))
        distances = bounded(lengths[:, None] + rest, model, ids)
    else:
        distances = distances_by_differences(data, model, rows, is_row, ids, D)
    return distances, lengths


@triton.jit
def survey(distances, model, first_id, KIND: tl.constexpr):
    """Each point's least d², and a tally: the center that has it if HARD, else Σ (least / d²)^(1/(m − 1))."""
    if KIND == HARD:
        nearest, tally = tl.min(distances, 1, return_indices=True)
        tally += first_id
    else:
        nearest = tl.min(distances, 1)
        tally = tl.sum(power(ratios(nearest, distances, KIND), model[2], KIND), 1)
    return nearest, tally


@triton.jit
def merge_surveys(nearest, tally, distances, model, first_id, KIND: tl.constexpr):
    """The survey so far, taking in one more block of centers."""
    other, other_tally = survey(distances, model, first_id, KIND)
    least = tl.minimum(nearest, other)
    if KIND == HARD:
        tally = tl.where(other < nearest, other_tally, tally)
    else:
        tally *= power(least / nearest, model[2], KIND)
        tally += other_tally * power(least / other, model[2], KIND)
    return least, tally


@triton.jit
def pulls_and_costs(distances, nearest, tally, weights, model, ids, KIND: tl.constexpr):
    """weight · u^m for a block of centers, and each point's part of the objective over all centers."""
    if KIND == HARD:
        pulls = tl.where(ids.to(tl.int32)[None, :] == tally[:, None], weights[:, None], 0.0)
        costs = nearest * weights
    else:
        share = weights / (tally * tally) if KIND == SQUARE else weights * power(tally, -model[3], KIND)
        ratio = ratios(nearest, distances, KIND)
        pulls = power(ratio, model[2], KIND) * ratio * share[:, None]
        costs = share * tally * nearest
    return pulls, costs


@triton.jit
def has_cancelled(nearest, lengths, model):
    """Whether an expanded distance is so far below |x|² that too few of its bits are right."""
    return nearest <= lengths * (2.0**-10 if nearest.dtype == tl.float32 else 2.0**-20) + model[4]


@triton.jit
def sum_one_block(
    data, model, first, last, sums,
    D: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, BD: tl.constexpr,
    KIND: tl.constexpr, EXPAND: tl.constexpr,
):  # fmt: skip
    """`sum_rows` where all centers and features fit one block, so that the sums stay in registers."""
    ids, features = span(0, BK), span(0, BD)
    v = load_centers(model, ids, features, D)
    center_lengths, doubled = tl.where(ids < model[1], tl.sum(v * v, 1), float("inf")), tl.trans(-2 * v)
    moments, mass = tl.zeros((BK, BD), v.dtype), tl.zeros((BN, BK), v.dtype)
    objective, doubt = tl.zeros((BN,), v.dtype), tl.zeros((BN,), tl.int1)
    for start in range(first, last, BN):
        rows = span(start, BN)
        is_row = rows < last
        x = load_points(data, rows, is_row, features, D)
        if EXPAND:
            lengths = tl.sum(x * x, 1)
            distances = product(x, doubled) + center_lengths[None, :] + lengths[:, None]
        else:
            distances = distances_by_differences(data, model, rows, is_row, ids, D)
        nearest, tally = survey(distances, model, 0, KIND)
        weights = load_weights(data, rows, is_row)
        pulls, costs = pulls_and_costs(distances, nearest, tally, weights, model, ids, KIND)
        moments += product(tl.trans(pulls), x)
        mass += pulls
        objective += costs
        if EXPAND:
            doubt |= has_cancelled(nearest, lengths, model)
    is_center, own = ids < model[1], sums + ids * (D + 1)
    tl.store(own[:, None] + features[None, :], moments, is_center[:, None] & (features < D)[None, :])
    tl.store(own + D, tl.sum(mass, 0), is_center)
    return objective, doubt


@triton.jit
def sum_many_blocks(
    data, model, first, last, sums,
    D: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, BD: tl.constexpr,
    KIND: tl.constexpr, EXPAND: tl.constexpr,
):  # fmt: skip
    """`sum_rows` for any size. A tile meets the centers twice, and the sums grow in the program's memory."""
    k, objective, doubt = model[1], tl.zeros((BN,), data[5].dtype), tl.zeros((BN,), tl.int1)
    for start in range(first, last, BN):
        rows = span(start, BN)
        is_row = rows < last
        distances, lengths = block_distances(data, model, rows, is_row, span(0, BK), D, BD, EXPAND)
        nearest, tally = survey(distances, model, 0, KIND)
        for c in range(BK, k, BK):
            more, lengths = block_distances(data, model, rows, is_row, span(c, BK), D, BD, EXPAND)
            nearest, tally = merge_surveys(nearest, tally, more, model, c, KIND)
        doubt |= has_cancelled(nearest, lengths, model)
        weights, costs = load_weights(data, rows, is_row), tl.zeros_like(objective)
        for c in range(0, k, BK):
            ids = span(c, BK)
            if c > 0:
                distances, lengths = block_distances(data, model, rows, is_row, ids, D, BD, EXPAND)
            pulls, costs = pulls_and_costs(distances, nearest, tally, weights, model, ids, KIND)
            own = sums + ids * (D + 1)
            for j in range(0, D, BD):
                features = span(j, BD)
                moments = product(tl.trans(pulls), load_points(data, rows, is_row, features, D))
                inside = (ids < k)[:, None] & (features < D)[None, :]
                add_to(own[:, None] + features[None, :], moments, inside, start > first)
            add_to(own + D, tl.sum(pulls, 0), ids < k, start > first)
        objective += costs
        tl.debug_barrier()  # the next tile reads the sums that this one wrote
    return objective, doubt


@triton.jit
def add_to(pointers, values, inside, has_begun):
    tl.store(pointers, values + tl.load(pointers, tl.where(has_begun, inside, False), 0.0), inside)


@triton.jit
def sum_rows(
    data, model, first, last, sums,
    D: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, BD: tl.constexpr,
    ONE_BLOCK: tl.constexpr, KIND: tl.constexpr, EXPAND: tl.constexpr,
):  # fmt: skip
    """Write the sums of rows `first` to `last`. Gives their objective, and whether any distance cancelled."""
    if ONE_BLOCK:
        objective, doubt = sum_one_block(data, model, first, last, sums, D, BN, BK, BD, KIND, EXPAND)
    else:
        objective, doubt = sum_many_blocks(data, model, first, last, sums, D, BN, BK, BD, KIND, EXPAND)
    return tl.sum(objective), tl.max(doubt.to(tl.int32)) > 0
