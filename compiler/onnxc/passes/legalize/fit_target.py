"""fit-target: rewrite all that a toolchain lacks or computes wrongly, or list every blocker."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from onnxc.analysis.bounds import index_bounds
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, DType, Model, Node, OnnxcError
from onnxc.ir.ops import canonical_domain
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.carriers import TypeConverter
from onnxc.passes.legalize.conversion import convert_graph
from onnxc.passes.legalize.hidden_types import hidden_narrowings
from onnxc.passes.legalize.kernels import fastest_opset, fuse_on_the_way, move_to_device
from onnxc.passes.legalize.opsets import Leftovers, adapt_model, own_opsets
from onnxc.passes.legalize.static_shapes import dims_to_pin
from onnxc.passes.legalize.unsharing import unshare_constants, unshare_outputs
from onnxc.passes.simplify.simplify import simplify
from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation, Goal
from onnxc.pipeline.interface import Pass, trigger
from onnxc.pipeline.marks import apply_marks
from onnxc.pipeline.toolchain import load_toolchain
from onnxc.rewrite.blockers import Blocker
from onnxc.rewrite.casts.narrowing import assumption_for
from onnxc.rewrite.inliner import drop_unused_imports, inline_functions
from onnxc.target.description import Description

_USUAL_OPSET = 13
"""For a model that imports only other domains."""
_IDIOMS = ("convert/masks.pat", "convert/fake_quantization.pat")
"""Groups of nodes that have a better legal form together than each has alone."""
_MOST_ROUNDS = 3
"""Folding what one round emitted can give the constants and shapes that the next needs."""


@dataclass(frozen=True)
class FitTarget(Pass):
    name = "fit-target"
    replaces = ("adapt-opset",)
    brings = ("tune",)

    target: str | None = trigger(None)
    opset: int | None = None
    domain_opsets: Mapping[str, int] = field(default_factory=dict)
    allow_lossy: bool = False

    def goal(self, compilation: Compilation) -> Goal:
        if self.target is None:
            remedy = "name one with --target; `onnxc target list` lists them"
            raise UsageError(Diagnostic("missing-option", "fit-target is given no target", remedy=remedy))
        toolchain = load_toolchain(self.target, compilation.registry)
        compilation.files.reads(toolchain.files)
        compilation.report.diagnostics += toolchain.advice(compilation.registry)
        opsets = self._opsets(compilation, toolchain.description)
        assumed = frozenset([*toolchain.description.assumptions, *[assumption_for(DType.f64)] * self.allow_lossy])
        return Goal(opsets, toolchain.constraints, assumed, toolchain)

    def run(self, compilation: Compilation) -> None:
        model, goal = compilation.model, compilation.reached[-1]
        assert goal.toolchain is not None
        description = goal.toolchain.description
        if model.functions:  # few toolchains take them, and a limit may hold for one call and not for the next
            inline_functions(compilation.rewriter, compilation.target())
        if description.static_shapes and (unpinned := dims_to_pin(model, description.name)):
            raise OnnxcError(unpinned)
        rules = [rule for rule in goal.toolchain.rules if rule.kind in GREEDY_KINDS]
        rules += compilation.builtin_rules(*_IDIOMS)
        apply_marks(compilation, compilation.apply(rules, is_legalized_later=True).marks)
        opsets = own_opsets(compilation, goal.opsets)
        if goal.toolchain.device:
            fuse_on_the_way(compilation, description, opsets)
        _establish_bounds(compilation, description)
        left = self._legalize(compilation, opsets)
        if goal.toolchain.device and not any(left):
            move_to_device(compilation, goal.toolchain.device, description)
        if (left.blockers or _has_lacking_interface(model, description)) and not left.types:
            _establish_bounds(compilation, description)
            convert_graph(compilation, description)
            left = self._legalize(compilation, opsets)
        refusals = list(_refusals(compilation, description, left))
        if description.held_as or description.computed_as:
            _establish_bounds(compilation, description)
            refusals += hidden_narrowings(description, compilation.rewriter, compilation.target())
        if refusals:
            raise OnnxcError(*refusals)
        compilation.established.clear()
        if description.private_outputs:
            unshare_outputs(compilation.rewriter, compilation.target())
        if description.private_constants:
            unshare_constants(compilation.rewriter)
        drop_unused_imports(model, set(model.opsets))

    def _legalize(self, compilation: Compilation, opsets: Mapping[str, int]) -> Leftovers:
        changes = compilation.rewriter.changes
        for _ in range(_MOST_ROUNDS):
            before = len(changes), dict(compilation.model.opsets)
            left = adapt_model(compilation, opsets, allow_lossy=self.allow_lossy, despite_leftovers=True)
            if (len(changes), compilation.model.opsets) == before:
                return left
            compilation.refresh()
            simplify(compilation)
        return adapt_model(compilation, opsets, allow_lossy=self.allow_lossy)

    def _opsets(self, compilation: Compilation, description: Description) -> dict[str, int]:
        """The nearest to the model's own that the toolchain takes, unless others are faster or are asked for."""
        model = compilation.model
        asked = {canonical_domain(domain): version for domain, version in self.domain_opsets.items()}
        asked |= {} if self.opset is None else {"": self.opset}
        for domain, version in asked.items():
            if (taken := description.opset_for(domain, version)) != version:
                message = f"{description.name} does not take {domain or 'ai.onnx'} opset {version}"
                raise UsageError(Diagnostic("bad-opset", message, remedy=f"the nearest that it takes is {taken}"))
        own = {"": _USUAL_OPSET} | {domain: v for _, opsets in reversed(model.roots()) for domain, v in opsets.items()}
        limited = (domain for domain in own if domain in description.opsets)
        nearest = {domain: description.opset_for(domain, own[domain]) for domain in limited}
        if description.fastest_opsets:
            nearest[""] = fastest_opset(compilation, description, nearest.get("", own[""]))
        return nearest | asked


