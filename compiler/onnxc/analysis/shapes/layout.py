"""Ops that rearrange, join, cut or repeat a tensor's elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce

from onnxc.analysis.shapes.elements import select
from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.lattice import show
from onnxc.analysis.shapes.site import Results, Site, Sizes, agreed, broadcast_shapes, from_front, replaced, rule
from onnxc.analysis.shapes.ties import equal_by_name, exact_quotient, is_quotient, tie
from onnxc.ir import Dim, DType, Expr, Shape
from onnxc.ir.dims import Size, at_most, ceil_div, differ, minimum, substitute, symbol

_LARGEST_BLOCK = 64


@rule
def reshape(site: Site) -> Results:
    if (target := site.sizes("shape")) is None:
        raise UnknownError
    source = site.shape_if_known(0)
    dims = [_target_size(site, target, axis, source) for axis in range(len(target))]
    if dims.count(-1) > 1:
        raise MismatchError(f"the target shape {show(target)} has more than one -1")
    open_axes = [axis for axis, dim in enumerate(dims) if dim is None or dim == -1]
    if source is None or len(open_axes) > 1:
        return tuple(None if dim == -1 else dim for dim in dims)
    total, rest = _cancelled(source, [dim for dim in dims if dim is not None and dim != -1])
    # With a symbol among the dims, an empty tensor may fit where no other does.
    is_static = isinstance(rest, int) and all(isinstance(dim, int) and dim for dim in source)
    if is_static and (rest == 0 or (total % rest if open_axes else total != rest)):
        raise MismatchError(f"{show(source)} cannot be reshaped to {show(target)}")
    if not open_axes:
        tie(total, rest)
    for axis in open_axes:
        # A size that is given at run time is free where the others may leave the tensor empty.
        is_free = dims[axis] is None and not all(dim is None or differ(dim, 0) for dim in dims)
        dims[axis] = None if rest == 0 or is_free else exact_quotient(total, rest)
    return tuple(dims)


def _target_size(site: Site, target: list[Dim], axis: int, source: Sizes | None) -> Dim:
    size, symbols = target[axis], site.state.symbols
    copied = source[axis] if source is not None and axis < len(source) else None
    if isinstance(size, int):
        if size == 0 and not site.attr("allowzero"):
            if source is not None and copied is None:
                raise MismatchError(f"the target shape {show(target)} copies axis {axis} of {show(source)}")
            return copied
        if size < -1:
            raise MismatchError(f"the target shape {show(target)} has a negative size")
        return size
    if size is None or (source is not None and size in source) or (copied is not None and equal_by_name(size, copied)):
        return size
    if not symbols.is_nonnegative(size):
        return size if source is not None and math.prod(source) % size == 0 else None
    # A computed 0 means "copy" too.
    if site.attr("allowzero") or symbols.is_nonnegative(size - 1):
        return size
    if source is None:
        return size if at_most(1, substitute(size, {name: 1 + symbol(name) for name in size.symbols})) else None
    if copied is None or _empties(size, source) or _cuts_into_blocks(target, source):
        return size
    return select(symbols.is_positive(size), size, copied)


def _empties(size: Expr, source: Sizes) -> bool:
    """Whether the size can be 0 only where the tensor is empty."""
    return math.prod(source) % size == 0 or any(at_most(minimum(dim, 1), size) for dim in source if dim != 1)


def _cuts_into_blocks(target: list[Dim], source: Sizes) -> bool:
    """Whether it fits if its divisions are exact, as `[h//2,2]` fits `[h]`. A copy then gives too many elements."""
    whole, blocks = [], 1
    for size in target:
        if size is None:
            return False
        dim, block = _as_blocks(size, source)
        whole.append(dim)
        blocks *= block
    total, rest = _cancelled(source, whole)
    return total * blocks == rest


def _as_blocks(size: Size, source: Sizes) -> tuple[Size, int]:
    """The dim and the number of which the size is the quotient. Those are the size and 1 if it is none."""
    atom = size.atom if isinstance(size, Expr) and size not in source else None
    divisor = atom.args[1] if atom and atom.kind == "//" else None
    blocks = range(2, min(divisor, _LARGEST_BLOCK) + 1) if isinstance(divisor, int) else ()
    return next(((dim, block) for block in blocks for dim in source if dim // block == size), (size, 1))


def _cancelled(source: Sizes, target: list[Size]) -> tuple[Size, Size]:
    """The two products, less the symbolic factors that they share. This saves multiplying those out."""
    left, right = list(source), []
    for dim in target:
        if isinstance(dim, Expr) and dim in left:
            left.remove(dim)
        else:
            right.append(dim)
    return math.prod(left), math.prod(right)


@rule
def flatten(site: Site) -> Results:
    axis = site.attr("axis", 1)
    if (shape := site.shape_if_known(0)) is None:
        return (1 if axis == 0 else None, None)
    if axis != len(shape):
        axis = from_front(axis, len(shape))
    return math.prod(shape[:axis]), math.prod(shape[axis:])


@rule
def squeeze(site: Site) -> Results:
    shape, axes = site.shape(0), site.sizes("axes")
    if not axes:
        # Runtimes disagree on whether an empty list of axes means all of them or none.
        if all(differ(dim, 1) or (dim == 1 and axes is None) for dim in shape):
            return tuple(dim for dim in shape if dim != 1)
        raise UnknownError
    if not all(isinstance(axis, int) for axis in axes):
        return (None,) * (len(shape) - len(axes))
    chosen = [from_front(axis, len(shape)) for axis in axes if isinstance(axis, int)]
    for axis in chosen:
        if isinstance(shape[axis], int) and shape[axis] != 1:
            raise MismatchError(f"axis {axis} of {show(shape)} is not 1, so it cannot be squeezed")
    return tuple(dim for axis, dim in enumerate(shape) if axis not in chosen)


@rule
def unsqueeze(site: Site) -> Results:
    shape, axes = list(site.shape(0)), site.sizes("axes")
    if axes is None:
        raise UnknownError
    rank = len(shape) + len(axes)
    chosen = [from_front(axis, rank) for axis in axes if isinstance(axis, int)]
    if len(chosen) < len(axes):
        return (1 if all(dim == 1 for dim in shape) else None,) * rank
    if len(set(chosen)) < len(chosen):
        raise MismatchError(f"the axes {show(axes)} name one axis twice")
    for axis in sorted(chosen):
        shape.insert(axis, 1)
    return tuple(shape)


@rule
def transpose(site: Site) -> Results:
    """The first input's axes in the order of `perm`."""
    if (perm := site.attr("perm")) is None:
        return site.shape(0)[::-1]
    shape = site.shape(0, len(perm))
    if sorted(perm) != list(range(len(perm))):
        raise MismatchError(f"perm={show(perm)} is not a permutation")
    return tuple([shape[axis] for axis in perm])


