"""Recipes that move, select and reshape elements, and that compute with shapes."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from onnx import numpy_helper

from tools.fuzz.arithmetic import combine, convert
from tools.fuzz.scope import (
    F32,
    F64,
    I32,
    I64,
    INDICES,
    NUMBERS,
    ONE,
    Recipe,
    Scope,
    Value,
    broadcast,
    each,
    fixed,
    need,
    runs,
    shaped,
    size,
    size_of,
    with_dim,
)

_END = 2**63 - 1
_ON_SIZES: dict[str, Callable[..., int]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": lambda m, n: int(m / n),
    "Mod": operator.mod,
    "Min": min,
    "Max": max,
}


def transpose(s: Scope) -> None:
    x = s.pick(test=lambda v: v.rank > 1, empty=True)
    for _ in range(s.one_of(1, 1, 2)):
        perm = s.random.sample(range(x.rank), x.rank) if s.chance(0.85) else None
        x = s.op("Transpose", x, like=shaped(x, [x.shape[a] for a in perm] if perm else x.shape[::-1]), perm=perm)
        x = s.op("Neg", x) if s.chance(0.2) else x


def unsqueeze(s: Scope, x: Value, axes: list[int]) -> Value:
    rank, dims = x.rank + len(axes), iter(x.shape)
    shape = [ONE if axis in axes else next(dims) for axis in range(rank)]
    return s.op("Unsqueeze", x, like=shaped(x, shape), axes=[s.axis(axis, rank) for axis in axes])


def unit_axes(s: Scope) -> None:
    x = s.pick(empty=True)
    if s.chance(0.6):
        added = s.one_of(1, 1, 2)
        x = unsqueeze(s, x, s.random.sample(range(x.rank + added), added))
        need(s.chance(0.4))
    units = [axis for axis, dim in enumerate(x.shape) if dim == ONE]
    need(units)
    is_implied = sum(1 in dim for dim in x.shape) == len(units) and s.chance(0.2)
    axes = units if is_implied else s.random.sample(units, s.random.randint(1, len(units)))
    axes = sorted(axes) if s.opset < 11 else axes  # as onnx's inference then needs them
    like = shaped(x, [dim for axis, dim in enumerate(x.shape) if axis not in axes])
    s.op("Squeeze", x, like=like, axes=None if is_implied else [s.axis(axis, x.rank) for axis in axes])


def dim_of(s: Scope, x: Value, axis: int) -> Value:
    """One dim as a tensor of one element, in one of the ways that exporters write."""
    like = Value("", I64, (ONE,), max(x.shape[axis]), 0)
    if s.opset >= 15 and s.chance(0.3):
        return s.op("Shape", x, like=like, start=s.axis(axis, x.rank), end=axis + 1)
    dims = s.op("Shape", x, like=Value("", I64, fixed(x.rank), max(map(max, x.shape)), 0))
    if s.chance(0.3):
        return s.op("Slice", dims, like=like, starts=[axis], ends=[axis + 1])
    if s.chance(0.3):
        return s.op("Gather", dims, like=like, indices=[s.axis(axis, x.rank)])
    return unsqueeze(s, s.op("Gather", dims, like=shaped(like, ()), indices=s.axis(axis, x.rank)), [0])


def sizes_of(s: Scope, x: Value, groups: list[list[int] | int]) -> Value:
    """A shape computed at run time. Each entry is a number, or the axes of `x` whose dims are multiplied."""
    parts = []
    for group in groups:
        part = s.constant([group]) if isinstance(group, int) else dim_of(s, x, group[0])
        for axis in [] if isinstance(group, int) else group[1:]:
            part = combine(s, "Mul", part, dim_of(s, x, axis))
        parts.append(part)
    bound = max(part.bound for part in parts)
    joined = s.op("Concat", *parts, like=Value("", I64, fixed(len(parts)), bound, 0), axis=0)
    return convert(s, convert(s, joined, I32), I64) if s.chance(0.1) else joined


def reshape(s: Scope) -> None:
    x = s.pick(test=lambda v: v.rank)
    for _ in range(s.one_of(1, 1, 2)):
        order = s.random.sample(range(x.rank), x.rank) if s.chance(0.2) else list(range(x.rank))
        cuts = [0, *sorted(s.random.sample(range(1, x.rank), s.random.randrange(x.rank))), x.rank]
        groups = [order[start:stop] for start, stop in itertools.pairwise(cuts)]
        shape = [size_of(tuple(x.shape[axis] for axis in group)) for group in groups]
        entries: list[list[int] | int] = [
            0 if group == [at] and s.chance(0.3) else a if a == b and s.chance(0.8) else group
            for at, (group, (a, b)) in enumerate(zip(groups, shape))
        ]
        if s.chance():
            entries[s.random.randrange(len(entries))] = -1
        factor, (a, b) = s.one_of(1, 2, 3), shape[-1]
        if s.chance(0.3) and -1 not in entries[:-1] and a % factor == b % factor == 0:
            entries[-1:], shape[-1:] = [-1, factor], [(a // factor, b // factor), (factor, factor)]
        target = entries if all(isinstance(entry, int) for entry in entries) else sizes_of(s, x, entries)
        allowzero = None if 0 in entries else s.since(14, 1)
        if not allowzero and any(isinstance(entry, list) and entry != [at] for at, entry in enumerate(entries)):
            s.source.may_be_empty = False  # a size that comes to 0 would copy another dim: see docs/shapes.md
        x = s.op("Reshape", x, like=shaped(x, shape), shape=target, allowzero=allowzero)


def flatten(s: Scope) -> None:
    x = s.pick(test=lambda v: v.rank, empty=True)
    axis = s.random.randint(0, x.rank)
    like = shaped(x, [size_of(x.shape[:axis]), size_of(x.shape[axis:])])
    s.op("Flatten", x, like=like, axis=s.axis(axis, x.rank) if axis < x.rank else axis)


def shape_arithmetic(s: Scope) -> None:
    x = s.pick(test=lambda v: v.rank, empty=True)
    axis = s.random.randrange(x.rank)
    dim, sizes = dim_of(s, x, axis), x.shape[axis]
    for _ in range(s.random.randint(0, 3)):
        op, n = s.one_of(*_ON_SIZES), s.one_of(1, 2, 3)
        sizes = each(_ON_SIZES[op], sizes, (n, n))
        dim = s.op(op, dim, s.constant([n]), like=replace(dim, bound=max(map(abs, sizes))))
    need(max(sizes) < 40)
    match s.one_of("Range", "ConstantOfShape", "Slice", "Size"):
        case "Range":
            start, step = s.one_of(0, 0, 1), s.one_of(1, 1, 2)
            like = Value("", I64, (each(lambda n: len(range(start, n, step)), sizes),), max(*sizes, 1), 0)
            limit = s.op("Squeeze", dim, like=shaped(dim, ()), axes=[0])
            s.op("Range", s.constant(start), limit, s.constant(step), like=like)
        case "ConstantOfShape" if min(sizes) >= 0:
            fill = numpy_helper.from_array(s.data(x.dtype, [1]))
            s.result(s.node("ConstantOfShape", dim, value=fill)[0], Value("", x.dtype, (sizes,), 2, 2))
        case "Slice":
            like = shaped(x, with_dim(x.shape, axis, each(lambda n, end: len(range(n)[:end]), x.shape[axis], sizes)))
            s.op("Slice", x, like=like, starts=[0], ends=dim, axes=[axis])
        case _:
            s.op("Size", x, like=Value("", I64, (), max(size_of(x.shape)), 0))


def slice_(s: Scope) -> None:
    x = s.pick(test=lambda v: v.rank, empty=True)
    for _ in range(s.one_of(1, 1, 2)):
        axes, shape, cuts = s.random.sample(range(x.rank), s.random.randint(1, min(2, x.rank))), list(x.shape), []
        for axis in axes:
            step = s.since(10, 1, 2, -1) or 1
            starts, ends = ((0, 0, 1, -1, -2), (_END, _END, -1, 2, 3, 5)) if step > 0 else ((-1, 1, 9), (-_END, 0, -3))
            cut = slice(s.one_of(*starts), s.one_of(*ends), step)
            shape[axis] = len(range(shape[axis][0])[cut]), len(range(shape[axis][1])[cut])
            cuts.append(cut)
        steps = [cut.step for cut in cuts] if any(cut.step != 1 for cut in cuts) else None
        spelt = None if axes == list(range(len(axes))) and s.chance() else [s.axis(axis, x.rank) for axis in axes]
        bounds = {"starts": [cut.start for cut in cuts], "ends": [cut.stop for cut in cuts]}
        x = s.op("Slice", x, like=shaped(x, shape), axes=spelt, steps=steps, **bounds)


def joined(s: Scope, parts: list[Value], axis: int) -> Value:
    x, grains = parts[0], [part.grain for part in parts if part.grain is not None]
    shape = with_dim(x.shape, axis, each(lambda *sizes: sum(sizes), *(part.shape[axis] for part in parts)))
    grain = max(grains) if len(grains) == len(parts) else None
    like = Value("", x.dtype, shape, max(part.bound for part in parts), grain)
    return s.op("Concat", *parts, like=like, axis=s.axis(axis, x.rank))


def concat(s: Scope) -> None:
    x = s.pick(test=lambda v: v.rank, empty=True)
    axis = s.random.randrange(x.rank)

    def fits(v: Value) -> bool:
        return v.rank == x.rank and with_dim(v.shape, axis) == with_dim(x.shape, axis)

    joined(s, [x, *(s.pick([x.dtype], fits, empty=True) for _ in range(s.one_of(0, 1, 1, 2)))], axis)


def split(s: Scope) -> None:
    x = s.pick_for("Split", test=lambda v: v.rank)
    axis = s.random.randrange(x.rank)
    length, spelt = x.shape[axis], s.axis(axis, x.rank)
    need(min(length) > 1)
    if length[0] == length[1] and s.chance():
        cut = s.random.randrange(1, length[0])
        dims = list(fixed(cut, length[0] - cut))
        names = s.node("Split", x, outputs=2, axis=spelt, split=[cut, length[0] - cut])
    else:
        need(s.opset >= 18 or not any(n % 2 for n in length))
        dims = [each(lambda n: n - n // 2, length), each(lambda n: n // 2, length)]
        names = s.node("Split", x, outputs=2, axis=spelt, num_outputs=2 if s.opset >= 18 else None)
    parts = [s.result(name, shaped(x, with_dim(x.shape, axis, dim))) for name, dim in zip(names, dims)]
    if s.chance(0.3):
        joined(s, s.random.sample(parts, 2), axis)


def expand(s: Scope) -> None:
    x = s.pick()
    if s.chance(0.3) and x.rank:
        repeats = [s.one_of(1, 1, 2) for _ in x.shape]
        s.op("Tile", x, like=shaped(x, [(a * n, b * n) for (a, b), n in zip(x.shape, repeats)]), repeats=repeats)
    elif s.chance():
        other = s.pick(test=lambda v: v.rank and broadcast(v.shape, x.shape) is not None)
        dims = s.op("Shape", other, like=Value("", I64, fixed(other.rank), max(map(max, other.shape)), 0))
        s.op("Expand", x, dims, like=shaped(x, broadcast(x.shape, other.shape) or ()))
    else:
        sizes = [s.one_of(1, 2)] + [s.one_of(1, 3) if dim == ONE else 1 for dim in x.shape]
        sizes = sizes[s.random.randrange(len(sizes)) :]
        s.op("Expand", x, like=shaped(x, broadcast(x.shape, fixed(*sizes)) or ()), shape=sizes)


def gather(s: Scope) -> None:
    x = s.pick(test=lambda v: v.rank)
    axis, dtype = s.random.randrange(x.rank), s.one_of(*INDICES)
    least = min(x.shape[axis])
    low = -least if s.opset >= 11 else 0
    match s.one_of("Gather", "Gather", "Gather", "GatherElements", "GatherND"):
        case "Gather":
            indices = s.weight(dtype, s.one_of([], [1], [3], [2, 2]), low, least - 1)
            indices = s.constant(range(least), dtype) if s.chance(0.2) else indices
            like = shaped(x, with_dim(x.shape, axis, *indices.shape))
            s.op("Gather", x, indices, like=like, axis=s.axis(axis, x.rank))
        case "GatherElements":
            indices = s.weight(dtype, [min(*dim, 2) for dim in x.shape], low, least - 1)
            s.op("GatherElements", x, indices, like=shaped(x, indices.shape), axis=s.axis(axis, x.rank))
        case _:
            indices = s.weight(I64, [2, 1], -min(x.shape[0]), min(x.shape[0]) - 1)
            s.op("GatherND", x, indices, like=shaped(x, [(2, 2), *x.shape[1:]]))


def scatter(s: Scope) -> None:
    x = s.pick((F32, F64, I64, I32), lambda v: v.rank)
    axis = s.random.randrange(x.rank)
    like = replace(x, bound=2 * x.bound + 2, grain=None if x.grain is None else x.grain + 2)
    reduction = s.since(18, "max", "min") or s.since(16, "add", "mul", "none")
    if s.chance():
        updates = s.weight(x.dtype, [1, *map(size, x.shape[1:])])
        indices = s.weight(I64, [1, 1], -min(x.shape[0]), min(x.shape[0]) - 1)
        s.op("ScatterND", x, indices, updates, like=like, reduction=reduction)
    else:
        sizes = [1 if at == axis else min(*dim, 2) for at, dim in enumerate(x.shape)]
        indices, updates = s.weight(I64, sizes, 0, min(x.shape[axis]) - 1), s.weight(x.dtype, sizes)
        op = "ScatterElements" if s.opset >= 11 else "Scatter"
        s.op(op, x, indices, updates, like=like, axis=s.axis(axis, x.rank), reduction=reduction)


def pad(s: Scope) -> None:
    x = s.pick_for("Pad", NUMBERS, lambda v: v.rank)
    mode = s.since(19, "wrap") or s.maybe("constant", "edge", "reflect")
    axes = s.random.sample(range(x.rank), 1) if s.opset >= 18 and s.chance() else None
    padded = axes or range(x.rank)
    pads = [s.one_of(0, 0, 1) * (min(x.shape[axis]) > 1) for _ in range(2) for axis in padded]
    grown = dict(zip(padded, np.add(pads[: len(padded)], pads[len(padded) :]).tolist()))
    shape = [(a + grown.get(axis, 0), b + grown.get(axis, 0)) for axis, (a, b) in enumerate(x.shape)]
    fill = s.maybe(0.0, 1.0) if mode in (None, "constant") else None
    value = {"value": fill} if s.opset < 11 or fill is None else {"constant_value": s.constant(fill, x.dtype)}
    s.op("Pad", x, like=shaped(replace(x, bound=x.bound + 1), shape), pads=pads, mode=mode, axes=axes, **value)


def select(s: Scope) -> None:
    x = s.pick(NUMBERS, lambda v: v.is_exact and v.rank)
    match s.one_of("Trilu", "OneHot", "NonZero", "Sequence"):
        case "Trilu" if x.rank > 1:
            s.op("Trilu", x, k=s.maybe(-1, 0, 1), upper=s.maybe(0))
        case "OneHot":
            indices = s.op("Abs", convert(s, x, I64))
            like = Value("", F32, (*x.shape, (3, 3)), 1, 0)
            s.op("OneHot", indices, s.constant(3), s.constant([0, 1], F32), like=like)
        case "NonZero" if runs("NonZero", s.opset, x.dtype):
            (found,) = s.node("NonZero", x)
            s.loose_ends.append(Value(found, I64, (ONE, ONE), 100, 0))
            s.result(s.node("Shape", s.loose_ends[-1])[0], Value("", I64, fixed(2), max(*size_of(x.shape), x.rank), 0))
        case "Sequence":
            sequence = replace(x, name=s.node("SequenceConstruct", x, s.op("Abs", x))[0])
            if s.chance():
                s.result(s.node("SequenceAt", sequence, position=s.one_of(0, 1, -1))[0], x)
            else:
                s.result(s.node("ConcatFromSequence", sequence, axis=0, new_axis=1)[0], shaped(x, [(2, 2), *x.shape]))


def constant(s: Scope) -> None:
    """Food for constant folding."""
    s.values.append(s.weight(s.one_of(F32, F32, I64, I32, F64), s.one_of([], [1], [3], [2, 3], [1, 4], [2, 1, 2])))


def repeat(s: Scope) -> None:
    """Food for merging common subexpressions."""
    known = {value.name: value for value in s.values}
    node = s.one_of(*(n for n in s.nodes if len(n.output) == 1 and n.output[0] in known and n.op_type != "If"))
    need(not any(attribute.HasField("g") for attribute in node.attribute))
    twin = type(node)()
    twin.CopyFrom(node)
    twin.name, twin.output[0] = "", s.name()
    s.nodes.append(twin)
    s.result(twin.output[0], known[node.output[0]])


RECIPES: dict[Recipe, int] = {
    transpose: 5,
    unit_axes: 5,
    reshape: 7,
    flatten: 1,
    shape_arithmetic: 4,
    slice_: 5,
    concat: 4,
    split: 3,
}
RECIPES |= {expand: 3, gather: 4, scatter: 2, pad: 2, select: 3, constant: 3, repeat: 2}
