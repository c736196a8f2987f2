"""repair: mend every fault that has one right reading."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.verifier.ir_features import content_need, opset_need
from onnxc.analysis.verifier.ops import version_by_shapes
from onnxc.analysis.verifier.problems import Mend, Problem
from onnxc.analysis.verifier.structure import structure_problems
from onnxc.analysis.verifier.verifier import Verifier
from onnxc.ir import Graph, OnnxcError
from onnxc.passes.legalize.leftover_ops import replace_leftovers
from onnxc.passes.legalize.opsets import adapt_model, own_opsets
from onnxc.passes.repair import (
    attributes,
    calls,
    casts,
    fix_conv_group,
    imports,
    near_misses,
    opaque,
    operands,
    regions,
    squeezes,
    windows,
    wiring,
)
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.faults import RULE_FILES, with_op_faults
from onnxc.pipeline.ir_version import raise_ir_version, settle_initializers
from onnxc.pipeline.pass_base import Effect, Pass
from onnxc.rewrite import recorded_types
from onnxc.rewrite.rule import Kind, RuleSet
from onnxc.target import Target

_OF_VERSIONS = frozenset({"wrong-op-version", "deprecated-op", "function-opset"})
_OF_RECORDS = frozenset({"stale-type", "untyped-value", "untyped-interface", "unranked-interface", "disputed-shape"})
_OF_NODES = ("attribute-", "type-", "extra-", "bad-window", "region-", "conv-group", "operand-rank", "bad-operands")
_OF_FORMS = ("bad-call", "ambiguous-op", "wrong-op-version", "shape-mismatch", "loose-rank", "runtime-form")


@dataclass(frozen=True)
class Repair(Pass):
    name = "repair"
    effect = Effect.REPAIRS
    mends = Mend.FORM

    allow_lossy: bool = False

    def run(self, compilation: Compilation) -> None:
        """Later passes take the model for valid, so an error that is left ends the run, unless the model runs."""
        left = [
            problem
            for problem in mend(compilation, allow_lossy=self.allow_lossy)
            if problem.is_error and problem.code != "ir-version-too-new"
        ]
        if compilation.opsets_ahead:
            left = [problem for problem in left if problem.code not in _OF_VERSIONS]
        hopeless = [problem for problem in left if problem.mend is not Mend.PRECISION]
        if hopeless and not opaque.keep_as_opaque(compilation, hopeless):
            raise OnnxcError(*dict.fromkeys(problem.finding() for problem in hopeless))


def mend(compilation: Compilation, *, allow_lossy: bool) -> list[Problem]:
    """Returns the problems that are left."""
    model, rewriter = compilation.model, compilation.rewriter
    if structural := list(structure_problems(model)):
        wiring.sort_nodes(rewriter)
        wiring.mend_names(rewriter)
        compilation.refresh()
    imports.add_imports(compilation)
    if structural:
        wiring.own_outputs(compilation)
        structural = list(structure_problems(model))
    _mend_ir_version(compilation)
    problems = _problems(compilation)
    # Mending one node shows the types of those after it, and with them further faults.
    while any(problem.mend for problem in problems) and _mend_nodes(compilation, problems):
        imports.add_imports(compilation)  # a Cast may be the model's first standard op
        wiring.own_outputs(compilation)  # a subgraph may now return what it has come to capture
        problems = _problems(compilation)
    if _must_adapt_now(compilation, problems):
        adapt_model(compilation, own_opsets(compilation), allow_lossy=allow_lossy)  # the verifier reports what stays
        problems = _problems(compilation)
    if all(problem.code in _OF_RECORDS for problem in problems if problem.is_error) and squeezes.state_axes(
        compilation
    ):
        problems = _problems(compilation)
    if _mend_records(compilation, problems):
        problems = _problems(compilation)
    return [*structural, *problems]


def _must_adapt_now(compilation: Compilation, problems: list[Problem]) -> bool:
    """A later pass can take a node straight to the opset that was asked for, which may well have its op.

    But a node that is wrong at the version that it was read as may be right at the imported one.
    """
    misplaced = {problem.about for problem in problems if problem.code in _OF_VERSIONS}
    faulty = {problem.about for problem in problems if problem.is_error and problem.code not in _OF_VERSIONS}
    return bool(misplaced & faulty if compilation.opsets_ahead else misplaced)


def _problems(compilation: Compilation) -> list[Problem]:
    settle_initializers(compilation.rewriter)
    compilation.refresh()
    return with_op_faults(compilation, Verifier(compilation.infer()).problems())


def _mend_ir_version(compilation: Compilation) -> None:
    model = compilation.model
    need = max(content_need(model), opset_need(model, compilation.registry))
    listed = len(model.graph.inputs)
    if model.ir_version < need.version:
        detail = f"IR version {model.ir_version} becomes {need.version}, for {need.reason}"
        compilation.rewriter.record("ir_version", Kind.REPAIR, "", detail)
        raise_ir_version(compilation.rewriter, need.version)
    settle_initializers(compilation.rewriter)
    if len(model.graph.inputs) > listed:
        compilation.rewriter.record("ir_version", Kind.REPAIR, "", "the weights become inputs, as IR version 3 needs")


def _mend_nodes(compilation: Compilation, problems: list[Problem]) -> bool:
    """Takes the least drastic step that changes anything, and returns whether there was one."""
    changes = compilation.rewriter.changes
    before, codes = len(changes), {problem.code for problem in problems}
    regions.drop_dead_branches(compilation, problems)
    if len(changes) == before:
        replace_leftovers(compilation, compilation.opsets_ahead, Kind.REPAIR)
    if len(changes) == before and any(code.startswith((*_OF_NODES, *_OF_FORMS)) for code in codes):
        rules = compilation.builtin_rule_set(*RULE_FILES.values())
        for root, target in compilation.targets():
            _mend_graph(root, rules, compilation, target)
    if len(changes) == before and "conv-group" in codes:
        compilation.rewrite(compilation.builtin_rules(fix_conv_group.RULES))  # the verifier reports what they refuse
    if len(changes) == before:
        calls.inline_where_calls_differ(compilation, [p for p in problems if p.code.startswith(_OF_NODES)])
    return len(changes) > before


def _mend_graph(graph: Graph, rules: RuleSet, compilation: Compilation, target: Target) -> None:
    rewriter, registry, before = compilation.rewriter, compilation.registry, len(compilation.rewriter.changes)
    for node in graph:
        if node.graph is None:
            continue
        if len(rewriter.changes) > before:  # the types of its inputs may be new
            target.inference.node(node)
        count = len(rewriter.changes)
        wiring.complete_call(node, rewriter)
        if meant := version_by_shapes(node, registry):
            rewriter.record("read_as", Kind.REPAIR, node.path, f"its shapes are those of {meant}")
            rewriter.set_op(node, meant)
        if node.op.known:
            attributes.drop_blank_slots(node, rewriter)
            attributes.mend_attributes(node, registry.facts_of(node.op), rewriter)
            if "windowed" in node.op.traits:
                windows.mend_window(node, rewriter)
            operands.mend_ranks(node, rewriter, target)
            if operands.apply_rules(node, rules, rewriter, target):
                continue
            casts.mend_types(node, rewriter, target)
            if node.graph is None:
                continue
            near_misses.mend_near_miss(node, rewriter, target)
        if subgraphs := node.subgraphs():
            regions.capture_extra_inputs(node, rewriter)
            if len(rewriter.changes) > count:
                target.inference.node(node)
            for subgraph in subgraphs:
                _mend_graph(subgraph, rules, compilation, target)
            casts.mend_returns(node, rewriter, target)
        if len(rewriter.changes) > count:
            target.inference.node(node)


def _mend_records(compilation: Compilation, problems: list[Problem]) -> bool:
    rewriter = compilation.rewriter
    before, codes = len(rewriter.changes), {problem.code for problem in problems}
    recorded_types.free_negative_dims(problems, rewriter)
    if not codes & _OF_RECORDS:
        return len(rewriter.changes) > before
    compilation.infer()
    casts.cast_outputs(rewriter, compilation.target())
    recorded_types.restate_types(rewriter)
    compilation.refresh()
    verifier = Verifier(compilation.infer())
    if any(problem.code == "disputed-shape" for problem in verifier.problems()):
        recorded_types.forget_shapes_after(verifier.disputed, rewriter)
    return len(rewriter.changes) > before
