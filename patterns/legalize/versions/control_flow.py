"""If, Loop and Scan at other versions. A rule must leave its subgraphs alone, so these change copies."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.extend import Builder, Declined, DType, Graph, TensorType, Value, builds

from ..decompose.scan import scan_as_loop

_FLAG = TensorType(DType.bool, ())


def give_same_shapes(one: Graph, other: Graph) -> bool:
    """False where that is not known."""
    pairs = zip(one.outputs, other.outputs)
    return all(a.shape is not None and None not in a.shape and a.shape == b.shape for a, b in pairs)


@builds
def run_if(build: Builder, condition: Value, branch: Graph, otherwise: Sequence[Value] | None = None) -> list[Value]:
    """A Loop of at most one trip. Unlike the results of an old If, carried values may change shape."""
    types = [build.dtype(value) for value in branch.outputs]
    inputs = [TensorType(DType.i64, ()), _FLAG, *map(TensorType, types)]
    body = build.region(branch.name, inputs, lambda inner, _trip, going, *_: [going, *inner.inline(branch, [])])
    initial = otherwise or [build.constant("" if type_ is DType.string else 0, type_) for type_ in types]
    return build.ops("Loop@1", len(types), 1, condition, *initial, body=body)


@builds
def carrying_a_flag(build: Builder, loop_body: Graph) -> Graph:
    """A body that carried nothing, with one value that it only hands on."""

    def body(inner: Builder, trip: Value, going: Value, flag: Value) -> list[Value]:
        more, *scanned = inner.inline(loop_body, [trip, going])
        return [more, flag, *scanned]

    return build.region(loop_body.name, [*(value.declared or value.type for value in loop_body.inputs), _FLAG], body)


@builds
def counted_from_front(build: Builder, axes: list[int] | None, values: Sequence[Value]) -> list[int] | None:
    """One axis for each of the last `values`."""
    pairs = zip(axes or (), values[len(values) - len(axes or ()) :])
    return [axis + build.rank(value) if axis < 0 else axis for axis, value in pairs] or None


@builds
def scan_each_in_batch(
    build: Builder,
    lengths: Value | None,
    inputs: Sequence[Value],
    body: Graph,
    count: int,
    directions: list[int] | None,
) -> list[Value]:
    """Scan@8 as a Scan over the batch, whose body scans one sequence. A batch of one needs only that body.

    From version 9 onnxruntime's Scan fails on an empty sequence, so where there may be one, both are Loops.
    """
    states, outputs = len(inputs) - count, len(body.outputs)
    steps = (inputs[-1].shape or ())[1:2]
    has_steps = lengths is not None or any(isinstance(n, int) and n > 0 for n in steps)

    def scan(build: Builder, operands: Sequence[Value], body: Graph, count: int, ways: list[int] | None) -> list[Value]:
        if has_steps:
            return build.ops("Scan@9", outputs, *operands, body=body, num_scan_inputs=count, scan_input_directions=ways)
        return list(scan_as_loop(build, list(operands), body, count, None, ways, None, None))

    def scan_one(inner: Builder, *given: Value) -> list[Value]:
        initial, sequences = given[:states], given[states : len(inputs)]
        if lengths is not None:
            length = inner.op("Unsqueeze", given[-1], axes=[0])
            sequences = tuple(inner.op("Slice", sequence, [0], length) for sequence in sequences)
        results = scan(inner, [*initial, *sequences], build.copy(body) if has_steps else body, count, directions)
        if lengths is not None:
            missing = inner.op("Sub", inner.op("Shape", given[states], end=1), length)
            results[states:] = [_with_zero_rows(inner, rows, missing) for rows in results[states:]]
        return results

    batched = [*inputs, lengths] if lengths else list(inputs)
    if inputs[0].shape and inputs[0].shape[0] == 1:
        results = scan_one(build, *(build.op("Squeeze", value, axes=[0]) for value in batched))
        return [build.op("Unsqueeze", value, axes=[0]) for value in results]
    types = [TensorType(build.dtype(value), value.shape and value.shape[1:]) for value in batched]
    return scan(build, batched, build.region("sequence", types, scan_one), len(batched), None)


@builds
def scan_as_batch_of_one(
    build: Builder,
    inputs: Sequence[Value],
    body: Graph,
    count: int,
    input_axes: list[int] | None,
    input_directions: list[int] | None,
    output_axes: list[int] | None,
    output_directions: list[int] | None,
) -> list[Value]:
    """Scan@9 as a Scan@8, which scans axis 1 and always stacks forward."""
    states, inputs = len(inputs) - count, list(inputs)
    for index, axis in enumerate(input_axes or (), states):
        if axis and (axis := axis % build.rank(inputs[index])):
            others = (other for other in range(build.rank(inputs[index])) if other != axis)
            inputs[index] = build.op("Transpose", inputs[index], perm=[axis, *others])
    batched = [build.op("Unsqueeze", value, axes=[0]) for value in inputs]
    params = {"body": body, "num_scan_inputs": count, "directions": input_directions}
    scan = build.ops("Scan@8", len(body.outputs), None, *batched, **params)
    results = [build.op("Squeeze", value, axes=[0]) for value in scan]
    for index, is_backward in enumerate(output_directions or (), states):
        if is_backward:
            results[index] = build.op("Slice", results[index], [-1], [-(2**63)], [0], [-1])
    for index, axis in enumerate(output_axes or (), states):
        if axis:
            perm = list(range(1, build.rank(body.outputs[index]) + 1))
            perm.insert(axis % (len(perm) + 1), 0)
            results[index] = build.op("Transpose", results[index], perm=perm)
    return results


def _with_zero_rows(build: Builder, rows: Value, missing: Value) -> Value:
    if rows.dtype is None:
        raise Declined("the element type of a scan output is not known")
    shape = build.op("Concat", missing, build.op("Shape", rows, start=1), axis=0)
    zero = build.constant("" if rows.dtype is DType.string else 0, rows.dtype)
    return build.op("Concat", rows, build.op("Expand", zero, shape), axis=0)
