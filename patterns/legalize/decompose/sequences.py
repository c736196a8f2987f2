"""Sequences whose length is known at compile time, as lists of tensors."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import TypeAlias

from onnxc.extend import Declined, DType, Emitter, Graph, Node, SequenceType, Term, Value, emits

from ...common.indices import unsigned
from .scan import inlined

Item: TypeAlias = Callable[[], Term]
"""Emits one element when asked, since most users want only one."""


@emits
def tensors_in(emit: Emitter, sequence: Term) -> list[Term]:
    return [item() for item in _items(emit, sequence.value)]


@emits
def length_of(emit: Emitter, sequence: Term) -> int:
    return len(_items(emit, sequence.value))


@emits
def tensor_at(emit: Emitter, sequence: Term, position: Term) -> Term:
    """A run-time position picks from all the elements, laid end to end."""
    items = _items(emit, sequence.value)
    if not items or position.known is not None:
        return items[_place(position, len(items))]()
    tensors = [item() for item in items]
    if len({tensor.rank for tensor in tensors}) > 1:
        raise Declined("the position is computed at run time, and the elements differ in rank")
    chosen = unsigned(position.cast(DType.i64).scalar(), emit.term(len(items)))
    flat = [tensor.flat() for tensor in tensors]
    bounds = emit.vector(list(accumulate((part.dim(0) for part in flat), initial=emit.term(0))))
    data = emit.op("Slice", emit.concat(flat), bounds.take(chosen.trail(1)), bounds.take(chosen.trail(1) + 1), [0])
    shape = emit.stack([tensor.shape() for tensor in tensors]).take(chosen)
    return emit.op("Reshape", data, shape, allowzero=1)


@emits
def mapped_sequences(emit: Emitter, inputs: list[Term], body: Graph) -> list[Term]:
    columns = _mapped(emit, [term.value for term in inputs], body)
    if not columns[0]:
        raise Declined("the sequence is empty")
    return [emit.op("SequenceConstruct", *(item() for item in column)) for column in columns]


def _items(emit: Emitter, sequence: Value) -> list[Item]:
    edits: list[Node] = []
    while (node := sequence.producer) and node.op.key in ("SequenceInsert", "SequenceErase", "Identity"):
        edits.append(node)
        sequence = node.operands[0]
    items = _created(emit, sequence)
    for edit in reversed(edits):
        if edit.op.key == "SequenceInsert":
            position = emit.wrap(edit.input(2))
            place = _place(position, len(items), spare=1) if position else len(items)
            items.insert(place, partial(emit.term, edit.operands[1]))
        elif edit.op.key == "SequenceErase":
            del items[_place(emit.term(emit.wrap(edit.input(1)) or -1), len(items))]
    return items


def _place(position: Term, length: int, spare: int = 0) -> int:
    if position.known is None:
        raise Declined("a position in the sequence is computed at run time")
    if not -length <= position.known < length + spare:
        raise Declined(f"position {position.known} is outside a sequence of {length}")
    return int(position.known + length if position.known < 0 else position.known)


def _created(emit: Emitter, sequence: Value) -> list[Item]:
    node = sequence.producer
    if node is not None and not node.depends_on_caller:
        match node.op.key:
            case "SequenceEmpty" | "SequenceConstruct":
                return [partial(emit.term, value) for value in node.operands]
            case "SplitToSequence":
                return _pieces(emit, node)
            case "SequenceMap":
                return _mapped(emit, node.operands, node.attr("body"))[node.outputs.index(sequence)]
    raise Declined(f"the elements of the sequence '{sequence.name}' are not known at compile time")


def _pieces(emit: Emitter, node: Node) -> list[Item]:
    x, split, axis = emit.term(node.operands[0]), emit.wrap(node.input(1)), node.attr("axis")
    if split is not None and split.rank == 1:
        count = split.dim(0).known
        sizes = None if count is None else [split.cast(DType.i64).take(index) for index in range(count)]
    elif split is not None and not node.attr("keepdims"):
        raise Declined("runtimes disagree on keepdims=0 where the size of the pieces is given")
    else:
        total, most = x.dim(axis).known, split.known if split else 1
        sizes = None if total is None or not most else [emit.term(min(most, total - i)) for i in range(0, total, most)]
    if sizes is None:
        raise Declined(f"the number of pieces of '{x.value.name}' is not known at compile time")
    if split is None and not node.attr("keepdims"):
        return [partial(x.take, index, axis) for index in range(len(sizes))]
    bounds = [bound.trail(1) for bound in accumulate(sizes, initial=emit.term(0))]
    return [partial(emit.op, "Slice", x, start, end, [axis]) for start, end in pairwise(bounds)]


def _mapped(emit: Emitter, inputs: list[Value], body: Graph) -> list[list[Item]]:
    """The items of each output of a SequenceMap."""
    if any(value.type is None for value in inputs[1:]):
        raise Declined("it is not known which inputs of the SequenceMap are sequences")
    first = _items(emit, inputs[0])
    others = [
        _items(emit, value) if isinstance(value.type, SequenceType) else [partial(emit.term, value)] * len(first)
        for value in inputs[1:]
    ]

    @cache
    def results(index: int) -> list[Term]:
        return inlined(emit, body, [column[index]() for column in (first, *others)])

    def result(index: int, output: int) -> Term:
        return results(index)[output]

    return [[partial(result, index, output) for index in range(len(first))] for output in range(len(body.outputs))]


@emits
def joined(emit: Emitter, tensors: list[Term], axis: int, new_axis: int) -> Term:
    if not tensors:
        raise Declined("the sequence is empty")
    return emit.stack(tensors, axis) if new_axis else emit.concat(tensors, axis)


def carries_sequence(body: Graph) -> bool:
    return any(isinstance(value.type, SequenceType) for value in body.inputs)


@emits
def loop_without_lists(emit: Emitter, inputs: list[Term | None], body: Graph, results: list[Term]) -> list[Term]:
    """A Loop in which each sequence that only grows by one element a trip is a scan output instead."""
    body = emit.build.copy(body)
    going, *outputs = body.outputs
    lists = [index for index, value in enumerate(body.inputs[2:]) if isinstance(value.type, SequenceType)]
    appends = [_append(emit, inputs[2 + i], body.inputs[2 + i], outputs[i], results[i].value) for i in lists]
    others = [index for index in range(len(outputs)) if index not in lists]
    body.outputs = [going, *(outputs[i] for i in others), *(append.operands[1] for append in appends)]
    for append in appends:
        body.erase(append)
        body.inputs.remove(append.operands[0])
    kept = [term for index, term in enumerate(inputs, -2) if index not in lists]
    found = dict(zip(others + lists, emit.ops("Loop", len(outputs), *kept, body=body)))
    return [emit.op("SplitToSequence", found[i], keepdims=0) if i in lists else found[i] for i in range(len(outputs))]


def _append(emit: Emitter, initial: Term | None, old: Value, new: Value, final: Value) -> Node:
    node = new.producer
    appends = node and node.op.key == "SequenceInsert" and node.inputs[0] is old and node.input(2) is None
    if not (node and appends and len(old.uses) == len(new.uses) == 1) or not initial or _items(emit, initial.value):
        raise Declined("it does more with a sequence than append to an empty one")
    shape = node.operands[1].shape
    is_stacked = not final.is_output and all(
        user.op.key == "ConcatFromSequence" and user.attr("new_axis") for user in final.users()
    )
    if not is_stacked and not (shape is not None and all(isinstance(size, int) for size in shape)):
        raise Declined("the elements that it appends to a sequence may differ in shape")
    return node
