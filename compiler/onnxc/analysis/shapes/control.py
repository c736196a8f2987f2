"""Ops with subgraphs. Each rule binds a subgraph's inputs, and yields it to have it inferred."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from itertools import count, zip_longest

import numpy as np

from onnxc.analysis.shapes.elements import select
from onnxc.analysis.shapes.lattice import Items, Known, forget, join, join_known, mentions, without_shapes
from onnxc.analysis.shapes.sequences import items_of
from onnxc.analysis.shapes.site import Nested, Result, Site, agreed, from_front, replaced, rule
from onnxc.analysis.shapes.state import Settled, State
from onnxc.ir import Dim, DType, Expr, Graph, SequenceType, Shape, TensorType, Type, Value
from onnxc.ir.dims import Size, at_most

_WIDENING_ROUNDS = 4
"""Rounds of widening before a loop's carried values give up their shapes."""
_MOST_RETRIES = 16
"""The same, over all the times that the loops around it have it inferred."""


@rule
def if_(site: Site) -> Nested:
    state, branches, start = site.state, [], len(site.state.symbols.issued)
    for name in ("then_branch", "else_branch"):
        yield (graph := site.graph(name))
        branches.append([state.contents.known(value) for value in graph.outputs])
    condition = site.scalar(0)
    if isinstance(condition, int):
        return list(branches[0 if condition else 1])
    local = set(state.symbols.issued[start:])
    return [_either(condition, forget(one, local), forget(other, local)) for one, other in zip(*branches)]


def _either(condition: Expr | None, one: Known, other: Known) -> Result:
    match one.type, other.type:
        case TensorType(dtype, a), TensorType(other_dtype, b) if one.key != other.key:
            dtype = dtype or other_dtype  # the standard gives both branches one type
            if a is None or b is None or len(a) != len(b):
                return TensorType(dtype)
            return TensorType(dtype, tuple(_either_dim(condition, *pair) for pair in zip(a, b)))
        case (None, type_) | (type_, None):
            return without_shapes(type_)
    return join_known(one, other)


def _either_dim(condition: Expr | None, one: Dim, other: Dim) -> Dim:
    if one is None or other is None or condition is None:
        return one if one == other else None
    return select(condition, one, other)


@rule
def loop(site: Site) -> Nested:
    body = site.graph("body")
    state, symbols = site.state, site.state.symbols
    for value, dtype in zip(body.inputs, (DType.i64, DType.bool)):
        # Runtimes give these the rank that the body declares.
        declared = value.declared.shape if isinstance(value.declared, TensorType) else None
        state.bind(value, TensorType(dtype, (1,) * len(declared or ())))
    first = [state.contents.known(value) if value else Known(None) for value in site.node.inputs[2:]]
    start = len(symbols.issued)
    carried = yield from _settle(site, body, first, body.inputs[2:], body.outputs[1:])
    local, trips = set(symbols.issued[start:]), _trip_count(site, body)
    results: list[Result] = [
        _after(trips, *parts, local) for parts in zip(first, carried, body.inputs[2:], body.outputs[1:])
    ]
    scanned = body.outputs[1 + len(first) :]
    if trips is None and scanned and (owner := site.node.output(len(first))):
        trips = symbols.fresh(owner, 0)
    return results + [_stacked(value, local, 0, trips) for value in scanned]


def _settle(
    site: Site, body: Graph, first: Sequence[Known], inputs: Sequence[Value], outputs: Sequence[Value]
) -> Generator[Graph, None, list[Type | None]]:
    """Widen the types of the carried values until they hold on every iteration.

    An inner loop is inferred again for each round of an outer one. It then starts with the dims open that varied the
    last time, or the rounds would multiply.
    """
    state = site.state
    is_outermost, last = not state.loops, state.loops.setdefault(body, Settled())
    try:
        last.types = yield from _widen(state, body, first, inputs, outputs)
    finally:
        if is_outermost:
            state.loops.clear()
    return last.types


def _opened(type_: Type | None, earlier: Type | None) -> Type | None:
    match type_, earlier:
        case TensorType(dtype, shape), TensorType(_, held) if shape is not None:
            if held is None or len(held) != len(shape):
                return TensorType(dtype) if held is None else type_
            return TensorType(dtype, tuple(None if old is None else dim for dim, old in zip(shape, held)))
        case SequenceType(element), SequenceType(held_element):
            return SequenceType(_opened(element, held_element))
    return type_


def _widen(
    state: State, body: Graph, first: Sequence[Known], inputs: Sequence[Value], outputs: Sequence[Value]
) -> Generator[Graph, None, list[Type | None]]:
    last = state.loops[body].types
    types = [_opened(known.type, earlier) for known, earlier in zip_longest(first, last[: len(first)])]
    empty = [isinstance(known.contents, Items) and known.contents.length == 0 for known in first]
    for attempt in count():
        gives_up = attempt >= _WIDENING_ROUNDS or state.loops[body].retries >= _MOST_RETRIES or state.is_over_budget
        if gives_up:
            types = [without_shapes(type_) for type_ in types]
        start = len(state.symbols.issued)
        for value, type_ in zip(inputs, types):
            state.bind(value, type_)
        yield body
        local = set(state.symbols.issued[start:])
        found = [forget(Known(value.type), local).type for value in outputs]
        wider = [_widened(old, new) for old, new in zip(types, found)]
        for index, (value, result) in enumerate(zip(inputs, outputs) if attempt == 0 and not gives_up else ()):
            # An empty sequence has no items to contradict the guess that all are like those appended to it.
            if index < len(wider) and empty[index] and (item := _appended(value, result)):
                wider[index] = SequenceType(forget(Known(item.type), local).type)
        if wider == types[: len(wider)]:
            break
        types = wider
        state.loops[body].retries += 1
    return types


