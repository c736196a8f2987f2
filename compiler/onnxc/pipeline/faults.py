"""The faults that the verifier cannot see without knowing an op. `illegal` rules beside their repairs state them."""

from __future__ import annotations

from collections.abc import Iterator

from onnxc.analysis.verifier.problems import Mend, Problem
from onnxc.ir import Severity
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rule import Site

RULE_FILES = {"bad-operands": "repair/broken.pat", "runtime-form": "repair/tolerated.pat"}
"""By the code of the faults that they state."""


def with_op_faults(compilation: Compilation, known: list[Problem]) -> list[Problem]:
    """A node that has an error already gets no second one."""
    faulty = {problem.about for problem in known if problem.is_error}
    return [*known, *(problem for problem in _op_faults(compilation) if problem.about not in faulty)]


def _op_faults(compilation: Compilation) -> Iterator[Problem]:
    for code, file in RULE_FILES.items():
        rules = compilation.builtin_rule_set(file)
        for root, target in compilation.targets():
            for node in root.walk():
                for rule in rules.for_op(node.op) if node.op.known else ():
                    if message := rule.why_illegal(Site(node, target)):
                        is_fatal = (
                            code == "bad-operands" and node.graph is compilation.model.graph
                        )  # others may never run
                        severity = Severity.ERROR if is_fatal else Severity.WARNING
                        yield Problem(code, message, node, Mend.FORM, severity=severity)
