"""Runs passes in order, and lets no model through that the verifier rejects."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from onnxc.analysis.verifier.structure import fatal_problems
from onnxc.diagnostics import UsageError, raise_errors
from onnxc.ir import Graph, Model, OnnxcError
from onnxc.pipeline.bounds import check_call_depth, check_nesting, nesting
from onnxc.pipeline.catalog import Pass, PassRef, check_names, load_pass
from onnxc.pipeline.check import note_readings, verify_result
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.decompositions import expand_custom_ops
from onnxc.pipeline.ir_version import settle_ir_version
from onnxc.pipeline.report import PassReport, Report, count_ops
from onnxc.rewrite.rule import Kind

if TYPE_CHECKING:
    from onnxc.pipeline.verification import Verification


class Observer:
    """Follows a compilation. This one does nothing."""

    def progress(self, text: str) -> None:
        """What is being done now."""

    def after_pass(self, name: str, compilation: Compilation) -> None:
        """A pass has finished."""


def run_pipeline(compilation: Compilation, passes: Sequence[PassRef], observer: Observer | None = None) -> Report:
    model, report, observer = compilation.model, compilation.report, observer or Observer()
    check_names(passes)
    if unused := compilation.options.unused_by(passes):
        raise UsageError(*unused)
    if fatal := fatal_problems(model):
        raise OnnxcError(*fatal)
    check_call_depth(model)
    note_readings(compilation)
    if "apply-patterns" not in passes and any(rule.kind is not Kind.ADAPT for rule in compilation.user_rules):
        remedy = "add apply-patterns to the passes"
        compilation.warn("unused-rules", "no pass runs your rewrite and repair rules", remedy=remedy)
    report.ops_before, report.opsets_before = count_ops(model), dict(model.opsets)
    verification = _verification(compilation)
    steps = [load_pass(entry) for entry in passes]
    if compilation.libraries:
        expand = partial(expand_custom_ops, libraries=compilation.libraries, adapt="adapt-opset" not in passes)
        steps.insert(0, ("expand-custom-ops", expand))
    if steps:
        model.is_untouched, depth = False, nesting(model.graph)
        for root, _ in model.roots():
            _unshadow(model, root, frozenset())
        for name, run in steps:
            _run_pass(compilation, name, run, observer)
            if verification:
                verification.after_pass(report.passes[-1])
        check_nesting(model, depth)
    if steps or compilation.options.ir_version is not None:
        settle_ir_version(compilation)
    observer.progress("verifying")
    report.diagnostics += verify_result(compilation)
    raise_errors(report.diagnostics, warnings_too=compilation.options.werror)
    if verification:
        observer.progress("running the result against the original")
        verification.check()
        raise_errors(report.diagnostics, warnings_too=compilation.options.werror)
    report.ops_after, report.opsets_after = count_ops(model), dict(model.opsets)
    return report


def _verification(compilation: Compilation) -> Verification | None:
    if not compilation.options.verify:
        return None
    from onnxc.pipeline.verification import Verification  # few runs need the runtime layer

    return Verification(compilation)


def _run_pass(compilation: Compilation, name: str, run: Pass, observer: Observer) -> None:
    observer.progress(name)
    compilation.progress = lambda text: observer.progress(f"{name}: {text}")
    start = time.perf_counter()
    changes = compilation.rewriter.changes = []
    compilation.types_survive = False
    run(compilation)
    if changes and not compilation.types_survive:
        compilation.invalidate()
    compilation.report.passes.append(PassReport(name, time.perf_counter() - start, changes))
    for change in changes:
        if change.kind is Kind.REPAIR:
            compilation.note("repaired", f"{change.rule}: {change.detail}", change.path)
    observer.after_pass(name, compilation)


def _unshadow(model: Model, graph: Graph, outer: frozenset[str]) -> None:
    """A subgraph's input may hide an outer name. Rename it, so that rewrites can use either value there."""
    for value in (*graph.inputs, *graph.initializers):
        if value.name in outer:
            value.name = model.value_names.fresh(value.name)
    if subgraphs := [subgraph for node in graph for subgraph in node.subgraphs()]:
        visible = outer | {value.name for value in graph.values()}
        for subgraph in subgraphs:
            _unshadow(model, subgraph, visible)
