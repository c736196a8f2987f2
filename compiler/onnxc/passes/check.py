"""Lists a model's problems. A remedy names a pass only after that pass has been tried on the model."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from onnxc.analysis.checks.ops import is_selected
from onnxc.analysis.problems import Finding, Problem
from onnxc.analysis.structure import fatal_problems, structure_problems
from onnxc.analysis.verifier import Verifier
from onnxc.ir import Diagnostic, OnnxcError, Severity
from onnxc.passes.catalog import load_pass
from onnxc.passes.compilation import Compilation
from onnxc.passes.options import Options
from onnxc.passes.repairs.wiring import sort_nodes

_MENDERS = ("fix-conv-group", "fix-fp16", "repair")
"""The narrowest first. The last also mends much that the others do."""


def check_model(compilation: Compilation) -> list[Diagnostic]:
    """Every problem at once, errors first. The model is used up."""
    if fatal := fatal_problems(compilation.model):
        return [*fatal, *(problem.finding() for problem in structure_problems(compilation.model))]
    # Compiling lets this pass, since it did no harm before; but the model is not valid.
    problems = [
        problem._replace(severity=Severity.ERROR) if problem.code == "ir-version-too-low" else problem
        for problem in _problems(compilation)
    ]
    found = [*compilation.infer().problems, *_with_tried_remedies(compilation, problems)]
    return sorted(found, key=lambda diagnostic: not diagnostic.is_error)


def verify_result(compilation: Compilation) -> list[Diagnostic]:
    """The problems of a compiled model. If one is an error, the model is used up."""
    problems = _problems(compilation)
    found = list(compilation.infer().problems)
    if any(problem.is_error for problem in problems):
        return [*found, *_with_tried_remedies(compilation, problems)]
    return [*found, *dict.fromkeys(problem.finding() for problem in problems)]


def note_readings(compilation: Compilation) -> None:
    """Report the nodes that lifting read at another version than the imported one."""
    registry = compilation.registry
    for root, opsets in compilation.model.roots():
        for node in root.walk():
            if node.op.known and node.op.domain in opsets and not is_selected(node, opsets, registry):
                message = f"the node does not fit opset {opsets[node.op.domain]}, and is read as {node.op}"
                compilation.note("read-as", message, node.path)


def _problems(compilation: Compilation) -> list[Problem]:
    structural = list(structure_problems(compilation.model))
    if structural:  # inference needs the nodes in order
        sort_nodes(compilation.rewriter)
        compilation.invalidate()
    compilation.infer()
    return [*structural, *Verifier(compilation.model, compilation.registry).problems()]


def _with_tried_remedies(compilation: Compilation, problems: list[Problem]) -> list[Finding]:
    findings = [problem._replace(mended_by="").finding() for problem in problems]  # before the paths change
    waiting = {index: problem.identity for index, problem in enumerate(problems)}
    compilation = Compilation(compilation.model, compilation.registry, Options(), compilation.user_rules)
    for name in _MENDERS:
        named = [index for index in waiting if name in (problems[index].mended_by, "repair")]
        if not any(problems[index].mended_by for index in named):
            continue
        with suppress(OnnxcError):  # it mends what it can before it refuses the rest
            load_pass(name)[1](compilation)
        compilation.invalidate()
        left = {problem.identity for problem in _problems(compilation)}
        for index in list(waiting):
            mender = "repair" if problems[index].code == "unsorted-nodes" else name
            if waiting[index] not in left:
                findings[index] = replace(findings[index], remedy=f"run the {mender} pass", mended_by=mender)
                del waiting[index]
    return list(dict.fromkeys(findings))
