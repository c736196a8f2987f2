"""Strict mode, in which a bug in a shape rule or an evaluator raises. Tests and the fuzzer set ONNXC_STRICT=1.

Rules and evaluators are written for well-formed nodes, and a malformed one can make them raise anything. For users
that only leaves a result unknown, and the verifier explains the node.
"""

from __future__ import annotations

import os

from onnxc.analysis.shapes.onnx_rules import infer_with_onnx
from onnxc.ir import Node
from onnxc.schema import Registry
from onnxc.schema.signature import misfits

FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What either a malformed node or a bug may cause."""


def raise_if_bug(fault: Exception, node: Node, registry: Registry) -> None:
    if os.environ.get("ONNXC_STRICT") and _is_well_formed(node, registry):
        operands = ", ".join(str(value and value.type) for value in node.inputs)
        fault.add_note(f"while analysing {node.path} on ({operands})")
        raise fault


def _is_well_formed(node: Node, registry: Registry) -> bool:
    """Whether it fits its signature, and onnx has no objection to its ranks and attributes."""
    if any(misfits(node, node.op, registry.facts_of(node.op))):
        return False
    can_ask = node.op.schema and not (node.subgraphs() or node.has_attr_refs) and all(v.dtype for v in node.operands)
    return not can_ask or infer_with_onnx(node, [value.data if value else None for value in node.inputs]) is not None