@rule
def concat(site: Site) -> Results:
    """All inputs, joined along `axis`."""
    return concatenated([site.shape_if_known(index) for index in range(len(site.node.inputs))], site.attr("axis", 1))


@rule
def quantized_concat(site: Site) -> Results:
    return concatenated([site.shape_if_known(index) for index in range(2, len(site.node.inputs), 3)], site.attr("axis"))


def concatenated(shapes: Sequence[Sizes | None], axis: int) -> Shape:
    known = [shape for shape in shapes if shape is not None]
    if not known:
        raise UnknownError
    if any(len(shape) != len(known[0]) for shape in known):
        raise MismatchError(f"tensors of different ranks cannot be joined: {', '.join(map(show, known[:8]))}")
    axis = from_front(axis, len(known[0]))
    # onnxruntime ignores the other dims of an empty tensor, and an empty cache is often fed with a batch of 1.
    filled = [shape for shape in known if 0 not in shape] or known[:1]
    lengths = [shape[axis] for shape in filled]
    dims = [0 if at == axis else _common(column, lengths, at) for at, column in enumerate(zip(*filled))]
    return replaced(dims, axis, sum(shape[axis] for shape in known) if len(known) == len(shapes) else None)


def _common(sizes: Sizes, lengths: Sequence[Size], axis: int) -> Size:
    """The size on another axis of the first part that is not empty."""
    if certain := [size for size, length in zip(sizes, lengths) if at_most(1, length)]:
        return reduce(partial(agreed, what=f"the sizes of axis {axis}"), certain)
    if all(equal_by_name(size, sizes[-1]) for size in sizes):
        if any(map(is_quotient, sizes)):
            return reduce(partial(agreed, what=f"the sizes of axis {axis}"), sizes)
        return sizes[-1]
    found = sizes[0]
    for size, length in zip(reversed(sizes), reversed(lengths)):
        found = select(minimum(length, 1), size, found)
    return found


