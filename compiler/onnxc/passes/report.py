"""What a compilation did."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from onnxc.ir import Diagnostic, Model
from onnxc.rewrite.rewriter import Change


@dataclass
class PassReport:
    name: str
    seconds: float
    changes: list[Change]


@dataclass
class Report:
    passes: list[PassReport] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """Warnings, and a note for each change of results that was made on purpose."""
    ops_before: dict[str, int] = field(default_factory=dict)
    ops_after: dict[str, int] = field(default_factory=dict)
    kept_wide: dict[str, str] = field(default_factory=dict)
    """For the path of each node that was left in float32, the reason."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each value that was measured, its smallest magnitude other than zero, and its largest."""


def count_ops(model: Model) -> dict[str, int]:
    return dict(sorted(Counter(node.op.key for node in model.walk()).items()))
