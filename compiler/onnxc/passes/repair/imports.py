"""Adds the opset imports that a model's nodes need."""

from __future__ import annotations

from onnxc.ir import Graph, Node
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rule import Kind
from onnxc.schema import Registry
from onnxc.schema.signature import fits_form
from onnxc.serde.versions import OLDEST_IN_USE, best_version, read_alike


def add_imports(compilation: Compilation) -> None:
    model, registry, rewriter = compilation.model, compilation.registry, compilation.rewriter
    for root, opsets in model.roots():
        for domain, nodes in _unimported(root, opsets).items():
            elsewhere = {imports[domain] for _, imports in model.roots() if domain in imports}
            opset = model.opsets.get(domain) or (elsewhere.pop() if len(elsewhere) == 1 else None)
            opset = opset or _implied_opset(domain, nodes, model.ir_version, registry)
            if opset is None:
                continue
            opsets[domain] = opset
            for node in nodes:
                if not model.callee(node):
                    rewriter.set_op(node, registry.select(domain, node.op.name, opset) or node.op)
                    rewriter.set_op(node, best_version(node, opset, registry))
            detail = f"'{domain or 'ai.onnx'}' is imported at version {opset}"
            rewriter.record("add_import", Kind.REPAIR, root.path, detail)


def _unimported(root: Graph, opsets: dict[str, int]) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for node in root.walk():
        if opsets.get(node.op.domain, 0) < 1:
            found.setdefault(node.op.domain, []).append(node)
    return found


def _implied_opset(domain: str, nodes: list[Node], ir_version: int, registry: Registry) -> int | None:
    """An opset that all the nodes fit; None if there is none, or if those that fit disagree on what a node means.

    Opsets that came after the model's IR version count only where no other fits.
    """
    known = [node for node in nodes if registry.versions(domain, node.op.name)]
    if not known or ir_version in (1, 2):  # these had no imports, and meant version 1
        return 1
    newest = registry.newest_opset(domain) or max(registry.versions(domain, node.op.name)[-1] for node in known)
    fitting = [opset for opset in range(1, newest + 1) if all(_fits(node, opset, registry) for node in known)]
    needs = registry.dialects[domain].ir_version_for
    fitting = [opset for opset in fitting if needs(opset) <= ir_version] or fitting
    if not domain:
        fitting = [opset for opset in fitting if opset >= OLDEST_IN_USE] or fitting
    if not fitting:
        return None
    for node in known:
        first, last = (registry.version(domain, node.op.name, opset) for opset in (fitting[0], fitting[-1]))
        if not read_alike(node, first, last, registry):
            return None
    # Later versions take more element types, and those are not known yet.
    return fitting[-1] if not domain and needs(fitting[-1]) <= ir_version else fitting[0]


def _fits(node: Node, opset: int, registry: Registry) -> bool:
    op = registry.select(node.op.domain, node.op.name, opset)
    return op is not None and not op.deprecated and fits_form(node, op, registry.facts_of(op))
