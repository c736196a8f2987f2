"""Moves a selection of positions up through the nodes that treat each position on its own.

A product then runs on those positions alone: a generator's output layer on the last token, and not on the whole prompt.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from onnxc.analysis.parallel_axes import parallel_axes
from onnxc.ir import DType, Node, Value
from onnxc.passes.simplify.cleanup import Cleanup
from onnxc.passes.simplify.splits import single_cut
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, OpRef, Plan
from onnxc.rewrite.symbolic_dims import DimEmitter

_Axes: TypeAlias = tuple[int, ...]
_Region: TypeAlias = dict[Node, dict[int, _Axes]]
"""Nodes, readers first. Each has the axes to select along, for the slot of each operand that has them."""
_END = 2**31 - 1


class _Selection(NamedTuple):
    axes: _Axes
    apply: Callable[[Builder, Value, _Axes], Value]
    """The same selection from another tensor. It keeps the rank."""
    is_at_an_end: bool = False
    """Then it also serves an operand that turns out to have a size of 1, and to broadcast."""


def hoist_selections(cleanup: Cleanup) -> None:
    for node in [node for node in cleanup.root.walk() if node.op.key in _READERS]:
        if node.graph is None or not node.op.known or node.depends_on_caller or not (x := node.input(0)):
            continue
        selection = _READERS[node.op.key](cleanup, node, x) if x.producer and x.shape and _reads(x) == 1 else None
        if selection and (region := _worthwhile(cleanup, _region(cleanup, node, selection))):
            _hoist(cleanup, node, selection, region)


def _reads(value: Value) -> int:
    """Of its elements."""
    return sum(user.op.key != "Shape" for user, _ in value.uses)


def _same_op(node: Node) -> OpRef:
    return OpRef(node.op.key, node.op.version)


def _slice(cleanup: Cleanup, node: Node, x: Value) -> _Selection | None:
    if (cut := single_cut(cleanup, node)) is None:
        return None
    start, stop, axis = cut

    def apply(build: Builder, value: Value, axes: _Axes) -> Value:
        return build.node(_same_op(node), [value], {"starts": [start], "ends": [stop], "axes": list(axes)}).result

    is_at_an_end = (start, stop) == (0, 1) or (start == -1 and stop >= _END)
    return None if node.result.shape == x.shape else _Selection((axis,), apply, is_at_an_end)


def _gather(cleanup: Cleanup, node: Node, x: Value) -> _Selection | None:
    index, axis = node.input(1), node.attr("axis") % len(x.shape or ())
    if index is None or index.shape not in ((), (1,)) or (x.shape or ())[axis] == 1:
        return None
    if (data := cleanup.constants.of(index)) is None:
        return None

    def apply(build: Builder, value: Value, axes: _Axes) -> Value:
        return build.node(_same_op(node), [value, data.reshape(1)], {"axis": axes[0]}).result

    return _Selection((axis,), apply, data.item() in (0, -1))


def _gather_nd(cleanup: Cleanup, node: Node, x: Value) -> _Selection | None:
    """One position of each sample."""
    places = node.input(1)
    if node.attr("batch_dims") != 1 or places is None or (places.shape or ())[1:] != (1, 1):
        return None

    def apply(build: Builder, value: Value, axes: _Axes) -> Value:
        if axes != (0, 1):
            raise Declined("the samples are no longer on the first axis")
        return build.node(_same_op(node), [value, places], {"batch_dims": 1}).result

    return None if (x.shape or ())[1:2] in ((), (1,)) else _Selection((0, 1), apply)


_READERS = {"Slice": _slice, "Gather": _gather, "GatherND": _gather_nd}


def _region(cleanup: Cleanup, root: Node, selection: _Selection) -> _Region:
    """All nodes of whose results nothing but the selected positions is read."""
    region: _Region = {}
    reads, pending = Counter[tuple[Value, _Axes]](), [(root.operands[0], selection.axes)]
    while pending:
        value, axes = read = pending.pop()
        reads[read] += 1
        node = value.producer
        if reads[read] < _reads(value) or value.pinned or node is None or node.graph is not root.graph:
            continue
        if (slots := _operand_axes(cleanup, node, axes, selection)) is not None:
            region[node] = slots
            pending += [(operand, slots[slot]) for slot, operand in enumerate(node.inputs) if operand and slot in slots]
    return region


def _operand_axes(cleanup: Cleanup, node: Node, axes: _Axes, selection: _Selection) -> dict[int, _Axes] | None:
    """None if the node cannot work on the selected positions alone."""
    if len(node.outputs) != 1 or node.depends_on_caller or "random" in node.op.traits or not node.result.shape:
        return None
    parallel = {each.outputs.get(0): each for each in parallel_axes(node, cleanup.target.inference) or ()}
    if not all(axis in parallel and not parallel[axis].is_sized for axis in axes):
        return None
    slots, sizes = {}, [node.result.shape[axis] for axis in axes]
    for slot, operand in enumerate(node.inputs):
        own = tuple(parallel[axis].inputs.get(slot, -1) for axis in axes)
        if operand is None or max(own) < 0:
            continue
        dims = [operand.shape[axis] if axis >= 0 and operand.shape else 1 for axis in own]
        if all(dim == 1 for dim in dims):
            continue
        may_differ = selection.is_at_an_end and slot in parallel[axes[0]].broadcast
        if min(own) < 0 or not (may_differ or (dims == sizes and None not in dims)):
            return None
        if _is_dequantized_weight(cleanup, operand):
            return None
        slots[slot] = own
    return slots or None


def _is_dequantized_weight(cleanup: Cleanup, value: Value) -> bool:
    return _dequantizes(node := value.producer) and node is not None and cleanup.constants.is_constant(node.operands[0])


def _dequantizes(node: Node | None) -> bool:
    """Runtimes fuse it with its reader, so nothing should come between them."""
    return node is not None and node.op.name == "DequantizeLinear"


def _worthwhile(cleanup: Cleanup, region: _Region) -> _Region:
    """The products and what follows them. Above those, little is saved, and a selection may split into many."""
    kept: set[Node | None] = set()
    for node, slots in reversed(region.items()):
        sources = [operand.producer for slot, operand in enumerate(node.inputs) if operand and slot in slots]
        if cleanup.target.registry.facts_of(node.op).flops or not kept.isdisjoint(sources):
            kept.update([node, *filter(_dequantizes, sources)])
    return {node: slots for node, slots in region.items() if node in kept}


def _hoist(cleanup: Cleanup, root: Node, selection: _Selection, region: _Region) -> None:
    build, target = Builder(cleanup.target), cleanup.target
    twins: dict[Node, Node] = {}
    selected: dict[tuple[Value, _Axes], Value] = {}

    def part(value: Value, axes: _Axes) -> Value:
        if value.producer and value.producer in twins:
            return twins[value.producer].result
        if (value, axes) not in selected:
            selected[value, axes] = selection.apply(build, value, axes)
        return selected[value, axes]

    try:
        for node, slots in reversed(region.items()):
            inputs = [
                part(each, slots[slot]) if each and slot in slots else each for slot, each in enumerate(node.inputs)
            ]
            twins[node] = twin = Node(node.op, inputs, dict(node.attrs), [Value()], node.name)
            twin.origin = node.origin
            target.inference.node(twin)
            build.nodes.append(twin)
        result = part(root.operands[0], selection.axes)
        if result.rank != root.result.rank:
            result = build.op("Squeeze", result, axes=list(selection.axes))
        plans = {**_shapes_from_above(cleanup, region), root: build.plan([result])}
    except Declined:
        return
    originals = {twin: node for node, twin in twins.items()}
    made = ((new, originals.get(new) or old) for old, plan in plans.items() for new in plan.nodes)
    if all(target.is_legal(new) or target.shares_fault(new, old) for new, old in made):
        for old, plan in plans.items():
            cleanup.replace("hoist_selection", old, plan)
        for twin, node in originals.items():  # --keep-fp32 goes by names, and the last twin has taken the root's
            if node.graph is None and twin.name != node.name:
                cleanup.rewriter.rename(twin, node.name)


def _shapes_from_above(cleanup: Cleanup, region: _Region) -> dict[Node, Plan]:
    """For each Shape that would keep a node of the region alive, the same sizes from the tensors that enter it."""
    plans: dict[Node, Plan] = {}
    entering: dict[Node | None, dict[Value, None]] = {}
    for node in reversed(region):
        entering[node] = {value: None for each in node.operands for value in entering.get(each.producer, [each])}
        for reader in [user for user in node.result.users() if user.op.key == "Shape"]:
            if (sizes := cleanup.target.inference.elements(reader.result)) is None or None in sizes:
                raise Declined("a size is not known")
            build = Builder(cleanup.target)
            plans[reader] = build.plan([DimEmitter(build, entering[node].keys).emit(list(sizes), DType.i64)])
    return plans
