"""Substitutes types that a toolchain has for the element types that it lacks."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from onnxc.ir import DType, Node, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.casts.conversion import convert
from onnxc.rewrite.casts.narrowing import Narrowing, assumption_for
from onnxc.rewrite.casts.placement import Caster
from onnxc.rewrite.casts.widening import between_casts, holds, substitutes_of
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, Mark, OpRef, Plan, Rule, Site
from onnxc.target import Target
from onnxc.target.description import Description

ASSUMPTIONS = frozenset({"ordered-comparisons", "small-integers", "single-precision"})
"""Those that a conversion may need."""
_FOR_INTEGERS = (DType.i32, DType.i64, DType.f32)
_FOR_OTHERS = (DType.f32,)


class TypeConverter:
    def __init__(self, description: Description, rewriter: Rewriter, target: Target) -> None:
        self.description = description
        self.rewriter = rewriter
        self.target = target
        self._narrowing = cache(lambda narrow: Narrowing(narrow, target))
        self._exact: set[Node] = set()
        """Casts whose operand is known to hold only values of the result's type."""

    def lacks(self, dtype: DType | None) -> bool:
        types = self.description.types
        return dtype is not None and types is not None and dtype not in types

    def substitute(self, value: Value) -> DType | None:
        """What stands in for its type, if that is lacking. A narrower one needs a proof or an assumption."""
        found = self._candidate(value.dtype)
        return found if found and self.assumptions(value, found) <= self.target.assumptions else None

    def _candidate(self, dtype: DType | None) -> DType | None:
        if dtype is None or not self.lacks(dtype) or not (dtype.is_int or dtype.is_float or dtype is DType.bool):
            return None
        others = _FOR_INTEGERS if dtype.is_int else _FOR_OTHERS
        return next((other for other in others if not self.lacks(other)), None)

    def assumptions(self, value: Value, substitute: DType) -> frozenset[str]:
        """What the substitute takes for granted."""
        dtype = value.dtype
        if dtype is None or (dtype.is_float and dtype.bits <= substitute.bits):
            return frozenset()
        return frozenset(() if self._narrowing(substitute).is_harmless(value) else [assumption_for(dtype)])

    def missing_for(self, node: Node) -> frozenset[str]:
        """The assumptions without which the node's values have no substitute. An input of ids needs none."""
        values = (
            v for v in (*node.operands, *node.results) if not (v.is_input and v.dtype in self.description.id_types)
        )
        needs = (self.assumptions(value, other) for value in values if (other := self._candidate(value.dtype)))
        return frozenset[str]().union(*needs) - self.target.assumptions

    def touches(self, node: Node) -> bool:
        """Whether a type that is lacking flows in or out at run time."""
        stored = self.target.inference.constants.stored
        return any(self.lacks(value.dtype) and stored(value) is None for value in (*node.operands, *node.results))

    def tolerates(self, node: Node) -> bool:
        """A test for NaN stays: it would become comparisons, whose conversion assumes that there is no NaN."""
        return self.is_bridge(node) or "detects_nan" in node.op.traits

    def casts_a_lacking_type(self, node: Node) -> bool:
        return node.op.key == "Cast" and self.touches(node)

    def is_bridge(self, node: Node) -> bool:
        """A Cast out of a lacking type, or one into it that a later Cast may look through."""
        if node.op.key != "Cast" or not node.op.known:
            return False
        source, result = node.operands[0].dtype, node.result.dtype
        if source is None or result is None or not self.lacks(result):
            return self.lacks(source)
        is_rounding = source.is_float and result.is_float
        return node in self._exact or is_rounding or result is DType.f64 or holds(result, source)

    def rules(self, given: Iterable[Rule]) -> list[Rule]:
        """The given rules, whose last Casts are exact by design, and one that only changes a node's types."""
        keys = dict.fromkeys(op for op in self.target.registry.names(""))
        return [*(_WithExactCasts(rule, self._exact) for rule in given), _InSubstitutes(self, self._exact, keys)]

    def convert_interface(self) -> list[str]:
        """Returns each change in words."""
        details = []
        graph, caster = self.rewriter.model.graph, Caster(self.rewriter, self.target)
        for role, values in (("input", graph.inputs), ("output", graph.outputs)):
            for value in dict.fromkeys(values):
                old = value.dtype
                if old is None or value.tensor is not None or (new := self.substitute(value)) is None:
                    continue
                if role == "input" and old in self.description.id_types:
                    continue
                detail = f"{role} '{value.name}' becomes {new}, since {self.description.name} has no {old}"
                self.rewriter.record("interface_type", Kind.ADAPT, graph.path, detail)
                details.append(detail)
                for name in self.assumptions(value, new):
                    self.rewriter.assumptions.setdefault(name, []).append(graph.path)
                if role == "output":
                    caster.feed([use for use in value.uses if use[0] is graph.sink], value, new)
                    continue
                if bridge := caster.retype_input(value, new):
                    self._exact.add(bridge)
        return details

    def cancel_bridges(self) -> None:
        for node in self.rewriter.model.graph.walk():
            if node.graph is None or node.op.key != "Cast" or (dtype := node.result.dtype) is None:
                continue
            source = node.operands[0]
            while (bridge := source.producer) and self.lacks(source.dtype) and self.is_bridge(bridge):
                source = bridge.operands[0]
            if source is not node.operands[0] and not (self.lacks(dtype) and not self.is_bridge(node)):
                builder = Builder(self.target)
                plan = builder.plan([convert(builder, source, dtype, fold=False)])
                self._exact.update(plan.nodes if self.lacks(dtype) else ())
                self.rewriter.record("cancel_casts", Kind.ADAPT, node.path)
                self.rewriter.replace(node, plan, self.target)


