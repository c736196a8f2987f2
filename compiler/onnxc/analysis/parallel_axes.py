"""The axes along which a node treats each slice on its own: slice i of its results depends on slice i of its inputs.

Dialect files give them by traits and by `[batch_axes]`. The ops whose axes depend on their parameters are here.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from onnxc.analysis.fold.evaluators import aligns_by_axis
from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.site import Site, from_front
from onnxc.ir import Node, Value
from onnxc.schema.dialect import OpFacts

_FIRST_SOFTMAX_ALONG_ONE_AXIS = 13


class ParallelAxis(NamedTuple):
    """Where the axis is in each input and output that has it, by slot.

    An input in `broadcast` may have a size of 1 there, or too low a rank, which makes its axis negative.
    """

    inputs: Mapping[int, int]
    outputs: Mapping[int, int]
    broadcast: Collection[int] = ()
    is_sized: bool = False
    """Whether the node suits only the present size of the axis, as an Expand does whose target holds it."""


Axes = Iterable[ParallelAxis]


def parallel_axes(node: Node, inference: Inference) -> list[ParallelAxis] | None:
    """None where they are not known."""
    rules = (rule for trait, rule in _BY_TRAIT.items() if trait in node.op.traits)
    declared = _declared if _facts(Site(inference.state, node)).batch_axes else None
    rule = _BY_OP.get(node.op.key) or next(rules, declared)
    if rule is None or not node.op.known or aligns_by_axis(node):
        return None
    try:
        return list(rule(Site(inference.state, node)))
    except (UnknownError, MismatchError):
        return None


def _facts(site: Site) -> OpFacts:
    return site.state.constants.registry.facts_of(site.node.op)


def _rank(site: Site, slot: int = 0) -> int:
    return len(site.shape(slot))


def _result_shape(site: Site) -> tuple[Any, ...]:
    if (shape := site.node.result.shape) is None:
        raise UnknownError
    return shape


def _given(site: Site) -> list[int]:
    return [slot for slot in range(len(site.node.inputs)) if site.has(slot)]


def _outputs(site: Site, axis: int) -> dict[int, int]:
    return {slot: axis for slot, value in enumerate(site.node.outputs) if value}


def _axis(site: Site, default: int = 0) -> int:
    return from_front(site.attr("axis", default), _rank(site))


def _aligned(site: Site, slots: Iterable[int], axes: Iterable[int], rank: int) -> Axes:
    ranks = {slot: _rank(site, slot) for slot in slots}
    broadcast = ranks.keys() - {0} if _facts(site).shape in ("same", "layer_norm") else ranks.keys()
    for axis in axes:
        yield ParallelAxis({slot: axis - rank + own for slot, own in ranks.items()}, _outputs(site, axis), broadcast)


def _all_but(site: Site, taken: Collection[int], slots: Collection[int] = (0,), *, removed: bool = False) -> Axes:
    others = [axis for axis in range(_rank(site)) if axis not in taken]
    for index, axis in enumerate(others):
        yield ParallelAxis(dict.fromkeys(slots, axis), _outputs(site, index if removed else axis))


def _declared(site: Site) -> Axes:
    node, axes = site.node, _facts(site).batch_axes
    if site.attr("layout"):  # a recurrent op with its batch first
        axes = dict.fromkeys(axes, 0)
    is_training = site.attr("training_mode") or (node.op.key == "BatchNormalization" and len(node.results) > 1)
    gives_flat_indices = node.op.key == "MaxPool" and len(node.results) > 1
    if is_training or gives_flat_indices or _rank(site) < 2:
        return
    inputs = {}
    for slot in _given(site):
        if (param := node.op.input_param(slot)) and param.name in axes and -axes[param.name] <= _rank(site, slot):
            inputs[slot] = from_front(axes[param.name], _rank(site, slot))
    outputs = {slot: axes.get(p.name, 0) for slot, p in enumerate(node.op.outputs) if node.output(slot)}
    sizes = {site.shape(slot)[axis] for slot, axis in inputs.items()} - {1}
    if 0 in inputs and all(size == site.shape(0)[inputs[0]] for size in sizes if isinstance(size, int)):
        yield ParallelAxis(inputs, outputs)


def _pointwise(site: Site) -> Axes:
    rank = len(_result_shape(site))
    return _aligned(site, [0] if site.node.op.key == "CastLike" else _given(site), range(rank), rank)


def _along_axes(site: Site) -> Axes:
    op, rank = site.node.op, _rank(site)
    named = site.ints(next(iter(_facts(site).axes)))
    taken = {from_front(axis, rank) for axis in named or (() if site.attr("noop_with_empty_axes") else range(rank))}
    if op.name.lower().endswith(("softmax", "hardmax")) and op.version < _FIRST_SOFTMAX_ALONG_ONE_AXIS:
        taken = set(range(min(taken), rank))
    return _all_but(site, taken, removed=len(_result_shape(site)) < rank)


def _normalization(site: Site) -> Axes:
    return _aligned(site, _given(site), range(_axis(site, -1)), _rank(site))


def _quantization(site: Site) -> Axes:
    if site.attr("block_size"):
        raise UnknownError
    return _all_but(site, [] if site.shape(1) in ((), (1,)) else [_axis(site, 1)])


def _transpose(site: Site) -> Axes:
    perm = site.attr("perm") or reversed(range(_rank(site)))
    return (ParallelAxis({0: source}, {0: axis}) for axis, source in enumerate(perm))


def _inserting(site: Site, added: Iterable[int]) -> Axes:
    rank = len(_result_shape(site))
    kept = sorted(set(range(rank)) - {from_front(axis, rank) for axis in added})
    return (ParallelAxis({0: source}, {0: axis}) for source, axis in enumerate(kept))


def _unchanged(site: Site) -> Axes:
    """For an op that only repeats or drops slices, so that an axis which keeps its size is left alone."""
    source, result = site.shape(0), _result_shape(site)
    for axis, (size, new) in enumerate(zip(source, result[len(result) - len(source) :])):
        if size == new:
            yield ParallelAxis({0: axis}, {0: axis + len(result) - len(source)}, is_sized=True)


def _slice(site: Site) -> Axes:
    steps = site.ints("steps") or []
    reversing = [axis for axis, step in zip(site.ints("axes") or range(len(steps)), steps) if step != 1]
    taken = {from_front(axis, _rank(site)) for axis in reversing}
    return (axis for axis in _unchanged(site) if axis.inputs[0] not in taken)


def _pad(site: Site) -> Axes:
    pads, rank = site.sizes("pads") or site.sizes("paddings") or [], _rank(site)
    axes = site.ints("axes") or range(rank)
    padded = [axis for axis, *both in zip(axes, pads, pads[len(axes) :]) if both != [0, 0]]
    return _all_but(site, {from_front(axis, rank) for axis in padded})


def _resize(site: Site) -> Axes:
    is_cropping = site.attr("coordinate_transformation_mode") == "tf_crop_and_resize"
    if is_cropping or site.attr("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise UnknownError
    scales = site.node.param("scales")
    scales = site.elements(site.node.op.input_index["scales"]) if isinstance(scales, Value) else scales or []
    scaled = [axis for axis, scale in zip(site.attr("axes") or range(_rank(site)), scales) if scale != 1]
    taken = {from_front(axis, _rank(site)) for axis in scaled}
    return (axis for axis in _unchanged(site) if axis.inputs[0] not in taken)


def _gather(site: Site) -> Iterator[ParallelAxis]:
    taken, indices = _axis(site), _rank(site, 1)
    for axis in range(_rank(site)):
        if axis != taken:
            yield ParallelAxis({0: axis}, {0: axis if axis < taken else axis + indices - 1})
    for axis in range(indices):
        yield ParallelAxis({1: axis}, {0: taken + axis})


def _by_elements(site: Site) -> Axes:
    """Indices that are shorter than the data on an axis reach only its first slices."""
    shorter = [axis for axis, (size, own) in enumerate(zip(site.shape(0), site.shape(1))) if size != own]
    return _all_but(site, [_axis(site), *shorter], _given(site))


def _gather_nd(site: Site) -> Iterator[ParallelAxis]:
    shared, (*indices, depth) = site.attr("batch_dims", 0), site.shape(1)
    for axis in range(len(indices)):
        yield ParallelAxis({0: axis, 1: axis} if axis < shared else {1: axis}, {0: axis})
    if isinstance(depth, int):
        for index, axis in enumerate(range(shared + depth, _rank(site))):
            yield ParallelAxis({0: axis}, {0: len(indices) + index})


def _matmul(site: Site, other: int = 1) -> Iterator[ParallelAxis]:
    left, right, rank = _rank(site), _rank(site, other), len(_result_shape(site))
    # A scale or a zero point may be one for each row or column, and then ties the node to their number.
    names = {slot: site.node.op.inputs[slot].name for slot in _given(site) if slot not in (0, other)}
    sized = {name[0] for slot, name in names.items() if site.shape(slot) not in ((), (1,))}
    if any(_rank(site, slot) > 1 for slot in names):
        raise UnknownError
    if min(left, right) > 1:
        yield from _aligned(site, (0, other), range(rank - 2), rank)
    elif left > 1:
        yield from (ParallelAxis({0: axis}, {0: axis}) for axis in range(left - 2))
    if left > 1:
        yield ParallelAxis({0: left - 2}, {0: rank - 1 - (right > 1)}, is_sized=bool(sized - {"b"}))
    if right > 1:
        yield ParallelAxis({other: right - 1}, {0: rank - 1}, is_sized="b" in sized)


def _gemm(site: Site) -> Axes:
    for axis, flag in enumerate(("transA", "transB")):
        bias = {2: axis - 2 + _rank(site, 2)} if site.has(2) else {}
        yield ParallelAxis({axis: 1 - axis if site.attr(flag) else axis} | bias, {0: axis}, bias.keys())


def _einsum(site: Site) -> Axes:
    def labels(term: str, rank: int) -> list[str | int]:
        before, dots, after = term.partition("...")
        return [*before, *range(len(before + after) - rank if dots else 0, 0), *after]

    left, arrow, right = site.attr("equation").replace(" ", "").partition("->")
    if not arrow:
        right = "..." + "".join(sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1))
    terms = [labels(term, _rank(site, slot)) for slot, term in enumerate(left.split(","))]
    for axis, label in enumerate(labels(right, len(_result_shape(site)))):
        if all(term.count(label) <= 1 for term in terms):
            yield ParallelAxis({slot: t.index(label) for slot, t in enumerate(terms) if label in t}, {0: axis})


_BY_TRAIT: dict[str, Callable[[Site], Axes]] = {
    "pointwise": _pointwise,
    "works_along_axes": _along_axes,
    "works_on_rows": lambda site: _all_but(site, [_rank(site) - 1]),
    "works_on_matrices": lambda site: _all_but(site, [_rank(site) - 2, _rank(site) - 1]),
}
_BY_OP: dict[str, Callable[[Site], Axes]] = {
    "Concat": lambda site: _all_but(site, [_axis(site, 1)], _given(site)),
    "Einsum": _einsum,
    "Flatten": lambda site: [ParallelAxis({0: 0}, {0: 0})] if site.attr("axis") == 1 else [],
    "Gather": _gather,
    "GatherND": _gather_nd,
    "Gemm": _gemm,
    "OneHot": lambda site: _inserting(site, [site.attr("axis")]),
    "Pad": _pad,
    "QLinearMatMul": lambda site: _matmul(site, 3),
    "Slice": _slice,
    "Transpose": _transpose,
    "Unsqueeze": lambda site: _inserting(site, site.ints("axes") or ()),
    **dict.fromkeys(("DequantizeLinear", "QuantizeLinear"), _quantization),
    **dict.fromkeys(("Expand", "Tile"), _unchanged),
    **dict.fromkeys(("GatherElements", "Scatter", "ScatterElements"), _by_elements),
    **dict.fromkeys(("LayerNormalization", "RMSNormalization"), _normalization),
    **dict.fromkeys(("MatMul", "MatMulInteger"), _matmul),
    **dict.fromkeys(("Resize", "Upsample"), _resize),
}
