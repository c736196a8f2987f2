"""Searching, ranking and scattering along the rows of a float32 matrix, by arithmetic on flags that are 0 or 1.

Each works on [1, rows, columns], since some toolchains want a batch of 1 in front.
"""

from __future__ import annotations

import math

import numpy as np

from onnxc.extend import Array, Declined, DType, Emitter, Term, emits

from .as_matrices import static_dims

_LARGEST = float(np.finfo(np.float32).max)
_MOST_PAIRS = 1 << 26
"""The elements of the largest tensor that is computed."""
_CHEAP_TO_RANK = 128


@emits
def position_of_best(emit: Emitter, rows: Term, *, largest: bool, last: bool) -> Term:
    """ArgMax or ArgMin. An element that is worse than the best has its position raised above all others."""
    height, width = static_dims(rows.value)
    _check_countable(emit, 3 * width)
    x = rows.reshape([1, height, width])
    best = _reduced("ReduceMax" if largest else "ReduceMin", x)
    is_infinite = _may_be_infinite(rows)
    gaps = _order(best, x, is_infinite) if largest else _order(x, best, is_infinite)
    if is_infinite:  # toolchains start a reduction from the last finite number, which a whole row may lie beyond
        gaps = gaps - _reduced("ReduceMin", gaps)
    places = _counting(width, rank=3)
    found = _reduced("ReduceMax", gaps * -width + places) if last else _reduced("ReduceMin", gaps * width + places)
    return found.reshape([height, 1]).cast(DType.i64)


@emits
def top_k_by_groups(emit: Emitter, rows: Term, k: int, *, largest: bool) -> list[Term]:
    """The k best elements lie in the k groups with the best maxima, so each level ranks only those groups."""
    height, width = static_dims(rows.value)
    group, is_infinite = max(2, _CHEAP_TO_RANK // k), _may_be_infinite(rows)
    if height * min(width, k * group) ** 2 > _MOST_PAIRS:
        raise Declined("ranking that many elements by comparing them would take too much memory")
    _check_countable(emit, 2 * width)  # the groups are filled up
    x = rows.reshape([1, height, width])
    level, levels = x if largest else -x, []
    while width > k * group:
        if spare := -width % group:
            filler = emit.term(np.full((1, height, spare), -np.inf, np.float32))
            level, is_infinite = emit.concat([level, filler], 2), True
        levels.append(level)
        width = (width + spare) // group
        level = _reduced("ReduceMax", level.reshape([1, height * width, group])).reshape([1, height, width])
    best = _best_keys(level, emit.term(_counting(width, rank=3)), k, is_infinite)
    for level in reversed(levels):
        members = best.reshape([1, height * k, 1]) * group + _counting(group, rank=3)
        members = members.reshape([1, height, k * group])
        best = _best_keys(_picked(level, members), members, k, is_infinite)
    return [_picked(x, best).reshape([height, k]), best.reshape([height, k]).cast(DType.i64)]


@emits
def scatter_by_gathering(emit: Emitter, rows: Term, places: Term, updates: Term) -> Term:
    """Each element finds the last update that names it, or else itself."""
    (height, width), count = static_dims(rows.value), static_dims(places.value)[1]
    if height * width * count > _MOST_PAIRS:
        raise Declined("comparing each index with each position would take too much memory")
    _check_countable(emit, width + count)
    hits = _are_equal(places.cast(DType.f32).reshape([1, height, 1, count]), _counting(width, rank=4).swapaxes(2, 3))
    update = _reduced("ReduceMax", hits * (_counting(count, rank=4) + width)).reshape([1, height, width])
    both = emit.concat([rows.reshape([1, height, width]), updates.reshape([1, height, count])], 2)
    return _picked(both, emit.op("Max", update, _counting(width, rank=3))).reshape([height, width])


def _check_countable(emit: Emitter, largest: int) -> None:
    if largest > (limit := emit.build.counting_limit):
        raise Declined(f"the rows are too long to count along in the toolchain's floats, which are exact to {limit}")


def _best_keys(x: Term, keys: Term, k: int, is_infinite: bool) -> Term:
    """The keys of the k largest, in order. A place is the number of those that are ahead; the lower key wins a tie."""
    emit, (_, height, width) = x.emit, static_dims(x.value)

    def pairs(each: Term) -> tuple[Term, Term]:
        return each.reshape([1, -1, width, 1]), each.reshape([1, -1, 1, width])

    (own, other), (own_key, other_key) = pairs(x), pairs(keys)
    beats = _flag(_order(other, own, is_infinite) + _flag(own_key - other_key))
    places = emit.op("Round", beats.sum(3, keep=True)).reshape([1, height, 1, width])
    is_chosen = _are_equal(places, _counting(k, rank=4).swapaxes(2, 3))
    return _reduced("ReduceMax", is_chosen * other_key).reshape([1, height, k])


def _order(a: Term, b: Term, is_infinite: bool) -> Term:
    """A whole number with the sign of a - b. Equal infinities give 0, since each meets only a finite number."""
    emit = a.emit
    if emit.build.has_op("Less"):
        return (b < a).cast(DType.f32) - (a < b).cast(DType.f32)
    if not is_infinite:
        return emit.op("Sign", a - b)
    finite_a, finite_b = (emit.op("Clip", each, -_LARGEST, _LARGEST) for each in (a, b))
    return emit.op("Sign", finite_a - b) + emit.op("Sign", a - finite_b)


def _may_be_infinite(x: Term) -> bool:
    return x.emit.build.bounds(x.value).magnitude == math.inf


def _flag(x: Term) -> Term:
    return x.emit.op("Clip", x, 0.0, 1.0)


def _are_equal(a: Term, b: Array) -> Term:
    """Of whole numbers."""
    return a.emit.op("Relu", -abs(a - b) + 1)


def _picked(x: Term, places: Term) -> Term:
    return x.emit.op("GatherElements", x, places.cast(DType.i64), axis=2)


def _reduced(op: str, x: Term) -> Term:
    return x.emit.op(op, x, axes=[x.rank - 1], keepdims=1)


def _counting(count: int, rank: int) -> Array:
    return np.arange(count, dtype=np.float32).reshape(*[1] * (rank - 1), count)
