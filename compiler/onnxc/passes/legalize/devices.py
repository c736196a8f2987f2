"""Chooses the opset and the forms in which a toolchain has a kernel of its own for the most nodes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Set
from dataclasses import replace
from functools import partial

from onnxc.ir import Node, OpDef, Severity, Value
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.opset_types import newer_types
from onnxc.passes.legalize.opsets import all_legalize
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.toolchain import Toolchain
from onnxc.rewrite.rule import Declined, Plan
from onnxc.target.description import Description
from onnxc.target.loader import BUILTIN_FOLDER, load_target

_MOST_GROWTH = 16
_FREE_DIM = 64


def fastest_opset(compilation: Compilation, description: Description, own: int) -> int:
    """Of those that the target offers, the one at which the fewest nodes lack a kernel. Failing that, `own`."""
    nodes = [node for node in compilation.model.walk() if node.op.known and not node.op.domain]
    counts = Counter(node.op.name for node in nodes)
    runners = [description, *filter(None, [description.fallback])]  # a model is verified on the fallback

    def nodes_without_kernel(opset: int) -> int:
        ops = {name: compilation.registry.select("", name, opset) for name in counts}
        return sum(counts[name] for name, op in ops.items() for each in runners if not (op and each.has_version(op)))

    def is_reachable(opset: int) -> bool:
        if opset >= own:
            return True
        fits = all_legalize(compilation, nodes, compilation.model.opsets | {"": opset})
        return fits and not any(newer_types(compilation.model, compilation.registry, opset))

    offered = sorted(description.fastest_opsets, key=lambda opset: opset != own)
    return next(filter(is_reachable, sorted([*offered, own], key=nodes_without_kernel)))


def move_to_device(compilation: Compilation, toolchain: Toolchain, severity: Severity) -> None:
    """Rewrites the nodes that only a fallback would run, and reports those for which there is no route."""
    description = toolchain.description
    if toolchain.device is None or description.fallback is None:
        return
    legalizer = compilation.legalizer(compilation.target().constrained(toolchain.device))
    legalizer.review = partial(_decline_if_slow, description.fallback_cost)
    left = legalizer.run(compilation.model.graph, compilation.rewriter)
    slow = f"is left to {description.fallback.name}, with a copy each way"
    for found in grouped(left, "runs-on-cpu", lambda node: f"{node.op} {slow}", lambda _: "", with_cause=True):
        compilation.report.diagnostics.append(replace(found, severity=severity))


def _decline_if_slow(most_nodes: int, node: Node, plan: Plan) -> None:
    largest = max(map(_elements, (*node.operands, *node.results)), default=1)
    swells = any(_elements(value) > _MOST_GROWTH * largest for new in plan.nodes for value in new.results)
    if swells or len(plan.nodes) > most_nodes or any(new.subgraphs() for new in plan.nodes):
        plan.discard()
        raise Declined("in other ops it would be slower still")


def _elements(value: Value) -> int:
    return math.prod(dim if isinstance(dim, int) else _FREE_DIM for dim in value.shape or ())


def note_lost_kernels(compilation: Compilation, older: Set[OpDef]) -> None:
    """`older` are the ops that the model had before its opset was raised."""
    newer = dict.fromkeys(node.op for node in compilation.model.walk())
    for file in sorted(BUILTIN_FOLDER.glob("watched/*.toml")):
        target = load_target(file, compilation.registry)
        had_kernel = {op.key for op in older if target.has_version(op)}
        if lost := [op for op in newer if op.key in had_kernel and not target.has_version(op)]:
            message = f"{target.name} has no kernel for {', '.join(map(str, lost))}, as it had for the older version"
            remedy = f"for it, stay at opset {min(op.version for op in lost) - 1}, or give --target={target.name}"
            compilation.note(f"loses-{target.provider}-kernel", message, remedy=remedy)
