"""Computes chosen nodes in a wider float type, with casts only where the chosen region begins and ends."""

from __future__ import annotations

from collections.abc import Iterable

from onnxc.ir import DType, Node, TensorType, Value
from onnxc.ir.types import tensor_kind
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Target


def compute_in(nodes: Iterable[Node], narrow: DType, wide: DType, rewriter: Rewriter, target: Target) -> None:
    """`nodes` must be in graph order. Values that others read keep their names and their narrow type."""
    widened: dict[tuple[Value, object], Value] = {}
    casts_back: list[Value] = []
    for node in nodes:
        graph = node.graph
        assert graph is not None
        for slot, value in enumerate(node.inputs):
            param = node.op.input_param(slot)
            if value is not None and value.dtype is narrow and param and tensor_kind(wide) in param.kinds:
                if (value, graph) not in widened:
                    widened[value, graph] = cast_before(node, value, wide, rewriter, target)
                node.set_input(slot, widened[value, graph])
                casts_back.append(value)
        for slot, value in enumerate(node.outputs):
            if value is not None and value.dtype is narrow:
                exact = Value(rewriter.model.value_names.fresh(f"{value.name}_{wide}"), TensorType(wide, value.shape))
                node.set_output(slot, exact)
                builder = Builder(target)
                builder.op("Cast", exact, to=narrow)
                builder.nodes[0].set_output(0, value)
                rewriter.insert_before(node.next, builder.nodes, value.name)
                widened[value, graph] = exact
    rewriter.erase_unused(casts_back)


def cast_before(user: Node, value: Value, dtype: DType, rewriter: Rewriter, target: Target) -> Value:
    """`value` as `dtype`, available to `user`. A stored constant is converted, not cast at run time."""
    assert user.graph is not None
    if (tensor := target.inference.constants.stored(value)) is not None:
        converted = literals.constant(tensor.numpy(), dtype)
        converted.name = rewriter.model.value_names.fresh(f"{value.name}_{dtype}")
        return user.graph.add_initializer(converted)
    builder = Builder(target)
    result = builder.op("Cast", value, to=dtype)
    rewriter.insert_before(user, builder.nodes, value.name)
    return result
