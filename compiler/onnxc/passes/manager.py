"""Runs passes in order, and lets no model through that the verifier rejects."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from onnxc.analysis.structure import fatal_problems
from onnxc.analysis.verifier import verify
from onnxc.ir import Diagnostic, Graph, Model, OnnxcError
from onnxc.ir.diagnostics import UsageError
from onnxc.passes.catalog import check_names, load_pass
from onnxc.passes.compilation import Compilation
from onnxc.passes.ir_version import settle_initializers
from onnxc.passes.report import PassReport, Report, count_ops
from onnxc.rewrite.rule import Kind


def run_pipeline(
    compilation: Compilation, passes: Sequence[str], after_pass: Callable[[str], None] = lambda name: None
) -> Report:
    model, report = compilation.model, compilation.report
    check_names(passes)
    if compilation.options.opset is not None and "adapt-opset" not in passes:
        message = "an opset is given, but no pass would adapt the model to it"
        raise UsageError(Diagnostic("unused-option", message, remedy="add adapt-opset to the passes"))
    if fatal := fatal_problems(model):
        raise OnnxcError(*fatal)
    report.ops_before = count_ops(model)
    if passes:
        _unshadow(model, model.graph, frozenset())
    for name in passes:
        _run_pass(compilation, name)
        after_pass(name)
    if passes:
        settle_initializers(model)
    problems = [*compilation.infer().problems, *verify(model, compilation.registry)]
    if errors := [problem for problem in problems if problem.is_error]:
        raise OnnxcError(*errors)
    report.diagnostics += problems
    report.ops_after = count_ops(model)
    return report


def _run_pass(compilation: Compilation, name: str) -> None:
    start = time.perf_counter()
    changes = compilation.rewriter.changes = []
    load_pass(name)(compilation)
    if changes:
        compilation.invalidate()
    compilation.report.passes.append(PassReport(name, time.perf_counter() - start, changes))
    for change in changes:
        if change.kind is Kind.REPAIR:
            compilation.note("repaired", f"{change.rule}: {change.detail}", change.path)


def _unshadow(model: Model, graph: Graph, outer: frozenset[str]) -> None:
    """A subgraph's input may hide an outer name. Rename it, so that rewrites can use either value there."""
    for value in (*graph.inputs, *graph.initializers):
        if value.name in outer:
            value.name = model.value_names.fresh(value.name)
    if subgraphs := [subgraph for node in graph for subgraph in node.subgraphs()]:
        visible = outer | {value.name for value in graph.values()}
        for subgraph in subgraphs:
            _unshadow(model, subgraph, visible)
