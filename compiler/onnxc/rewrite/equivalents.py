"""Other ways to write a legal node, for a toolchain that gets it wrong. Each has a name for target files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from onnxc.analysis.shapes.lattice import map_dims
from onnxc.ir import Attribute, DType, Node, Tensor, Type, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind, Plan, Rule
from onnxc.rewrite.workarounds import with_defaults, without_defaults
from onnxc.target import Cause, Constraint, Reason, Target
from onnxc.target.workaround import Workaround

_SPELLINGS: dict[str, Callable[[Node], dict[str, Attribute]]] = {
    "reversed_attributes": lambda node: dict(reversed(node.attrs.items())),
    "omitted_defaults": without_defaults,
    "stated_defaults": with_defaults,
}
_STATED_TYPES, _PRIVATE_COPY, _IDENTITY = "stated_types", "private_copy", "barrier_by_identity"
_IN_FLOAT32, _WIDENING = "in_float32", "widen_types"
OWN_NAMES = (*_SPELLINGS, _STATED_TYPES, _PRIVATE_COPY, _IDENTITY, _IN_FLOAT32, _WIDENING, "evaluate", "schema_body")
"""Those of the equivalents that are no rule."""


@dataclass(frozen=True)
class _Unlike(Constraint):
    """Keeps a decomposition from giving the faulty node back."""

    faulty: Workaround

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        return Reason(Cause.FORM, "the toolchain gets it wrong") if self.faulty.fits(node) else None


@dataclass(frozen=True)
class _InFloat32(Constraint):
    key: str

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        is_faulty = node.op.key == self.key and not _is_in_float32(node)
        return Reason(Cause.TYPE, "the toolchain is surest of float32") if is_faulty else None


class Equivalents:
    """Each keeps the model legal for `target`. `barriers` are rules that give an Identity another form."""

    def __init__(
        self, rewriter: Rewriter, target: Target, legalizer: Callable[[Target], Legalizer], barriers: Sequence[Rule]
    ) -> None:
        self._rewriter, self._legalizer = rewriter, legalizer
        self._target = replace(target, ignores_prefer=True)
        self._barriers = {rule.name: rule for rule in barriers}

    def of(self, group: Sequence[Node]) -> Iterator[list[Workaround]]:
        """For nodes that are wrong together, those that cost least first. Some may turn out not to apply.

        A cheap one comes for all of its places at once, so that one run tells whether it helps.
        """
        operands = [(node, slot, value) for node in group for slot, value in enumerate(node.inputs) if value]
        shared = [(n, slot) for n, slot, v in operands if _is_shared(v) and sum(u in group for u, _ in v.uses) > 1]
        edges = [(node, slot) for node, slot, value in operands if value.producer in group]
        barriers = [[Workaround.at(node, name, slot) for node, slot in edges] for name in (_IDENTITY, *self._barriers)]
        for name in _SPELLINGS:
            yield [Workaround.at(node, name) for node in group if self._can_respell(node, name)]
        yield [Workaround.at(node, _STATED_TYPES) for node in group if _unstated(node)]
        yield [Workaround.at(node, _PRIVATE_COPY, slot) for node, slot in shared]
        yield from barriers
        yield [Workaround.at(node, _IN_FLOAT32) for node in group if not _is_in_float32(node)]
        sizes = {}
        for node in group:
            for rule, plan in self._plans(node):
                sizes[Workaround.at(node, rule.name)] = len(plan.nodes)
                plan.discard()
        yield from ([each] for each in sorted(sizes, key=sizes.__getitem__))
        yield from ([each] for everywhere in barriers[1:] for each in everywhere)  # one of them may have done harm

    def apply(self, workaround: Workaround) -> int:
        """Gives the number of nodes that it changed."""
        count, name, slot = 0, workaround.by, workaround.operand
        for node in [node for node in self._rewriter.model.graph.walk() if workaround.fits(node)]:
            path = node.path
            if node.graph is not None and (self._replace(node, name) if slot is None else self._part(node, slot, name)):
                self._rewriter.record(name, Kind.ADAPT, path)
                count += 1
        return count

    def _replace(self, node: Node, name: str) -> bool:
        if name in _SPELLINGS:
            if can_respell := self._can_respell(node, name):
                self._rewriter.respell(node, _SPELLINGS[name](node))
            return can_respell
        if name == _STATED_TYPES:
            for value in (unstated := _unstated(node)):
                self._rewriter.record_type(value, portable_type(value))
            return bool(unstated)
        for _, plan in self._plans(node, name):
            self._rewriter.replace(node, plan, self._target)
            return True
        return False

    def _can_respell(self, node: Node, name: str) -> bool:
        attrs = _SPELLINGS[name](node)
        twin = Node(node.op, node.inputs, attrs, [value and Value(type=value.type) for value in node.outputs])
        return list(attrs) != list(node.attrs) and self._target.is_legal(twin)

    def _plans(self, node: Node, name: str | None = None) -> Iterator[tuple[Rule, Plan]]:
        limit = _InFloat32(node.op.key) if name == _IN_FLOAT32 else _Unlike(Workaround.at(node))
        legalizer, name = self._legalizer(self._target.constrained(limit)), _WIDENING if name == _IN_FLOAT32 else name
        for rule in legalizer.equivalents(node):
            with suppress(Declined):
                if name in (None, rule.name) and (plan := legalizer.plan_by(node, rule)):
                    yield rule, plan

    def _part(self, node: Node, slot: int, name: str) -> bool:
        """Parts the node from the producer of an operand, or from its other readers."""
        rewriter, value = self._rewriter, node.inputs[slot]
        assert value is not None and value.graph is not None
        if name != _PRIVATE_COPY:
            return self._add_barrier(node, slot, name)
        if is_shared := _is_shared(value):
            assert isinstance(value.tensor, Tensor)
            rewriter.redirect([(node, slot)], rewriter.add_constant(value.graph, value.name, value.tensor))
        return is_shared

    def _add_barrier(self, node: Node, slot: int, name: str) -> bool:
        rewriter, target, value = self._rewriter, self._target, node.inputs[slot]
        assert value is not None
        builder = Builder(target, checked=False)
        copy = builder.op("Identity", value)
        (identity,), copy.type = builder.nodes, value.type
        rewriter.insert_before(node, [identity])
        rewriter.redirect([(node, slot)], copy)
        if name == _IDENTITY and target.is_legal(identity):
            return True
        with suppress(Declined):
            if name in self._barriers and (plan := self._legalizer(target).plan_by(identity, self._barriers[name])):
                rewriter.replace(identity, plan, target)
                return True
        rewriter.redirect([(node, slot)], value)
        rewriter.erase(identity)
        return False


def portable_type(value: Value) -> Type | None:
    """Fixed dims stay fixed and free ones free, since a toolchain treats them differently. It knows no formulas."""
    return map_dims(value.type, lambda dim: dim if isinstance(dim, int) or str(dim).isidentifier() else None)


def _is_in_float32(node: Node) -> bool:
    return all(value.dtype is DType.f32 for value in node.operands[:1])


def _unstated(node: Node) -> list[Value]:
    return [value for value in node.results if value.declared is None and value.shape is not None and value.dtype]


def _is_shared(value: Value) -> bool:
    return isinstance(value.tensor, Tensor) and not value.is_input and len(value.uses) > 1
