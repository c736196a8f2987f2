"""Chooses a model's opsets, and brings it to them."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import onnx.helper

from onnxc.analysis.verifier.verifier import ir_version_needed
from onnxc.ir import Model, Node, Value
from onnxc.ir.dims import Shape
from onnxc.passes.legalize.bodies import SoundBodies
from onnxc.passes.legalize.leftover_ops import replace_leftovers
from onnxc.passes.legalize.opset_types import NewerType, newer_types
from onnxc.passes.legalize.quantization import quantized_values, warn_if_dequantized
from onnxc.passes.legalize.whole_model import COMPANION_OPSET, legalize_model
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.ir_version import raise_ir_version
from onnxc.rewrite.blockers import Blocker
from onnxc.rewrite.edits import Types
from onnxc.rewrite.legalizer import Failures
from onnxc.rewrite.recorded_types import restate_types
from onnxc.rewrite.rule import Kind

_ML = "ai.onnx.ml"


class Leftovers(NamedTuple):
    """What keeps a model from being written at some opsets."""

    blockers: list[Blocker]
    types: list[NewerType]


def own_opsets(compilation: Compilation, asked: Mapping[str, int] | None = None) -> dict[str, int]:
    """The model's opsets, overridden by `asked`, with an ai.onnx.ml version that suits them."""
    model, asked = compilation.model, asked or {}
    opsets = ({} if _uses_default_domain(model) else {"": COMPANION_OPSET}) | model.opsets | dict(asked)
    if _ML in opsets and _ML not in asked:
        opsets[_ML] = _ml_opset(compilation, opsets, asked.get(""))
    return opsets


def adapt_model(
    compilation: Compilation,
    opsets: Mapping[str, int],
    *,
    allow_lossy: bool,
    despite_leftovers: bool = False,
    failures: Failures | None = None,
) -> Leftovers:
    """The imports change only if nothing is left over, unless the caller means to work on what is."""
    model, rewriter, before = compilation.model, compilation.rewriter, dict(compilation.model.opsets)
    if opsets.get("") != before.get(""):  # runtimes have the experimental ops only at old opsets
        replace_leftovers(compilation, opsets, Kind.ADAPT, domains=("",))
    disputed = _shapes_in_dispute(compilation)
    quantized = quantized_values(model)
    blockers = legalize_model(compilation, opsets, SoundBodies(), allow_lossy=allow_lossy, failures=failures)
    left = Leftovers(blockers, _lacking_types(compilation, opsets))
    if any(left) and not (despite_leftovers and not left.types):
        return left
    warn_if_dequantized(compilation, quantized)
    for _, imports in model.roots():
        imports.update((domain, opsets[domain]) for domain in imports.keys() & opsets.keys())
    if "" in opsets and _uses_default_domain(model):
        model.opsets[""] = opsets[""]
    if model.opsets != before:
        raise_ir_version(rewriter, ir_version_needed(model, compilation.registry))
    if disputed:
        rewriter.degrade_types(Types.STALE)
        compilation.infer()
        if any(value.shape != shape for value, shape in disputed.items()):
            restate_types(rewriter)
    return left


def all_legalize(compilation: Compilation, nodes: list[Node], opsets: Mapping[str, int]) -> bool:
    """Moves a node that fails to the front, since it is the likeliest to fail at the next opset too."""
    legalizer = compilation.legalizer(compilation.target(opsets))
    for index, node in enumerate(nodes):
        if not legalizer.can_legalize(node):
            nodes.insert(0, nodes.pop(index))
            return False
    return True


def _shapes_in_dispute(compilation: Compilation) -> dict[Value, Shape | None]:
    """Under `ceil_mode`, old opsets count a window that runtimes drop, and a model may record that shape."""
    compilation.infer()
    nodes = (node for node in compilation.model.walk() if "windowed" in node.op.traits and node.attr("ceil_mode"))
    return {value: value.shape for node in nodes for value in node.results}


def _uses_default_domain(model: Model) -> bool:
    return any(not node.op.domain for node in model.walk())


def _ml_opset(compilation: Compilation, opsets: dict[str, int], wanted: int | None) -> int:
    """A toolchain that stops at an opset also stops at the ai.onnx.ml that was released with it."""
    own = best = opsets[_ML]
    if wanted is not None:
        best = min(own, max(int(release[3]) for release in onnx.helper.VERSION_TABLE if release[2] <= wanted))
    nodes = [node for node in compilation.model.walk() if node.op.domain == _ML]
    limits = compilation.target().constraints
    if nodes and all(any(limit.excludes(node.op.key) for limit in limits) for node in nodes):
        return own  # none will stay
    newest = compilation.registry.newest_opset(_ML) or own
    for version in chain(range(best, newest + 1), range(best - 1, 0, -1)):
        if all_legalize(compilation, nodes, opsets | {_ML: version}):
            if version > best:
                message = f"{_ML} stays at {version}, since its nodes cannot all be written at {best}"
                compilation.warn("ml-opset-kept", message, remedy="check that your runtime has this version")
            return version
    return own


def _lacking_types(compilation: Compilation, opsets: Mapping[str, int]) -> list[NewerType]:
    """An initializer that nothing reads is no reason to refuse, and is dropped."""
    found = list(newer_types(compilation.model, compilation.registry, opsets.get("", 0)))
    compilation.rewriter.erase_unused(entry.value for entry in found if not entry.value.is_used)
    return [entry for entry in found if entry.value.graph is not None]
