"""Lists what a toolchain would reject in a model, and tries whether compiling for it mends each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from onnxc.analysis.verifier.problems import Finding
from onnxc.analysis.verifier.structure import fatal_problems
from onnxc.ir import Diagnostic, Model, Node, OnnxcError, Severity, Value
from onnxc.pipeline.check import check_model
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.manager import run_pipeline
from onnxc.pipeline.options import Options
from onnxc.pipeline.planning import plan_pipeline
from onnxc.pipeline.toolchain import Toolchain, load_toolchain
from onnxc.target.description import Description

_MENDER = "fit-target"


def check_for_target(compilation: Compilation) -> list[Diagnostic]:
    """The model's own problems and, if the options name a target, the toolchain's. The model is used up."""
    model, name = compilation.model, compilation.options.target
    toolchain = load_toolchain(name, compilation.registry) if name else None
    if toolchain is None or fatal_problems(model):
        return check_model(compilation)
    target = compilation.target().constrained(*toolchain.constraints)
    rejected = [
        (node.results, Finding("target-rejects", str(reason), node.path))
        for node in model.walk()
        if not model.callee(node) and (reason := target.violation(node))
    ]
    slow = list(_left_to_fallback(compilation, toolchain))
    limits = list(_past_limits(model, toolchain.description))
    found = [*check_model(compilation), *toolchain.advice(compilation.registry)]
    refusals, stuck = _try_compiling(compilation)
    mended = f"`onnxc opt --target={name}` mends this"
    was_tried = any(refusal.code == "target-blocker" for refusal in refusals)
    unmended = "`onnxc opt` cannot mend this" if was_tried else "see to the errors that stop `onnxc opt` first"
    found += [replace(limit, remedy=mended, mended_by=_MENDER) for limit in limits]
    for results, finding in rejected:
        if stuck.isdisjoint(results):
            found.append(replace(finding, remedy=mended, mended_by=_MENDER))
        else:
            found.append(replace(finding, remedy=unmended))
    said = {(diagnostic.code, diagnostic.path) for diagnostic in found}
    found += [refusal for refusal in refusals if (refusal.code, refusal.path) not in said]
    return sorted([*found, *slow], key=lambda diagnostic: not diagnostic.is_error)


def _left_to_fallback(compilation: Compilation, toolchain: Toolchain) -> Iterator[Diagnostic]:
    if toolchain.device and (fallback := toolchain.description.fallback):
        model, target = compilation.model, compilation.target().constrained(toolchain.device)
        for node in model.walk():
            if not model.callee(node) and (reason := target.violation(node)):
                remedy = "`onnxc opt` looks for a faster form"
                yield Diagnostic("runs-on-cpu", f"{reason}, so {fallback.name} would", node.path, remedy, Severity.NOTE)


def _past_limits(model: Model, description: Description) -> Iterator[Finding]:
    for domain, opset in model.opsets.items():
        if description.opset_for(domain, opset) != opset:
            yield Finding("target-rejects", f"{description.name} does not take {domain or 'ai.onnx'} opset {opset}")
    if description.ir_version and model.ir_version > description.ir_version:
        yield Finding("target-rejects", f"{description.name} does not read IR version {model.ir_version}")


def _try_compiling(compilation: Compilation) -> tuple[list[Diagnostic], set[Value]]:
    """The errors, and the results of the nodes that stay illegal. Values outlive the nodes that gave them."""
    given = compilation.options
    kept = "target", "input_shapes", "pins", "input_ranges", "assume"
    options = Options(**{name: getattr(given, name) for name in kept}, no_run=True)
    trial = compilation.fork(compilation.model, options)
    try:
        run_pipeline(trial, plan_pipeline(None, options))
    except OnnxcError as error:
        constraints = trial.toolchain.constraints if trial.toolchain else ()
        target = trial.target().constrained(*constraints)
        stuck: list[Node] = [node for node in trial.model.walk() if not target.is_legal(node)]
        return error.diagnostics, {value for node in stuck for value in node.results}
    return [], set()
