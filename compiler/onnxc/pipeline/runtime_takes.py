"""A model that runs is never refused: before a node's fault ends a run, onnxruntime is asked about that node."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np
import onnx

from onnxc.analysis.fold.constants import static_shape
from onnxc.analysis.verifier.problems import Problem
from onnxc.ir import Array, ArrayTensor, Dim, Expr, Node, Severity, TensorType, Value
from onnxc.ir.dims import substitute
from onnxc.pipeline.compilation import Compilation
from onnxc.runtime.inputs.numbers import ones
from onnxc.schema.packages import require_onnxruntime
from onnxc.schema.signature import fits_form
from onnxc.serde.single_node import lower_alone
from onnxc.serde.tensor_protos import lower_tensor
from onnxc.serde.type_protos import lower_type
from onnxc.serde.versions import read_alike

_LEFT_TO_KERNELS = frozenset({
    "attribute-range", "attribute-value", "bad-operands", "bad-window", "channel-count", "missing-parameter",
    "negative-axis", "operand-rank", "shape-mismatch", "wrong-op-version",
})  # fmt: skip
"""Runtimes check the rest against the schema as they load a model."""
_SIZES = (2, 16, 128)
"""For symbolic dims. A window needs a large one, and a tensor with many such dims a small one."""
_USUAL_RANK = 4
_LARGEST_SETTING = 1 << 10
_LARGEST_INPUT = 1 << 24


def tolerated_nodes(compilation: Compilation, errors: Iterable[Problem]) -> list[Node]:
    """The nodes that have these errors, if onnxruntime takes all of them; otherwise none.

    It takes a node that it runs alone. In a model that loads, it also takes one in a subgraph, which may never
    run, and one that runs once its shapes are hidden, since the runtime's inference may not know them.
    """
    nodes: dict[Node, None] = {}
    for error in errors:
        if error.code not in _LEFT_TO_KERNELS or not isinstance(error.about, Node):
            return []
        if not _means_the_same_as_imported(compilation, error.about):
            return []
        nodes[error.about] = None
    if not nodes:
        return []
    from onnxc.runtime.backends.base import RunError  # few runs need the runtime layer
    from onnxc.runtime.backends.isolated import Isolated
    from onnxc.runtime.backends.ort import OnnxRuntime
    from onnxc.runtime.snapshot import Snapshot

    require_onnxruntime("learn whether a faulty node runs all the same")
    backend = Isolated(OnnxRuntime(threads=1))

    def runs(node: Node, *, hide_shapes: bool) -> bool:
        model, inputs = _alone(compilation, node, hide_shapes=hide_shapes) or (onnx.ModelProto(), [])
        return any(isinstance(backend.run_each(model, [feeds])[0], list) for feeds in inputs)

    if doubtful := [node for node in nodes if not runs(node, hide_shapes=False)]:
        if not all((node.graph and node.graph.parent) or runs(node, hide_shapes=True) for node in doubtful):
            return []
        try:
            Snapshot(compilation.model).load(backend).close()
        except RunError:
            return []
    return list(nodes)


def tolerated(problem: Problem) -> Problem:
    advice = "onnxruntime takes the node, so it is kept as it is; other toolchains may reject it"
    return problem._replace(severity=Severity.WARNING, mend=None, advice=advice)


def _means_the_same_as_imported(compilation: Compilation, node: Node) -> bool:
    """A node of another version, such as an inlined one, may well run at the imported one, and compute otherwise."""
    op, registry = node.op, compilation.registry
    imported = registry.select(op.domain, op.name, _imported_opset(compilation, node))
    if imported is None or imported is op:
        return True
    return read_alike(node, op, imported, registry) and not fits_form(node, imported, registry.facts_of(op))


def _imported_opset(compilation: Compilation, node: Node) -> int:
    opsets = next(opsets for root, opsets in compilation.model.roots() if node.graph and root is node.graph.root)
    return opsets.get(node.op.domain, node.op.version)


def _alone(
    compilation: Compilation, node: Node, *, hide_shapes: bool
) -> tuple[onnx.ModelProto, list[dict[str, Array]]] | None:
    """The node as a model of its own, with inputs for it."""
    if not node.op.known or node.subgraphs() or node.has_attr_refs or not all(v.dtype for v in node.operands):
        return None
    proto, graph = lower_alone(node), onnx.GraphProto(name="alone")
    graph.node.append(proto)
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in proto.output if name)
    fed: dict[str, Value] = {}
    for name, value in zip(proto.input, node.inputs):
        if value is None:
            continue
        if not hide_shapes and (data := _setting(compilation, value)) is not None:
            lower_tensor(ArrayTensor(data), graph.initializer.add(name=name))
        else:
            shape = value.shape and tuple(dim if isinstance(dim, int) else None for dim in value.shape)
            lower_type(TensorType(value.dtype, None if hide_shapes else shape), graph.input.add(name=name).type)
            fed[name] = value
    inputs = [feeds for size in _SIZES if (feeds := _feeds(compilation, fed, size)) is not None]
    imports = [onnx.helper.make_opsetid(node.op.domain, _imported_opset(compilation, node))]
    model = onnx.helper.make_model(graph, opset_imports=imports, ir_version=max(compilation.model.ir_version, 4))
    return model, inputs


def _feeds(compilation: Compilation, values: Mapping[str, Value], size: int) -> dict[str, Array] | None:
    feeds = {}
    for name, value in values.items():
        assert value.dtype is not None
        shape = [_sized(dim, size) for dim in ((None,) * _USUAL_RANK if value.shape is None else value.shape)]
        if (data := _setting(compilation, value)) is not None:
            feeds[name] = data
        elif math.prod(shape) > _LARGEST_INPUT:
            return None
        elif (elements := compilation.infer().elements(value)) is not None:
            feeds[name] = np.array([_sized(dim, size) for dim in elements], value.dtype.numpy).reshape(shape)
        else:
            feeds[name] = ones(value.dtype, shape)
    return feeds


def _setting(compilation: Compilation, value: Value) -> Array | None:
    """The data of a small constant, which may steer the op."""
    dims = static_shape(value) if value.shape else ()
    is_small = dims is not None and math.prod(dims) <= _LARGEST_SETTING
    return compilation.infer().constants.of(value) if is_small else None


def _sized(dim: Dim, size: int) -> int:
    if not isinstance(dim, Expr):
        return size if dim is None else dim
    found = substitute(dim, dict.fromkeys(dim.symbols, size))
    return max(found, 1) if isinstance(found, int) else size