def _establish_bounds(compilation: Compilation, description: Description) -> None:
    """Keeps the proofs that narrower types will need, since a decomposition may hide a fact that its op showed."""
    lacking = set() if description.types is None else set(DType) - description.types
    narrowed = {dtype for dtype in (*lacking, *description.held_as, *description.computed_as) if dtype.is_int}
    root, established = compilation.model.graph, compilation.established
    values = [value for graph in root.graphs() for value in graph.values() if value.tensor is None and value.dtype]
    wanted = [v for v in values if v.dtype in narrowed or (DType.bool in lacking and v.dtype and v.dtype.is_float)]
    if wanted:
        for value, bounds in index_bounds(root, compilation.target().bounds).items():
            established[value] = established.get(value, bounds) & bounds
        analysis = compilation.target().bounds
        established.update({value: analysis.of(value) for value in wanted})


def _has_lacking_interface(model: Model, description: Description) -> bool:
    types, values = description.types, (*model.graph.inputs, *model.graph.outputs)
    return types is not None and any(value.dtype and value.dtype not in types for value in values if not value.tensor)


def _refusals(compilation: Compilation, description: Description, left: Leftovers) -> Iterator[Diagnostic]:
    model = compilation.model
    converter = TypeConverter(description.types or set(DType), compilation.rewriter, compilation.target())

    def fault(node: Node) -> str:
        return f"{node.op} cannot be written for {description.name}"

    def remedy(group: list[Blocker]) -> str:
        operands = [value for blocker in group for value in blocker.node.operands]
        if any(value.is_input and value.tensor for value in operands) and model.ir_version >= 4:
            return "a weight is also an input, so it is not constant; add the freeze-initializers pass"
        is_dynamic = any(not isinstance(dim, int) for value in operands for dim in value.shape or ())
        pin = "pin the inputs' dims with --input-shape, or " if is_dynamic and dims_to_pin(model, "") else ""
        flags = dict.fromkeys(way for blocker in group for way in converter.ways_to_allow(blocker.node))
        return "; or ".join([*flags, f"{pin}give an adapt rule with --patterns"])

    yield from grouped(left.blockers, "target-blocker", fault, remedy, with_cause=True)
    for value, role, since in left.types:
        message = f"{role} '{value.name}' is {value.type or value.declared}, a type that needs opset {since}"
        yield Diagnostic("type-too-new", message, value.graph.path if value.graph else "", "export it in another type")
