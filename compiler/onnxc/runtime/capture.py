"""Gives the float tensors that a model computes on the way, in its branches and loops too."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onnxc.ir import Array, Attribute, AttrKind, DType, Graph, Model, Node, TensorType, Value
from onnxc.ir.clone import clone_model
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.instrumented import Instrumented
from onnxc.runtime.runner import Runner

_DTYPES = (DType.f32, DType.i64)


@dataclass
class _Log:
    """Two vectors: the elements of each tensor that `value` held, and for each its rank and then its dims."""

    value: Value
    vectors: list[Value]


class Capture:
    """The model has no functions, and is the one that `runner` runs."""

    def __init__(self, model: Model, runner: Runner, values: Sequence[Value]) -> None:
        copy, twins = clone_model(model)
        self._scratch, self._originals = runner.instrument(copy), {twins[value]: value for value in values}
        self._flat = self._scratch.constant(np.array([-1], np.int64))
        self._logs = self._log(copy.graph)
        self._scratch.compute_only([vector for log in self._logs for vector in log.vectors])
        self._loaded = runner.load(self._scratch) if self._logs else None

    def run(self, feeds: Feeds) -> Iterator[tuple[Value, Array]]:
        """A value comes once for each time that it is computed."""
        results = self._loaded.run(feeds) if self._loaded else []
        for log, elements, numbers in zip(self._logs, results[::2], results[1::2]):
            shapes = iter(numbers.tolist())
            for rank in shapes:
                shape = [next(shapes) for _ in range(rank)]
                tensor, elements = np.split(elements, [math.prod(shape)])
                yield log.value, tensor.reshape(shape)

    def _log(self, graph: Graph) -> list[_Log]:
        emit, logs, nodes = self._scratch.emit, [], list(graph)
        for value in [value for value in graph.values() if value in self._originals]:
            shape = emit(graph.sink, "Shape", [value])
            numbers = emit(graph.sink, "Concat", [emit(graph.sink, "Shape", [shape]), shape], axis=0)
            wide = emit(graph.sink, "Cast", [value], to=int(DType.f32)) if value.dtype is DType.f16 else value
            elements = emit(graph.sink, "Reshape", [wide, self._flat])
            logs.append(_Log(self._originals[value], _typed([elements, numbers])))
        for node in nodes:
            for subgraph in node.subgraphs() if node.op.traits & {"branches", "iterates"} else ():
                logs += [_Log(log.value, self._bring_out(log, subgraph, node)) for log in self._log(subgraph)]
        return logs

    def _bring_out(self, log: _Log, graph: Graph, node: Node) -> list[Value]:
        over_steps = _out_of_scan if node.attr("num_scan_inputs") else _out_of_loop
        bring = _out_of_branch if "branches" in node.op.traits else over_steps
        return _typed([bring(self._scratch, vector, graph, node) for vector in log.vectors])


def _typed(vectors: list[Value]) -> list[Value]:
    for vector, dtype in zip(vectors, _DTYPES):
        vector.type = TensorType(dtype)
    return vectors


def _empty_like(scratch: Instrumented, vector: Value) -> Value:
    assert vector.dtype is not None
    return scratch.constant(np.zeros(0, vector.dtype.numpy))


def _new_result(scratch: Instrumented, node: Node, slot: int) -> Value:
    node.outputs.insert(slot, None)
    node.set_output(slot, result := scratch.value())
    return result


def _out_of_branch(scratch: Instrumented, vector: Value, graph: Graph, node: Node) -> Value:
    for branch in node.subgraphs():
        given = vector if branch is graph else scratch.emit(branch.sink, "Identity", [_empty_like(scratch, vector)])
        given.type = vector.type
        branch.outputs = [*branch.outputs, given]
    return _new_result(scratch, node, len(node.outputs))


def _out_of_loop(scratch: Instrumented, vector: Value, body: Graph, node: Node) -> Value:
    """Sizes may differ between iterations, so the log is carried and grows."""
    so_far, carried = scratch.value(), len(body.inputs) - 2
    body.add_input(so_far).type = vector.type
    (longer := scratch.emit(body.sink, "Concat", [so_far, vector], axis=0)).type = vector.type
    body.outputs = [*body.outputs[: 1 + carried], longer, *body.outputs[1 + carried :]]
    node.set_inputs([*map(node.input, range(2 + carried)), _empty_like(scratch, vector)])
    return _new_result(scratch, node, carried)


def _out_of_scan(scratch: Instrumented, vector: Value, body: Graph, node: Node) -> Value:
    assert node.graph is not None
    body.outputs = [*body.outputs, vector]
    for name in {"scan_output_axes", "scan_output_directions"} & node.attrs.keys():
        node.attrs[name] = Attribute(AttrKind.INTS, [*node.attr(name), 0])
    stacked = _new_result(scratch, node, len(node.outputs))
    return scratch.emit(node.graph.sink, "Reshape", [stacked, scratch.constant(np.array([-1], np.int64))])
