"""Lists what a toolchain would reject in a model, and tries whether compiling for it mends each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from onnxc.analysis.verifier.problems import Finding
from onnxc.analysis.verifier.structure import fatal_problems
from onnxc.ir import Diagnostic, Model, Node, OnnxcError, Severity, Value
from onnxc.pipeline.check import check_model
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.manager import rehearse
from onnxc.pipeline.options import Options
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.planning import plan_pipeline, target_of
from onnxc.pipeline.toolchain import Toolchain, load_toolchain
from onnxc.target.description import Description

_MENDER = "fit-target"


class Trial(NamedTuple):
    """The passes to try, and the flag of `onnxc opt` that runs them."""

    pipeline: Sequence[Pass]
    flag: str


def check_for_target(compilation: Compilation, trial: Trial | None = None) -> list[Diagnostic]:
    """The model's own problems, a target's, and what else stops the trial. The model is used up.

    Without a trial, a target in the options makes one.
    """
    model, trial = compilation.model, trial or _for_target(compilation)
    name = target_of(trial.pipeline) if trial else None
    toolchain = load_toolchain(name, compilation.registry) if name else None
    if trial is None or fatal_problems(model):
        return check_model(compilation)
    if toolchain is None:
        return _merged(check_model(compilation), _try_compiling(compilation, trial.pipeline)[0])
    target = compilation.target().constrained(*toolchain.constraints)
    rejected = [
        (node.results, Finding("target-rejects", str(reason), node.path))
        for node in model.walk()
        if not model.callee(node) and (reason := target.violation(node))
    ]
    slow = list(_left_to_fallback(compilation, toolchain))
    limits = list(_past_limits(model, toolchain.description))
    found = [*check_model(compilation), *toolchain.advice(compilation.registry)]
    refusals, stuck = _try_compiling(compilation, trial.pipeline)
    mended = f"`onnxc opt {trial.flag}` mends this"
    was_tried = any(refusal.code == "target-blocker" for refusal in refusals)
    unmended = "`onnxc opt` cannot mend this" if was_tried else "see to the errors that stop `onnxc opt` first"
    found += [replace(limit, remedy=mended, mended_by=_MENDER) for limit in limits]
    for results, finding in rejected:
        if stuck.isdisjoint(results):
            found.append(replace(finding, remedy=mended, mended_by=_MENDER))
        else:
            found.append(replace(finding, remedy=unmended))
    return _merged([*found, *slow], refusals)


def _for_target(compilation: Compilation) -> Trial | None:
    if (given := compilation.options).target is None:
        return None
    options = Options(**{name: getattr(given, name) for name in ("target", "input_shapes", "pins", "input_ranges")})
    has_rules = any(rule.kind in GREEDY_KINDS for rule in compilation.user_rules)
    return Trial(plan_pipeline(None, options, has_user_rules=has_rules), f"--target={given.target}")


def _merged(found: list[Diagnostic], refusals: list[Diagnostic]) -> list[Diagnostic]:
    said = {(diagnostic.code, diagnostic.path) for diagnostic in found}
    others = [refusal for refusal in refusals if (refusal.code, refusal.path) not in said]
    return sorted([*found, *others], key=lambda diagnostic: not diagnostic.is_error)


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


def _try_compiling(compilation: Compilation, pipeline: Sequence[Pass]) -> tuple[list[Diagnostic], set[Value]]:
    """The errors, and the results of the nodes that stay illegal. Values outlive the nodes that gave them."""
    trial = compilation.fork(compilation.model, compilation.options)
    try:
        rehearse(trial, pipeline)
    except OnnxcError as error:
        constraints = trial.toolchain.constraints if trial.toolchain else ()
        target = trial.target().constrained(*constraints)
        stuck: list[Node] = [node for node in trial.model.walk() if not target.is_legal(node)]
        return error.diagnostics, {value for node in stuck for value in node.results}
    return [], set()
