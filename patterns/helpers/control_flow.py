"""If, Loop and Scan at other versions. A rule must leave its subgraphs alone, so these change copies."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.ir import DType, Graph, TensorType, Type, Value
from onnxc.ir.clone import Cloner
from onnxc.pat import builds
from onnxc.pat.functions import dtype, rank
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.literals import constant
from onnxc.rewrite.rule import Declined, OpRef

_FLAG = TensorType(DType.bool, ())


def give_same_shapes(one: Graph, other: Graph) -> bool:
    """False where that is not known."""
    pairs = zip(one.outputs, other.outputs)
    return all(a.shape is not None and None not in a.shape and a.shape == b.shape for a, b in pairs)


@builds
def run_if(build: Builder, condition: Value, branch: Graph, otherwise: Sequence[Value] | None = None) -> list[Value]:
    """A Loop of at most one trip. Unlike the results of an old If, carried values may change shape."""
    types = [dtype(build, value) for value in branch.outputs]
    body = _copy(build, branch)
    _, going, *_ = (_add_input(body, type_) for type_ in (TensorType(DType.i64, ()), _FLAG, *map(TensorType, types)))
    body.outputs = [_passed_on(build, body, going), *body.outputs]
    initial = otherwise or [constant("" if type_ is DType.string else 0, type_) for type_ in types]
    return build.node(OpRef("Loop", 1), [1, condition, *initial], {"body": body}, len(types)).results


@builds
def carrying_a_flag(build: Builder, loop_body: Graph) -> Graph:
    """A body that carried nothing, with one value that it only hands on."""
    body = _copy(build, loop_body)
    going, *scanned = body.outputs
    body.outputs = [going, _passed_on(build, body, _add_input(body, _FLAG)), *scanned]
    return body


@builds
def counted_from_front(build: Builder, axes: list[int] | None, values: Sequence[Value]) -> list[int] | None:
    """One axis for each of the last `values`."""
    pairs = zip(axes or (), values[len(values) - len(axes or ()) :])
    return [axis + rank(build, value) if axis < 0 else axis for axis, value in pairs] or None


@builds
def scan_each_in_batch(
    build: Builder,
    lengths: Value | None,
    inputs: Sequence[Value],
    body: Graph,
    count: int,
    directions: list[int] | None,
) -> list[Value]:
    """Scan@8 as a Scan over the batch, whose body scans one sequence. A batch of one needs only that body."""
    states, outputs = len(inputs) - count, len(body.outputs)

    def scan_one(inner: Builder, *given: Value) -> list[Value]:
        initial, sequences = given[:states], given[states : len(inputs)]
        if lengths is not None:
            length = inner.op("Unsqueeze", given[-1], axes=[0])
            sequences = tuple(inner.op("Slice", sequence, [0], length) for sequence in sequences)
        params = {"body": _copy(build, body), "num_scan_inputs": count, "scan_input_directions": directions}
        results = inner.node(OpRef("Scan", 9), [*initial, *sequences], params, outputs).results
        if lengths is not None:
            missing = inner.op("Sub", inner.op("Shape", given[states], end=1), length)
            results[states:] = [_with_zero_rows(inner, rows, missing) for rows in results[states:]]
        return results

    batched = [*inputs, lengths] if lengths else list(inputs)
    if inputs[0].shape and inputs[0].shape[0] == 1:
        results = scan_one(build, *(build.op("Squeeze", value, axes=[0]) for value in batched))
        return [build.op("Unsqueeze", value, axes=[0]) for value in results]
    types = [TensorType(dtype(build, value), value.shape and value.shape[1:]) for value in batched]
    params = {"body": build.region("sequence", types, scan_one), "num_scan_inputs": len(batched)}
    return build.node(OpRef("Scan", 9), batched, params, outputs).results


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
        if axis:
            others = (other for other in range(rank(build, inputs[index])) if other != axis)
            inputs[index] = build.op("Transpose", inputs[index], perm=[axis, *others])
    batched = [build.op("Unsqueeze", value, axes=[0]) for value in inputs]
    params = {"body": body, "num_scan_inputs": count, "directions": input_directions}
    scan = build.node(OpRef("Scan", 8), [None, *batched], params, len(body.outputs))
    results = [build.op("Squeeze", value, axes=[0]) for value in scan.results]
    for index, is_backward in enumerate(output_directions or (), states):
        if is_backward:
            results[index] = build.op("Slice", results[index], [-1], [-(2**63)], [0], [-1])
    for index, axis in enumerate(output_axes or (), states):
        if axis:
            perm = list(range(1, rank(build, body.outputs[index]) + 1))
            results[index] = build.op("Transpose", results[index], perm=[*perm[:axis], 0, *perm[axis:]])
    return results


def _with_zero_rows(build: Builder, rows: Value, missing: Value) -> Value:
    if rows.dtype is None:
        raise Declined("the element type of a scan output is not known")
    shape = build.op("Concat", missing, build.op("Shape", rows, start=1), axis=0)
    zero = constant("" if rows.dtype is DType.string else 0, rows.dtype)
    return build.op("Concat", rows, build.op("Expand", zero, shape), axis=0)


def _copy(build: Builder, graph: Graph) -> Graph:
    return Cloner(build.target.inference.model, {}).graph(graph)


def _add_input(graph: Graph, type_: Type) -> Value:
    value = graph.add_input(Value(type=type_))
    value.declared = type_
    return value


def _passed_on(build: Builder, graph: Graph, value: Value) -> Value:
    return graph.append(Builder(build.target).node(OpRef("Identity"), [value])).result
