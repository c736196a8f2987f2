"""Lists a model's problems. A remedy names a pass only after that pass has been tried on the model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.verifier.ops import OPAQUE, is_selected
from onnxc.analysis.verifier.problems import Finding, Mend, Problem
from onnxc.analysis.verifier.structure import fatal_problems, structure_problems
from onnxc.analysis.verifier.verifier import Verifier, find_problems
from onnxc.ir import Diagnostic, Node, OnnxcError, Severity
from onnxc.pipeline.catalog import STAGES, pass_class
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.depth_limits import check_call_depth
from onnxc.pipeline.faults import with_op_faults
from onnxc.pipeline.options import Options
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.runtime_takes import tolerated, tolerated_nodes
from onnxc.pipeline.toolchain import installed_toolchain
from onnxc.runtime.kernel_lookup import missing_kernels

_ONLY_CHECK_REJECTS = ("unknown-op", "missing-function")
"""These may be a runtime's plugins, so compiling lets them pass."""


def check_model(compilation: Compilation) -> list[Diagnostic]:
    """Every problem at once, errors first. The model is used up."""
    model, provider = compilation.model, compilation.options.provider
    if fatal := fatal_problems(model):
        return [*fatal, *_untried(compilation, can_infer=all(found.code == "undefined-value" for found in fatal))]
    check_call_depth(model)
    problems = [
        problem._replace(severity=Severity.ERROR) if problem.code in _ONLY_CHECK_REJECTS else problem
        for problem in with_op_faults(compilation, find_problems(compilation.infer()))
    ]
    kernels = [*missing_kernels(model, compilation.registry, provider), *_rejected(compilation)] if provider else []
    findings = [*_with_tried_remedies(compilation, problems), *kernels, *compilation.registry.notes]
    return sorted(findings, key=lambda found: not found.is_error)


def _rejected(compilation: Compilation) -> Iterator[Diagnostic]:
    """The nodes that onnxruntime's kernels reject."""
    toolchain = installed_toolchain(compilation.options.provider, compilation.registry)
    _, conditions = toolchain.device.device if toolchain.device else toolchain.constraints
    target = compilation.target()
    for node in compilation.model.walk():
        if reason := conditions.why_illegal(node, target):
            yield Diagnostic(
                "no-kernel", str(reason), node.path, f"compile with --provider={compilation.options.provider}"
            )


def verify_result(compilation: Compilation) -> list[Diagnostic]:
    """The problems of a compiled model. If one is an error, the model is used up."""
    problems = [problem for problem in find_problems(compilation.infer()) if problem.severity is not Severity.NOTE]
    if errors := [problem for problem in problems if problem.is_error]:
        if not (all(map(_came_with_the_model, errors)) and tolerated_nodes(compilation, errors)):
            return [*_with_tried_remedies(compilation, problems)]
        problems = [tolerated(problem) if problem.is_error else problem for problem in problems]
    findings = dict.fromkeys(map(_untried_finding, problems))
    return [*findings, *_undefined_ops(problems), *_illegal_nodes(compilation)]


def _came_with_the_model(problem: Problem) -> bool:
    """A fault in a node that a pass has built is the pass's, whatever a runtime makes of it."""
    node = problem.about
    return isinstance(node, Node) and node.origin is not None and node.origin.op_type == node.op.name


def _undefined_ops(problems: list[Problem]) -> Iterator[Diagnostic]:
    nodes = (problem.about for problem in problems if problem.code in ("custom-op", *_ONLY_CHECK_REJECTS))
    if keys := sorted({node.op.key for node in nodes if isinstance(node, Node)}):
        message = f"nothing defines {', '.join(keys)}, so the model will not load without a plugin that does"
        remedy = "give the runtime that library, or replace the op with a rule of your own and --patterns"
        yield Diagnostic("needs-plugin", message, "", remedy, Severity.NOTE)


def _illegal_nodes(compilation: Compilation) -> Iterator[Diagnostic]:
    """What a pass has brought back after an earlier one removed it."""
    remedy = "run the pass that removes it last, or leave out the one that brings it back"
    for root, target in compilation.targets():
        for node in root.walk() if target.constraints else ():
            if reason := target.violation(node):
                yield Diagnostic("illegal-node", f"the result holds {node.op}, but {reason}", node.path, remedy)


def note_readings(compilation: Compilation) -> None:
    """Report the nodes that lifting read at another version than the imported one."""
    registry = compilation.registry
    for root, opsets in compilation.model.roots():
        examples = {node.op: node for node in root.walk() if node.op.known and node.op.domain in opsets}
        misread = {op for op, node in examples.items() if not is_selected(node, opsets, registry)}
        for node in root.walk() if misread else ():
            if node.op in misread:
                message = f"the node does not fit opset {opsets[node.op.domain]}, and is read as {node.op}"
                compilation.note("read-as", message, node.path)


def _untried(compilation: Compilation, *, can_infer: bool) -> list[Finding]:
    """What can still be seen in a model on which no pass would run."""
    problems = list(structure_problems(compilation.model))
    with suppress(OnnxcError):  # one of the faults that are listed already
        inference = compilation.infer() if can_infer else Inference(compilation.model, compilation.registry)
        problems += Verifier(inference).problems()
    return list(dict.fromkeys(map(_untried_finding, problems)))


def _mender(mend: Mend) -> type[Pass]:
    return next(kind for kind in map(pass_class, STAGES["repair"]) if kind.mends is mend)


def _untried_finding(problem: Problem) -> Finding:
    return problem.finding(_mender(problem.mend).name if problem.mend else "")


def _may_mend(mend: Mend, problem: Problem) -> bool:
    if mend is Mend.FORM:  # which also does much that the others do, and learns whether onnxruntime takes a node
        return bool(problem.mend) or (problem.is_error and isinstance(problem.about, Node))
    return mend is problem.mend


def _is_opaque(problem: Problem) -> bool:
    return isinstance(problem.about, Node) and OPAQUE in problem.about.op.traits


def _with_tried_remedies(compilation: Compilation, problems: list[Problem]) -> list[Finding]:
    """Also gives the errors that show only once the others are mended, and that no pass mends."""
    findings = [problem.finding() for problem in problems]  # before the paths change
    identities = [problem.identity for problem in problems]
    trial, left = compilation.fork(compilation.model, Options()), problems
    for mend in Mend:
        if not any(_may_mend(mend, problem) for problem in left):
            continue
        with suppress(OnnxcError):  # it mends what it can before it refuses the rest
            _mender(mend)().run(trial)
        trial.refresh()
        left = with_op_faults(trial, find_problems(trial.infer()))
        remaining = {problem.identity for problem in left}
        # A fault that inlining has moved, or that has become one of the op's version, is not mended.
        moved = {code for code, _ in remaining.difference(identities)}
        for index, (code, about) in enumerate(identities):
            is_left = code in moved or not remaining.isdisjoint({(code, about), ("wrong-op-version", about)})
            if problems[index].is_error and code != "cannot-adapt" and _is_opaque(problems[index]):
                findings[index] = replace(tolerated(problems[index]).finding(), path=findings[index].path)
            elif not is_left and not findings[index].mended_by:
                findings[index] = replace(problems[index].finding(_mender(mend).name), path=findings[index].path)
    listed = set(identities)
    hidden = [p.finding() for p in left if p.is_error and p.identity not in listed]
    return list(dict.fromkeys([*findings, *hidden]))
