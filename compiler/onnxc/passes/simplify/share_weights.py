"""share-weights: store each distinct weight once, and compute a transposed twin from it.

A runtime folds that Transpose as it loads the model, and then runs the graph that it ran before.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from onnxc.analysis.fold.constants import literal_of
from onnxc.analysis.twins import axis_order, is_comparable, twin_groups
from onnxc.ir import Graph, Node, Tensor, Value
from onnxc.passes.simplify.cleanup import is_named_outside
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.ir_version import raise_ir_version
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, Kind

_LARGEST_PARAMETER = 64
"""Axes, shapes and pads are no larger. Inference and some toolchains need those where they are."""


@dataclass(frozen=True)
class ShareWeights(Pass):
    name = "share-weights"
    reads = ("share_weights",)

    def goal(self, compilation: Compilation) -> Goal:
        return Goal(shares_weights=True)

    def run(self, compilation: Compilation) -> None:
        for value, reason in share_twins(compilation, compilation.earlier_weights):
            compilation.note("weight-not-shared", f"'{value.name}' stays a copy of another weight: {reason}")


def share_twins(compilation: Compilation, earlier: Sequence[Tensor] = ()) -> list[tuple[Value, str]]:
    """`earlier` are stored beside the model already. Returns the copies that must stay, each with the reason."""
    _inline_functions_with_twins(compilation, earlier)
    holders: dict[Tensor, list[Value]] = {}
    # A lookup reads a few rows of its table, and would pay for all of them if a runtime did not fold the Transpose.
    for value, tensor in sorted(_weights(compilation), key=lambda weight: _is_packed(weight[0])):
        holders.setdefault(tensor, []).append(value)
    groups = list(twin_groups([*filter(_is_weight, earlier), *holders]))
    grouped = {tensor for group in groups for tensor in group}
    groups += [[tensor] for tensor, values in holders.items() if len(values) > 1 and tensor not in grouped]
    left = []
    for group in groups:
        if copies := [(value, tensor) for tensor in group for value in holders.get(tensor, ())]:
            left += _Sharing(compilation, group[0], copies).run()
    return left


class _Sharing:
    """Makes the readers of the copies read one weight of the main graph, which every subgraph can see."""

    def __init__(self, compilation: Compilation, kept: Tensor, copies: list[tuple[Value, Tensor]]) -> None:
        self.rewriter, self.graph, self.target = compilation.rewriter, compilation.model.graph, compilation.target()
        self.kept = kept
        self.forms = {value: (axis_order(kept, tensor) or (), tensor.shape) for value, tensor in copies}
        self.own_form = tuple(range(len(kept.shape))), kept.shape

    def run(self) -> list[tuple[Value, str]]:
        if list(self.forms.values()) == [self.own_form]:  # it equals another model's, which the writer sees
            return []
        raise_ir_version(self.rewriter, 4)  # or the copies would have to stay among the inputs
        equal = (value for value, form in self.forms.items() if form == self.own_form and value.owner is self.graph)
        home = next(equal, None) or self.rewriter.add_constant(self.graph, next(iter(self.forms)).name, self.kept)
        made, left = {self.own_form: home}, []
        for value, form in self.forms.items():
            if value is not home and not is_named_outside(value):
                try:
                    made[form] = made.get(form) or self._rearranged(home, *form)
                    self._merge(value, made[form])
                except Declined as reason:
                    left.append((value, str(reason)))
        self.rewriter.erase_unused(made.values())
        return left

    def _rearranged(self, weight: Value, order: tuple[int, ...], shape: tuple[int, ...]) -> Value:
        build = Builder(self.target)
        result = weight if order == self.own_form[0] else build.op("Transpose", weight, perm=order)
        result = result if result.shape == shape else build.op("Reshape", result, list(shape))
        if reason := next(filter(None, map(self.target.preferred().why_illegal, build.nodes)), None):
            raise Declined(str(reason))
        self.rewriter.insert_before(self.graph.sink.next, build.nodes, weight.name)
        return result

    def _merge(self, copy: Value, twin: Value) -> None:
        """A toolchain may fail on a weight that has two readers, in those or in the node that it fuses them with."""
        readers, uses, target = [*copy.users(), *twin.users()], list(copy.uses), self.target.preferred()
        near = dict.fromkeys([*readers, *(user for node in readers for v in node.results for user in v.users())])
        legal = [node for node in near if node.op.known and target.violation(node) is None]
        self.rewriter.redirect(uses, twin)
        if reason := next(filter(None, map(target.violation, legal)), None):
            self.rewriter.redirect(uses, copy)
            raise Declined(str(reason))
        path = f"{(copy.graph or self.graph).path}/%{copy.name}"
        self.rewriter.record("share_weight", Kind.REWRITE, path, f"'{twin.name}' is read in its place")
        self.rewriter.erase_unused([copy])


def _weights(compilation: Compilation) -> Iterator[tuple[Value, Tensor]]:
    constants = compilation.infer().constants
    for graph in compilation.model.graph.graphs():
        for value in graph.values():
            if isinstance(tensor := constants.stored(value), Tensor) and _is_weight(tensor) and value.is_used:
                yield value, tensor


def _is_weight(tensor: Tensor) -> bool:
    return is_comparable(tensor) and tensor.size > _LARGEST_PARAMETER


def _is_packed(weight: Value) -> bool:
    """Whether all that read it, as it is or dequantized, keep it in a layout of their own."""

    def packs(node: Node) -> bool:
        if node.op.traits.isdisjoint({"converts", "quantizing"}):
            return "packs_weights" in node.op.traits
        return all("packs_weights" in user.op.traits for user in node.result.users())

    return all(map(packs, weight.users()))


def _inline_functions_with_twins(compilation: Compilation, earlier: Sequence[Tensor]) -> None:
    """A function sees nothing outside it."""

    def held(body: Graph) -> list[Tensor]:
        stored = [*map(literal_of, body.walk()), *(v.tensor for graph in body.graphs() for v in graph.initializers)]
        return [tensor for tensor in stored if isinstance(tensor, Tensor) and _is_weight(tensor)]

    inner = {function: held(function.body) for function in compilation.model.functions.values()}
    if any(inner.values()):
        outer = [*filter(_is_weight, earlier), *held(compilation.model.graph)]
        twins = {t for group in twin_groups([*outer, *(t for own in inner.values() for t in own)]) for t in group}
        if any(not twins.isdisjoint(own) for own in inner.values()):
            compilation.inline()
