"""fix-fp16: mend the types of a float16 model, and compute what would overflow in float32."""

from __future__ import annotations

from onnxc.ir import DType, Node
from onnxc.passes.compilation import Compilation
from onnxc.passes.precision import apply_marks
from onnxc.rewrite.precision import cast_before
from onnxc.rewrite.rule import Kind, Target


def run(compilation: Compilation) -> None:
    for root, opsets in compilation.model.roots():
        target = compilation.target(opsets)
        for node in root.walk():
            _narrow_constants(node, compilation, target)
            target.inference.node(node)
    apply_marks(compilation, compilation.apply(compilation.builtin_rules("fp16")).marks)


def _narrow_constants(node: Node, compilation: Compilation, target: Target) -> None:
    """Give float16 to float32 constants that must share a type with a float16 operand."""
    params = [node.op.input_param(slot) for slot in range(len(node.inputs))]
    half = {p.type_var for p, v in zip(params, node.inputs) if p and v and v.dtype is DType.f16 and not p.mixed}
    for slot, (param, value) in enumerate(zip(params, node.inputs)):
        if param and value and param.type_var in half and value.dtype is DType.f32:
            data = target.inference.constants.of(value)
            if data is not None and abs(data).max(initial=0) <= 65504:
                node.set_input(slot, cast_before(node, value, DType.f16, compilation.rewriter, target))
                compilation.rewriter.record("constant_type", Kind.REPAIR, node.path, f"'{value.name}' becomes f16")
                compilation.rewriter.erase_unused([value])
