"""Keeps the faulty nodes that have no mend, but that onnxruntime takes."""

from __future__ import annotations

from onnxc.analysis.verifier.ops import OPAQUE
from onnxc.analysis.verifier.problems import Problem
from onnxc.ir import OpDef, TensorType
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.runtime_takes import tolerated, tolerated_nodes


def keep_as_opaque(compilation: Compilation, errors: list[Problem]) -> bool:
    """All or none. Each becomes an op that nothing knows, so that no analysis trusts it and no rule touches it."""
    if not (nodes := set(tolerated_nodes(compilation, errors))):
        return False
    compilation.report.diagnostics += [tolerated(error).finding() for error in errors]
    for root, opsets in compilation.model.roots():
        for node in filter(nodes.__contains__, root.walk()):
            op, traits = node.op, frozenset({OPAQUE, *node.op.traits & {"random"}})
            for value in node.results:
                if value.declared is None and value.dtype:
                    compilation.rewriter.record_type(value, TensorType(value.dtype))
            opaque = OpDef(op.domain, op.name, opsets.get(op.domain, op.version), traits=traits, known=False)
            compilation.rewriter.set_op(node, opaque)
    return True
