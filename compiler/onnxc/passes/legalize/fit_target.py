"""fit-target: rewrite all that a toolchain lacks or computes wrongly, or list every blocker."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from onnxc.analysis.bounds import index_bounds
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, DType, Model, OnnxcError, Severity
from onnxc.ir.ops import canonical_domain
from onnxc.passes.legalize.conversion import convert_graph
from onnxc.passes.legalize.devices import fastest_opset, move_to_device
from onnxc.passes.legalize.hidden_types import hidden_narrowings
from onnxc.passes.legalize.negative_ids import expose_negative_ids
from onnxc.passes.legalize.opsets import Leftovers, adapt_model, own_opsets
from onnxc.passes.legalize.refusals import explain
from onnxc.passes.legalize.static_shapes import dims_to_pin, give_scalars_an_axis, larger_batches
from onnxc.passes.legalize.target_rules import TargetRules
from onnxc.passes.legalize.unread_inputs import dropped_inputs, tie_unread_inputs
from onnxc.passes.legalize.unsharing import copy_outputs, unshare_constants, unshare_outputs
from onnxc.passes.simplify.simplify import Simplify
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.pass_base import CompoundPass, Repeat
from onnxc.pipeline.toolchain import load_toolchain
from onnxc.rewrite.blockers import Blocker
from onnxc.rewrite.casts.narrowing import assumption_for
from onnxc.rewrite.inliner import drop_unused_imports
from onnxc.rewrite.legalizer import Failures
from onnxc.target.description import Description

_USUAL_OPSET = 13
"""For a model that imports only other domains."""
_CATEGORIES = "legalize/whole_graph/categories.pat"
_MOST_ROUNDS = 3
"""Folding what one round emitted can give the constants and shapes that the next needs."""


class _Fitting:
    def __init__(self, compilation: Compilation, *, allow_lossy: bool) -> None:
        toolchain = compilation.reached[-1].toolchain
        assert toolchain is not None
        self._compilation, self._toolchain, self._description = compilation, toolchain, toolchain.description
        self._allow_lossy = allow_lossy
        self._left, self._changes_seen = Leftovers([], []), -1
        self._unconverted: list[Blocker] = []
        self._failures: Failures = {}
        self._rules = TargetRules(compilation, toolchain)

    @cached_property
    def _opsets(self) -> dict[str, int]:
        return own_opsets(self._compilation, self._compilation.reached[-1].opsets)

    def apply_target_rules(self) -> None:
        compilation, description = self._compilation, self._description
        compilation.inline()  # few toolchains take functions, and a limit may hold for one call and not the next
        with_steps = compilation.options.preprocess
        if description.static_shapes and (unpinned := dims_to_pin(compilation.model, description.name, with_steps)):
            raise OnnxcError(unpinned)
        if description.batch_of_one and (batches := list(larger_batches(compilation.model, description.name))):
            raise OnnxcError(*batches)
        if not description.scalar_inputs:
            give_scalars_an_axis(compilation, description.name)
        self._rules.apply_first()
        self._rules.fuse_matched_ops()

    def apply_target_rules_to_new_forms(self) -> None:
        changes = self._compilation.rewriter.changes
        before = len(changes)
        self._rules.apply_again()
        if len(changes) != before:
            self.keep_proofs()
            self.legalize()

    def fuse_at_fastest_opset(self) -> None:
        """A model that must end below that opset goes there first, since the target's rules can keep what is fused."""
        best = next(iter(self._description.fastest_opsets), 0)
        if best > self._opsets.get("", best) and self._toolchain.device:
            adapt_model(self._compilation, {**self._opsets, "": best}, allow_lossy=False)

    def keep_proofs(self) -> None:
        _establish_bounds(self._compilation, self._description)

    def legalize(self, *, despite_leftovers: bool = True) -> None:
        if self._changes_seen != (seen := len(self._compilation.rewriter.changes)):
            self._changes_seen = seen
            self._left = adapt_model(
                self._compilation,
                self._opsets,
                allow_lossy=self._allow_lossy,
                despite_leftovers=despite_leftovers,
                failures=self._failures,
            )

    def tie_unread_inputs(self) -> None:
        if not self._description.unread_inputs:
            tie_unread_inputs(self._compilation)
            self.legalize()

    def avoid_wide_integers(self) -> None:
        if DType.i64 in self._description.held_as:
            self._compilation.rewrite(self._compilation.builtin_rules(_CATEGORIES), is_legalized_later=True)

    def move_to_device(self) -> None:
        if not any(self._left):
            move_to_device(self._compilation, self._toolchain, Severity.NOTE)

    def convert_types_and_ranks(self) -> None:
        compilation, description = self._compilation, self._description
        if (self._left.blockers or _has_lacking_interface(compilation.model, description)) and not self._left.types:
            self.keep_proofs()
            self._unconverted = convert_graph(compilation, description)
            self._changes_seen = -1

    def expose_negative_ids(self) -> None:
        if not any(self._left):
            expose_negative_ids(self._compilation, self._description)

    def refuse_what_is_left(self) -> None:
        compilation, description = self._compilation, self._description
        self.legalize(despite_leftovers=False)
        refusals = list(explain(compilation, description, self._left, self._unconverted))
        if description.held_as or description.computed_as:
            self.keep_proofs()
            refusals += hidden_narrowings(description, compilation.rewriter, compilation.target())
        if not description.unread_inputs:
            refusals += dropped_inputs(compilation.model.graph, description.name)
        if refusals:
            raise OnnxcError(*refusals)
        compilation.established.clear()
        self._rules.note_declined()

    def unshare(self) -> None:
        compilation = self._compilation
        if self._description.private_outputs:
            unshare_outputs(compilation.rewriter, compilation.target())
        if self._description.copied_outputs:
            copy_outputs(compilation.rewriter, compilation.target())
        if self._description.private_constants:
            unshare_constants(compilation.rewriter)
        drop_unused_imports(compilation.model, set(compilation.model.opsets))


@dataclass(frozen=True)
class FitTarget(CompoundPass):
    name = "fit-target"
    steps = (
        _Fitting.apply_target_rules,
        Repeat(_Fitting.fuse_at_fastest_opset, Simplify()),
        _Fitting.keep_proofs,
        Repeat(_Fitting.legalize, Simplify(), _MOST_ROUNDS),
        Repeat(_Fitting.apply_target_rules_to_new_forms, Simplify(), _MOST_ROUNDS),
        _Fitting.tie_unread_inputs,
        _Fitting.avoid_wide_integers,
        Repeat(_Fitting.move_to_device, Simplify()),
        Repeat(_Fitting.convert_types_and_ranks, Simplify()),
        Repeat(_Fitting.legalize, Simplify(), _MOST_ROUNDS),
        _Fitting.expose_negative_ids,
        _Fitting.refuse_what_is_left,
        _Fitting.unshare,
    )

    target: str | None = None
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

    def start(self, compilation: Compilation) -> object:
        return _Fitting(compilation, allow_lossy=self.allow_lossy)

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
    inputs = (value for value in model.graph.inputs if value.dtype not in description.id_types)
    types, values = description.types, (*inputs, *model.graph.outputs)
    return types is not None and any(value.dtype and value.dtype not in types for value in values if not value.tensor)