@rule
def split(site: Site) -> Results:
    """The first input, cut along `axis` into the sizes `split` or into equal parts."""
    shape, axis, count = site.shape(0), site.attr("axis", 0), len(site.node.outputs)
    whole = shape[from_front(axis, len(shape))]
    try:
        parts = site.sizes("split")
    except UnknownError:
        parts = [None] * count
    parts = [int(part) if isinstance(part, float) else part for part in parts or ()]  # as version 1 gives them
    if not parts:
        part = ceil_div(whole, count) if site.attr("num_outputs") else whole // count
        last = whole - part * (count - 1) if site.attr("num_outputs") else part
        is_impossible = (
            isinstance(last, int) and isinstance(part, int) and (last < 0 or part * (count - 1) + last != whole)
        )
        parts = [None] * count if is_impossible else [*[part] * (count - 1), last]
    elif len(parts) != count:
        raise MismatchError(f"{len(parts)} sizes are given for {count} outputs")
    elif None not in parts:
        agreed(sum(part for part in parts if part is not None), whole, "the sum of the parts and the axis")
    return [replaced(shape, axis, part) for part in parts]


@rule
def expand(site: Site) -> Results:
    shape, target = site.shape(0), site.elements(1)
    if None not in target:
        return broadcast_shapes(shape, tuple(target))
    rank = max(len(shape), len(target))
    pairs = zip((1,) * (rank - len(shape)) + shape, [1] * (rank - len(target)) + target)
    return tuple(
        broadcast_shapes((dim,), (size,))[0] if size is not None else dim if differ(dim, 1) else None
        for dim, size in pairs
    )


@rule
def tile(site: Site) -> Results:
    if "tiles" in site.node.op.input_index:
        shape, count, axis = site.shape(0), site.scalar(1), site.scalar(2)
        if count is None or axis is None:
            return (None,) * len(shape)
        return replaced(shape, int(axis), shape[int(axis)] * int(count))
    try:
        repeats = site.elements(1)
    except UnknownError:
        return (None,) * len(site.shape(0))
    return tuple(None if n is None else dim * n for dim, n in zip(site.shape(0, len(repeats)), repeats))


@rule
def pad(site: Site) -> Results:
    shape = site.shape(0)
    try:
        pads, axes = site.sizes("pads") or site.sizes("paddings") or [], site.ints("axes")
    except UnknownError:
        return (None,) * len(shape)
    axes = list(range(len(shape))) if axes is None else [from_front(axis, len(shape)) for axis in axes]
    if len(pads) != 2 * len(axes):
        raise MismatchError(f"{len(pads)} pads are given for {len(axes)} axes")
    dims: list[Dim] = list(shape)
    for axis, before, after in zip(axes, pads, pads[len(axes) :]):
        dims[axis] = None if before is None or after is None else shape[axis] + before + after
    return tuple(dims)


@rule
def center_crop_pad(site: Site) -> Results:
    dims: list[Dim] = list(site.shape(0))
    axes, sizes = site.attr("axes") or range(len(dims)), site.elements(1)
    if len(axes) != len(sizes):
        raise MismatchError(f"{len(sizes)} sizes are given for {len(axes)} axes")
    for axis, size in zip(axes, sizes):
        dims[from_front(axis, len(dims))] = size
    return tuple(dims)


@rule
def pack(site: Site) -> Results:
    shape, axis = site.shape(0), site.attr("axis")
    group, word = site.attr("group_size", 1), DType(site.attr("output_type")).bits
    width = site.attr("bits") or (site.attr("radix") ** min(group, 64) - 1).bit_length()
    return replaced(shape, axis, ceil_div(ceil_div(shape[axis], group) * width, word))


@rule
def unpack(site: Site) -> Results:
    return replaced(site.shape(0), site.attr("axis"), site.scalar(1))
