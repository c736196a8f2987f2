"""Running sums and products as a Scan, and Scan as a Loop."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.extend import DType, Emitter, Graph, TensorType, Term, emits

from ...common.axes import front_axis
from ...common.indices import unsigned


@emits
def accumulate(emit: Emitter, name: str, x: Term, axis: Term, exclusive: int, reverse: int) -> Term:
    """`name` is the op that combines two elements."""
    if axis.known is not None and x.value.rank is not None:
        return _along(emit, name, x, front_axis(axis.known, x.rank), exclusive, reverse)
    dims = x.shape().ranked(1)
    places, chosen = emit.iota(dims.dim(0)), unsigned(axis.cast(DType.i64).scalar(), dims.dim(0))
    before, after = (
        emit.op("ReduceProd", emit.where(side, dims, 1), keepdims=0) for side in (places < chosen, places > chosen)
    )
    result = _along(emit, name, x.reshape([before, dims.take(chosen), after]), 1, exclusive, reverse)
    return emit.op("Reshape", result, dims, allowzero=1)


def _along(emit: Emitter, name: str, x: Term, axis: int, exclusive: int, reverse: int) -> Term:
    """Takes the elements in order, since another grouping of a product could overflow where this one does not.

    The identity element is prepended, which gives the exclusive form and keeps the Scan from being empty.
    """
    dims = x.dims()
    neutral = emit.term(int(name == "Mul"), x.dtype).expand([*dims[:axis], *dims[axis + 1 :]])
    padded = emit.concat([x, neutral.unsqueeze(axis)] if reverse else [neutral.unsqueeze(axis), x], axis)
    row = TensorType(x.dtype, (None,) * (x.rank - 1))
    body = emit.region("body", [row, row], lambda total, item: [emit.op(name, total, item)] * 2)
    if all(size.known for size in (*dims[:axis], *dims[axis + 1 :])):
        sides = {"scan_input_axes": [axis], "scan_output_axes": [axis]} if axis else {}
        if reverse:
            sides |= {"scan_input_directions": [1], "scan_output_directions": [1]}
        scan = "Scan" if emit.opset >= 11 else "Scan@9"
        totals = emit.ops(scan, 2, neutral, padded, body=body, num_scan_inputs=1, **sides)[1].ranked(x.rank, x.dtype)
    else:  # a Scan over empty rows kills onnxruntime
        totals = _scan_as_loop(emit, [neutral, padded], body, 1, [axis], [reverse], [axis], [reverse])[1]
    start, end = (1, 2**63 - 1) if bool(exclusive) == bool(reverse) else (0, -1)
    return emit.op("Slice", totals, starts=[start], ends=[end], axes=[axis])


def _scan_as_loop(
    emit: Emitter,
    inputs: list[Term],
    body: Graph,
    scanned: int,
    input_axes: list[int] | None,
    input_directions: list[int] | None,
    output_axes: list[int] | None,
    output_directions: list[int] | None,
) -> list[Term]:
    state, sequences = inputs[: len(inputs) - scanned], inputs[len(inputs) - scanned :]
    axes = input_axes or [0] * scanned
    length = sequences[0].dim(axes[0])

    def step(i: Term, *old: Term) -> list[Term]:
        backward = input_directions or [0] * scanned
        items = [x.take(length - 1 - i if back else i, axis) for x, axis, back in zip(sequences, axes, backward)]
        return inlined(emit, body, [*old, *items])

    results = emit.repeat(length, state, step)
    for index, stacked in enumerate(results[len(state) :]):
        if output_directions and output_directions[index]:
            stacked = stacked.take(length - 1 - emit.iota(length))
        if output_axes and (axis := front_axis(output_axes[index], stacked.rank)):
            stacked = stacked.transpose([*range(1, axis + 1), 0, *range(axis + 1, stacked.rank)])
        results[len(state) + index] = stacked
    return results


scan_as_loop = emits(_scan_as_loop)


def inlined(emit: Emitter, body: Graph, arguments: Sequence[Term]) -> list[Term]:
    """The outputs of a copy of the body."""
    return [emit.term(value) for value in emit.build.inline(body, [argument.value for argument in arguments])]
