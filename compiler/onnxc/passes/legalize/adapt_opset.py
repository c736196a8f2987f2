"""adapt-opset: bring every node to the version that the target opset selects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import onnx.helper

from onnxc.analysis.verifier.verifier import ir_version_needed
from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, Model, Node, OnnxcError, Value
from onnxc.ir.dims import Shape
from onnxc.ir.ops import canonical_domain
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.opset_types import NewerType, newer_types
from onnxc.passes.legalize.whole_model import legalize_model
from onnxc.passes.repair.records import restate_types
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.ir_version import raise_ir_version
from onnxc.rewrite.legalizer import Blocker

OLDEST_TARGET = 7
_ML = "ai.onnx.ml"
_COMPANION_OPSET = 13
"""For the standard ops that rules bring into a model that had none."""


def run(compilation: Compilation) -> None:
    model, before = compilation.model, dict(compilation.model.opsets)
    opsets = _target_opsets(compilation)
    disputed = _shapes_in_dispute(compilation)
    restructurings = compilation.rewriter.restructurings
    is_plain = not (model.functions or compilation.infer().problems)
    blockers = legalize_model(compilation, opsets)
    compilation.types_survive = is_plain and compilation.rewriter.restructurings == restructurings
    if (types := _lacking_types(compilation, opsets)) or blockers:
        raise OnnxcError(*_refusals(compilation, opsets, blockers, types))
    for _, imports in model.roots():
        imports.update((domain, opsets[domain]) for domain in imports.keys() & opsets.keys())
    if "" in opsets and (compilation.options.opset or _uses_default_domain(model)):
        model.opsets[""] = opsets[""]
    if model.opsets != before:
        raise_ir_version(model, ir_version_needed(model, compilation.registry))
    if disputed:
        compilation.invalidate()
        compilation.infer()
        if any(value.shape != shape for value, shape in disputed.items()):
            restate_types(compilation.rewriter)


def _shapes_in_dispute(compilation: Compilation) -> dict[Value, Shape | None]:
    """Under `ceil_mode`, old opsets count a window that runtimes drop, and a model may record that shape."""
    compilation.infer()
    nodes = (node for node in compilation.model.walk() if "windowed" in node.op.traits and node.attr("ceil_mode"))
    return {value: value.shape for node in nodes for value in node.results}


def _target_opsets(compilation: Compilation) -> dict[str, int]:
    opsets, wanted = dict(compilation.model.opsets), compilation.options.opset
    if wanted is not None:
        newest = compilation.registry.newest_opset("") or 0
        if not OLDEST_TARGET <= wanted <= newest:
            remedy = f"choose an opset from {OLDEST_TARGET} to {newest}"
            raise UsageError(Diagnostic("bad-opset", f"cannot adapt to opset {wanted}", remedy=remedy))
        opsets[""] = wanted
    elif "" not in opsets and not _uses_default_domain(compilation.model):
        opsets[""] = _COMPANION_OPSET
    asked = {canonical_domain(domain): version for domain, version in compilation.options.domain_opsets.items()}
    for domain, version in asked.items():
        _check_domain(compilation, domain, version)
    opsets |= asked
    if _ML in opsets and _ML not in asked:
        opsets[_ML] = _ml_opset(compilation, opsets)
    return opsets


def _uses_default_domain(model: Model) -> bool:
    return any(not node.op.domain for node in model.walk())


def _check_domain(compilation: Compilation, domain: str, version: int) -> None:
    imported, registry = [name for name in compilation.model.opsets if name], compilation.registry
    if domain not in imported:
        remedy = "use --opset" if not domain else did_you_mean(domain, imported) or "leave --domain-opset out"
        message = f"'{domain or 'ai.onnx'}' is not one of the model's other domains"
    elif domain not in registry.dialects:
        message, remedy = f"nothing is known about the versions of '{domain}'", "describe them with --dialect"
    elif not 1 <= version <= (newest := registry.newest_opset(domain) or max(version, 1)):
        message, remedy = f"cannot adapt to {domain} opset {version}", f"choose an opset from 1 to {newest}"
    else:
        return
    raise UsageError(Diagnostic("bad-opset", message, remedy=remedy))


def _ml_opset(compilation: Compilation, opsets: dict[str, int]) -> int:
    """A toolchain that stops at an opset also stops at the ai.onnx.ml that was released with it."""
    own = best = opsets[_ML]
    if (wanted := compilation.options.opset) is not None:
        best = min(own, max(int(release[3]) for release in onnx.helper.VERSION_TABLE if release[2] <= wanted))
    nodes = [node for node in compilation.model.walk() if node.op.domain == _ML]
    newest = compilation.registry.newest_opset(_ML) or own
    for version in chain(range(best, newest + 1), range(best - 1, 0, -1)):
        if _all_legalize(compilation, nodes, opsets | {_ML: version}):
            if version > best:
                message = f"{_ML} stays at {version}, since its nodes cannot all be written at {best}"
                compilation.warn("ml-opset-kept", message, remedy="check that your runtime has this version")
            return version
    return own


def _all_legalize(compilation: Compilation, nodes: list[Node], opsets: dict[str, int]) -> bool:
    """Moves a node that fails to the front, since it is the likeliest to fail at the next opset too."""
    legalizer = compilation.legalizer(opsets)
    for index, node in enumerate(nodes):
        if not legalizer.can_legalize(node):
            nodes.insert(0, nodes.pop(index))
            return False
    return True


def _lacking_types(compilation: Compilation, opsets: dict[str, int]) -> list[NewerType]:
    """An initializer that nothing reads is no reason to refuse, and is dropped."""
    found = list(newer_types(compilation.model, compilation.registry, opsets.get("", 0)))
    compilation.rewriter.erase_unused(entry.value for entry in found if not entry.value.is_used)
    return [entry for entry in found if entry.value.graph is not None]


def _refusals(
    compilation: Compilation, opsets: dict[str, int], blockers: Sequence[Blocker], types: Sequence[NewerType]
) -> Iterator[Diagnostic]:
    opset, newest = opsets.get("", 0), compilation.registry.newest_opset("") or 0

    def nearest(nodes: list[Node], least: int = OLDEST_TARGET) -> int | None:
        others = (v for v in chain(range(opset + 1, newest + 1), range(opset - 1, 0, -1)) if v >= least)
        return next((v for v in others if _all_legalize(compilation, nodes, opsets | {"": v})), None)

    # An initializer counts through the nodes that read it: a later opset may be able to convert it for them.
    interface = [entry.since for entry in types if entry.role != "initializer" or not blockers]
    works = nearest([blocker.node for blocker in blockers], max(interface, default=OLDEST_TARGET))
    if works is None:
        advice = "no other opset works for the whole model"
    else:
        advice = f"use opset {works}, the {'lowest' if works > opset else 'highest'} that works for the whole model"

    def fault(node: Node) -> str:
        op = node.op
        return f"{op} cannot be written at {op.domain + ' ' if op.domain else ''}opset {opsets.get(op.domain)}"

    def remedy(group: list[Blocker]) -> str:
        own = nearest([blocker.node for blocker in group])
        alone = f" (this op alone works at {own})" if own not in (None, works) else ""
        return f"{advice}{alone}; or give an adapt rule with --patterns"

    yield from grouped(blockers, "cannot-adapt", fault, remedy)
    blocked = {value for blocker in blockers for value in blocker.node.operands}
    for value, role, since in types:
        if role != "initializer" or value not in blocked:
            message = f"{role} '{value.name}' is {value.type or value.declared}, a type that opset {since} introduced"
            yield Diagnostic("type-too-new", message, value.graph.path if value.graph else "", advice)
