"""Runs passes in order, and lets no model through that the verifier rejects."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from onnxc import assumptions
from onnxc.analysis.shapes.namesakes import separate
from onnxc.analysis.verifier.structure import fatal_problems
from onnxc.diagnostics import raise_errors
from onnxc.ir import Graph
from onnxc.pipeline.agenda import Agenda
from onnxc.pipeline.check import note_readings, verify_result
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation, Goal
from onnxc.pipeline.decompositions import ExpandCustomOps
from onnxc.pipeline.depth_limits import check_call_depth, check_nesting, nesting
from onnxc.pipeline.dim_names import restate_dim_names
from onnxc.pipeline.ir_version import settle_ir_version
from onnxc.pipeline.pass_base import ConductingPass, EditingPass, Effect, Pass
from onnxc.pipeline.report import PassReport, Report, count_ops
from onnxc.pipeline.working_around import WorkAround
from onnxc.rewrite.edits import Types
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, unknown_rule
from onnxc.schema.text_files import unreadable

if TYPE_CHECKING:
    from onnxc.pipeline.verification import Verification


class Observer:
    """Follows a compilation. This one does nothing."""

    def progress(self, text: str) -> None:
        """What is being done now."""

    def before_passes(self, compilation: Compilation) -> None:
        """The model has been read."""

    def after_pass(self, name: str, compilation: Compilation) -> None:
        """A pass has finished."""


def run_pipeline(compilation: Compilation, pipeline: Sequence[Pass], observer: Observer | None = None) -> Report:
    others, observer = [step for step in pipeline if not isinstance(step, ConductingPass)], observer or Observer()
    if conductor := next((step for step in pipeline if isinstance(step, ConductingPass)), None):
        conductor.conduct(compilation, others, observer)
    else:
        run_passes(compilation, others, observer)
    return compilation.report


def rehearse(compilation: Compilation, pipeline: Sequence[Pass]) -> None:
    """Run the passes, but judge the result neither on a toolchain nor against the original."""
    compilation.options = replace(compilation.options, verify=False)
    run_passes(compilation, [step for step in pipeline if not isinstance(step, ConductingPass)], Observer())


def run_passes(compilation: Compilation, pipeline: Sequence[Pass], observer: Observer) -> None:
    model, report = compilation.model, compilation.report
    observer.before_passes(compilation)
    report.ops_before, report.opsets_before = count_ops(model), dict(model.opsets)
    _check_input_files(compilation, pipeline)
    raise_errors(fatal_problems(model))
    check_call_depth(model)
    note_readings(compilation)
    reviews = [found for rule in compilation.user_rules for found in rule.review(model, compilation.registry)]
    raise_errors(reviews)
    report.diagnostics += dict.fromkeys(reviews)
    has_rules = any(rule.kind in GREEDY_KINDS for rule in compilation.user_rules)
    if has_rules and not any(step.runs_user_rules for step in pipeline):
        remedy = "add apply-patterns to the passes"
        compilation.warn("unused-rules", "no pass runs your rewrite and repair rules", remedy=remedy)
    steps = [ExpandCustomOps(), *pipeline] if compilation.libraries else pipeline
    compilation.ahead = [step.goal(compilation) for step in steps]
    for step in steps:
        step.check(compilation)
    _check_disabled_rules(compilation)
    _note_unpinned(compilation)
    verification = _verification(compilation)
    if steps:
        model.is_untouched, depth = False, nesting(model.graph)
        for root, _ in model.roots():
            _unshadow(compilation.rewriter, root, frozenset())
        for step in Agenda(compilation, steps):
            is_edit = verification and isinstance(step, EditingPass) and step.will_edit(compilation)
            if verification and is_edit:
                verification.before_edit()
            elif verification and step.effect & Effect.QUANTIZES:
                verification.before_quantizing()
            _run_pass(compilation, step, observer)
            if verification and is_edit:
                verification.after_edit(step.name)
            elif verification:
                verification.after_pass(step, report.passes[-1])
        check_nesting(model, depth)
        if is_changed := any(done.changes for done in report.passes):
            restate_dim_names(compilation)
        if is_changed or compilation.toolchain or model.opsets != report.opsets_before:
            compilation.rewriter.sort_attributes()
    if steps or compilation.options.ir_version is not None:
        settle_ir_version(compilation)
    if (toolchain := compilation.toolchain) and toolchain.description.workarounds:
        compilation.ahead.append(Goal())
        _run_pass(compilation, last := WorkAround(toolchain.description.workarounds), observer)
        if verification:
            verification.after_pass(last, report.passes[-1])
    if used := compilation.rewriter.assumptions:
        report.assumptions = dict(sorted(used.items()))
        report.diagnostics.append(assumptions.summary(used))
    if forgone := [names for node, names in compilation.rewriter.forgone.items() if node.graph is not None]:
        report.diagnostics.append(assumptions.offer(forgone))
    observer.progress("verifying")
    report.diagnostics += [*compilation.registry.notes, *verify_result(compilation)]
    raise_errors(report.diagnostics, warnings_too=compilation.options.werror)
    if verification:
        observer.progress("running the result against the original")
        verification.check()
        raise_errors(report.diagnostics, warnings_too=compilation.options.werror)
    report.diagnostics = list(dict.fromkeys(report.diagnostics))
    report.ops_after, report.opsets_after = count_ops(model), dict(model.opsets)


def _check_disabled_rules(compilation: Compilation) -> None:
    if disabled := compilation.disabled_rules:
        known = compilation.rule_names()
        for name in disabled:
            if name not in known:
                raise unknown_rule(name, known)


def _note_unpinned(compilation: Compilation) -> None:
    if compilation.options.dims:
        remedy = "to fix them in the model, use --pin"
        compilation.note("dims-not-pinned", "--dim only sizes the inputs of test runs", remedy=remedy)


def _check_input_files(compilation: Compilation, pipeline: Sequence[Pass]) -> None:
    """A mistyped path is an error even if no pass comes to read it."""
    for source in (source for holder in (compilation.options, *pipeline) for source in getattr(holder, "inputs", ())):
        if isinstance(source, str | os.PathLike):
            try:
                Path(source).stat()
            except OSError as error:
                raise unreadable(os.fspath(source), error) from None


def _verification(compilation: Compilation) -> Verification | None:
    if not compilation.options.verify:
        return None
    from onnxc.pipeline.verification import Verification  # few runs need the runtime layer

    return Verification(compilation)


def _run_pass(compilation: Compilation, step: Pass, observer: Observer) -> None:
    name = step.name
    observer.progress(name)
    compilation.progress = lambda text: observer.progress(f"{name}: {text}")
    compilation.reached.append(compilation.ahead.pop(0))
    start = time.perf_counter()
    changes = compilation.rewriter.changes = []
    step.run(compilation)
    if isinstance(step, EditingPass) and changes:  # the ops that tied two dims may be gone
        separate(compilation.model.graph.inputs)
        compilation.rewriter.degrade_types(Types.STALE)
    compilation.refresh()
    if isinstance(step, EditingPass) or any(change.kind is Kind.REPAIR for change in changes):
        compilation.nonempty_axes = frozenset()  # it may now run on inputs that it failed on
    compilation.report.passes.append(PassReport(name, time.perf_counter() - start, changes))
    for change in changes:
        if change.kind is Kind.REPAIR:
            compilation.note("repaired", f"{change.rule}: {change.detail}", change.path)
    observer.after_pass(name, compilation)


def _unshadow(rewriter: Rewriter, graph: Graph, outer: frozenset[str]) -> None:
    """A subgraph's input may hide an outer name. Rename it, so that rewrites can use either value there."""
    for value in (*graph.inputs, *graph.initializers):
        if value.name in outer:
            rewriter.rename(value, rewriter.model.value_names.fresh(value.name))
    if graph.holders:
        visible = outer | {value.name for value in graph.values()}
        for subgraph in [subgraph for node in graph for subgraph in node.subgraphs()]:
            _unshadow(rewriter, subgraph, visible)
