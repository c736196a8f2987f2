"""repair: mend every fault that has one right reading."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.verifier.ir_features import content_need, opset_need
from onnxc.analysis.verifier.ops import version_by_shapes
from onnxc.analysis.verifier.problems import Problem
from onnxc.analysis.verifier.structure import structure_problems
from onnxc.analysis.verifier.verifier import Verifier
from onnxc.ir import Graph, OnnxcError
from onnxc.passes.legalize.opsets import adapt_model, own_opsets
from onnxc.passes.repair import attributes, calls, casts, fix_conv_group, imports, records, windows, wiring
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface import Pass
from onnxc.pipeline.ir_version import raise_ir_version, settle_initializers
from onnxc.rewrite.rule import Kind
from onnxc.target import Target

_OF_VERSIONS = frozenset({"wrong-op-version", "deprecated-op", "function-opset"})
_OF_RECORDS = frozenset({"stale-type", "untyped-value", "untyped-interface", "unranked-interface", "disputed-shape"})
_OF_NODES = ("attribute-", "type-", "extra-", "bad-window", "region-type", "conv-group")


@dataclass(frozen=True)
class Repair(Pass):
    name = "repair"

    allow_lossy: bool = False

    def run(self, compilation: Compilation) -> None:
        """Later passes take the model for valid, so an error that none of them mends ends the run."""
        left = [
            problem
            for problem in mend(compilation, allow_lossy=self.allow_lossy)
            if problem.is_error and problem.code != "ir-version-too-new"
        ]
        if compilation.opsets_ahead:
            left = [problem for problem in left if problem.code not in _OF_VERSIONS]
        if hopeless := [problem._replace(mended_by="") for problem in left if problem.mended_by != "fix-fp16"]:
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
    while any(problem.mended_by for problem in problems) and _mend_nodes(compilation, problems):
        problems = _problems(compilation)
    # A later pass can take a node straight to the opset that was asked for, which may well have its op.
    if not compilation.opsets_ahead and any(problem.code in _OF_VERSIONS for problem in problems):
        adapt_model(compilation, own_opsets(compilation), allow_lossy=allow_lossy)  # the verifier reports what stays
        problems = _problems(compilation)
    if _mend_records(compilation, problems):
        problems = _problems(compilation)
    return [*structural, *problems]


def _problems(compilation: Compilation) -> list[Problem]:
    settle_initializers(compilation.rewriter)
    compilation.refresh()
    return Verifier(compilation.infer()).problems()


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
    for root, opsets in compilation.model.roots():
        if any(code.startswith((*_OF_NODES, "bad-call", "ambiguous-op", "wrong-op-version")) for code in codes):
            _mend_graph(root, compilation, compilation.target(opsets))
    if len(changes) == before and "conv-group" in codes:
        compilation.rewrite(compilation.builtin_rules(fix_conv_group.RULES))  # the verifier reports what they refuse
    if len(changes) == before:
        calls.inline_where_calls_differ(compilation, [p for p in problems if p.code.startswith(_OF_NODES)])
    return len(changes) > before


def _mend_graph(graph: Graph, compilation: Compilation, target: Target) -> None:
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
            if registry.is_strict(node.op.domain):
                casts.mend_types(node, rewriter, target)
        if subgraphs := node.subgraphs():
            for subgraph in subgraphs:
                _mend_graph(subgraph, compilation, target)
            casts.mend_returns(node, rewriter, target)
        if len(rewriter.changes) > count:
            target.inference.node(node)


def _mend_records(compilation: Compilation, problems: list[Problem]) -> bool:
    rewriter = compilation.rewriter
    before, codes = len(rewriter.changes), {problem.code for problem in problems}
    if not codes & _OF_RECORDS:
        return False
    records.cast_outputs(rewriter, compilation.target())
    records.restate_types(rewriter)
    compilation.refresh()
    verifier = Verifier(compilation.infer())
    if any(problem.code == "disputed-shape" for problem in verifier.problems()):
        records.forget_shapes_after(verifier.disputed, rewriter)
    return len(rewriter.changes) > before