def _widened(old: Type | None, new: Type | None) -> Type | None:
    """A carried value keeps its element type, even where the body's is not known."""
    if isinstance(old, TensorType) and (new is None or (isinstance(new, TensorType) and new.dtype is None)):
        new = TensorType(old.dtype, new.shape if new else None)
    return join(old, new)


def _appended(sequence: Value, result: Value) -> Value | None:
    node = _origin(result).producer
    return node.input(1) if node and node.op.key == "SequenceInsert" and node.input(0) is sequence else None


def _origin(value: Value) -> Value:
    seen = set()
    while value not in seen and value.producer and value.producer.op.key == "Identity" and value.producer.operands:
        seen.add(value)
        value = value.producer.operands[0]
    return value


def _trip_count(site: Site, body: Graph) -> Size | None:
    """Known where the loop has a limit and its condition can never turn false."""
    limit = site.scalar(0)
    if limit is None or (site.has(1) and site.scalar(1) != 1):
        return None
    going = site.state.contents.array(body.outputs[0])
    if _origin(body.outputs[0]) is body.inputs[1] or (going is not None and np.array_equal(going.ravel(), [1])):
        return site.state.symbols.larger(limit, 0)
    return None


def _after(trips: Size | None, first: Known, held: Type | None, given: Value, result: Value, local: set[str]) -> Result:
    """A carried value at the end. What grows by the same amount each time has a known size, if the trips are."""
    if trips is None:
        return held
    if isinstance(first.contents, Items) and first.contents.length is not None and _appended(given, result):
        return Known(held, Items(first.contents.length + trips))
    if not (isinstance(held, TensorType) and isinstance(first.type, TensorType) and held.shape):
        return held
    dims = list(held.shape)
    for axis, (start, before, after) in enumerate(zip(first.type.shape or (), given.shape or (), result.shape or ())):
        if dims[axis] is None and start is not None and before is not None and after is not None:
            if not mentions(after - before, local):
                dims[axis] = start + trips * (after - before)
            elif not mentions(after, local) and at_most(1, trips):
                dims[axis] = after
    return TensorType(held.dtype, tuple(dims))


def _stacked(value: Value, local: set[str], axis: int, *leading: Dim) -> Result:
    type_ = forget(Known(value.type), local).type
    if not isinstance(type_, TensorType) or type_.shape is None:
        return type_
    axis = from_front(axis, len(type_.shape) + 1)
    return TensorType(type_.dtype, (*type_.shape[:axis], *leading, *type_.shape[axis:]))


@rule
def scan(site: Site) -> Nested:
    body = site.graph("body")
    state, is_batched = site.state, site.node.op.version < 9
    slots = range(is_batched, len(site.node.inputs))
    states = len(slots) - site.attr("num_scan_inputs")
    axes = site.attr("scan_input_axes") or [0] * (len(slots) - states)
    batch: Shape = (None,) * is_batched
    length: Size | None = None
    first = []
    for position, (slot, value) in enumerate(zip(slots, body.inputs)):
        shape: Shape | None = site.shape_if_known(slot)
        if shape and is_batched:
            batch, shape = shape[:1], shape[1:]
        if position < states:
            first.append(Known(TensorType(site.dtype(slot), shape)))
            continue
        if shape is not None:
            axis = from_front(axes[position - states], len(shape))
            steps = site.shape(slot)[axis + is_batched]
            length, shape = agreed(steps if length is None else length, steps, "scanned axes"), replaced(shape, axis)
        state.bind(value, TensorType(site.dtype(slot), shape))
    start = len(state.symbols.issued)
    held = yield from _settle(site, body, first, body.inputs[:states], body.outputs)
    local, scanned = set(state.symbols.issued[start:]), body.outputs[states:]
    results: list[Result] = [
        TensorType(t.dtype, batch + t.shape) if isinstance(t, TensorType) and t.shape is not None else t for t in held
    ]
    out_axes = site.attr("scan_output_axes") or [0] * len(scanned)
    return results + [_stacked(value, local, axis, *batch, length) for value, axis in zip(scanned, out_axes)]


@rule
def sequence_map(site: Site) -> Nested:
    body = site.graph("body")
    state, start = site.state, len(site.state.symbols.issued)
    for value, given in zip(body.inputs, site.node.operands):
        state.bind(value, given.type.element if isinstance(given.type, SequenceType) else given.type)
    yield body
    local, items = set(state.symbols.issued[start:]), Items(items_of(site)[1].length)
    return [Known(SequenceType(forget(Known(value.type), local).type), items) for value in body.outputs]