class _WithExactCasts(Rule):
    def __init__(self, rule: Rule, exact: set[Node]) -> None:
        self.name, self.kind, self.roots = rule.name, rule.kind, rule.roots
        self._rule, self._exact = rule, exact

    def apply(self, site: Site) -> Plan | Mark | None:
        plan = self._rule.apply(site)
        if isinstance(plan, Plan):
            self._exact.update(_last_casts(plan))
        return plan


class _InSubstitutes(Rule):
    """The same op on the substitutes, where its traits say that it computes the same there."""

    name, kind = "substitute_types", Kind.ADAPT

    def __init__(self, converter: TypeConverter, exact: set[Node], keys: Iterable[str]) -> None:
        self.roots = [OpRef(key) for key in keys]
        self._converter, self._exact = converter, exact

    def apply(self, site: Site) -> Plan | None:
        node, converter = site.node, self._converter
        lacking = [value for value in (*node.operands, *node.results) if converter.lacks(value.dtype)]
        wanted = {v: new for v in lacking if _is_computed(v, site) and (new := converter.substitute(v))}
        substitutes = substitutes_of(node, wanted, site.target)
        # Whatever shares its type with a converted value goes along, and needs a proof too.
        assumed = frozenset[str]().union(*(converter.assumptions(value, new) for value, new in substitutes.items()))
        if not substitutes or not assumed <= site.target.assumptions:
            return None
        if (plan := between_casts(node, substitutes, site.target)) is None:
            return None
        plan.assumptions |= assumed
        # A narrow integer wraps, and only the Cast back to it does that.
        wraps = "exact_in_wider_types" not in node.op.traits
        self._exact.update(cast for cast in _last_casts(plan) if not (wraps and _is_narrow_integer(cast.result)))
        return plan


def _last_casts(plan: Plan) -> list[Node]:
    return [node for node in plan.nodes if node.op.key == "Cast" and node.result in plan.results]


def _is_computed(value: Value, site: Site) -> bool:
    return site.target.inference.constants.stored(value) is None


def _is_narrow_integer(value: Value) -> bool:
    return value.dtype is not None and value.dtype.is_int and value.dtype.bits < 32
