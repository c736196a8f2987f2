"""Rules and passes written in Python. docs/api.md and docs/builders.md show them in use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from onnxc.analysis.bounds import Bounds
from onnxc.analysis.verifier.windows import Channels
from onnxc.diagnostics import UsageError
from onnxc.ir import (
    Array,
    ArrayTensor,
    Diagnostic,
    Dim,
    DType,
    Graph,
    Node,
    OptionalType,
    SequenceType,
    SparseTensor,
    Tensor,
    TensorType,
    Value,
)
from onnxc.pipeline.editor import Editor
from onnxc.rewrite import shapes
from onnxc.rewrite.builder import Builder, Rest
from onnxc.rewrite.helpers import builds
from onnxc.rewrite.python_rule import PythonRule, RuleFunction
from onnxc.rewrite.rule import Declined, Kind, OpRef, Rule
from onnxc.rewrite.tensors import Emitter, Term, emits

__all__ = [  # noqa: RUF022 (grouped by purpose)
    # Rules and passes
    "rule", "Rule", "Declined", "Editor", "Rest",
    # Builders
    "builds", "Builder", "emits", "Emitter", "Term",
    # The IR
    "Graph", "Node", "Value", "DType", "Dim", "TensorType", "SequenceType", "OptionalType",
    "Array", "Tensor", "ArrayTensor", "SparseTensor",
    # Reasoning about shapes and values
    "shapes", "Channels", "Bounds",
]  # fmt: skip


def rule(
    *ops: str, kind: Literal["rewrite", "repair", "adapt"] = "rewrite", toward: int | None = None
) -> Callable[[RuleFunction], Rule]:
    """Make a rule of a function that gets a node and a builder, and returns the node's new results, or None.

    `ops` are spelt as in a .pat file: "Relu", "Softmax@11", "com.example.Swish". For an adapt rule that
    emits its own op at another version, `toward` is that version.
    """
    roots = [OpRef.parse(op) for op in ops if isinstance(op, str)]
    if not ops or len(roots) != len(ops) or kind not in tuple(Kind):
        message = "a rule needs the ops that it starts at, and a kind of rewrite, repair or adapt"
        raise UsageError(Diagnostic("bad-rule", message, remedy='write @rule("Relu", kind="rewrite")'))
    return lambda function: PythonRule(function, roots, Kind(kind), toward)
