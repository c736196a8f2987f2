"""Carries the values of element types that a toolchain lacks in types that it has."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from onnxc.ir import DType, Node, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.casts.conversion import convert
from onnxc.rewrite.casts.placement import Caster
from onnxc.rewrite.casts.widening import holds, in_carriers
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, Mark, OpRef, Plan, Rule, Site
from onnxc.target import Target

SMALL_INTEGERS = "small-integers"
_FOR_INTEGERS = (DType.i32, DType.i64, DType.f32)
_FOR_OTHERS = (DType.f32,)


class TypeConverter:
    """`types` are those that the toolchain has."""

    def __init__(self, types: Collection[DType], rewriter: Rewriter, target: Target) -> None:
        self.types = types
        self.rewriter = rewriter
        self.target = target
        self._exact: set[Node] = set()
        """Casts whose operand is known to hold only values of the result's type."""

    def lacks(self, dtype: DType | None) -> bool:
        return dtype is not None and dtype not in self.types

    def carrier(self, dtype: DType | None) -> DType | None:
        """What stands in for a type that is lacking. An integer may get one with fewer bits, on an assumption."""
        if dtype is None or not self.lacks(dtype) or not (dtype.is_int or dtype.is_float or dtype is DType.bool):
            return None
        found = next(
            (other for other in (_FOR_INTEGERS if dtype.is_int else _FOR_OTHERS) if not self.lacks(other)), None
        )
        return (
            None
            if found and _needs_small_integers(dtype, found) and SMALL_INTEGERS not in self.target.assumptions
            else found
        )

    def touches(self, node: Node) -> bool:
        """Whether a type that is lacking flows in or out at run time."""
        stored = self.target.inference.constants.stored
        return any(self.lacks(value.dtype) and stored(value) is None for value in (*node.operands, *node.results))

    def tolerates(self, node: Node) -> bool:
        """A test for NaN would be rewritten as comparisons, and those are converted on the assumption that none is."""
        return self.is_bridge(node) or "detects_nan" in node.op.traits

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
        return [*(_WithExactCasts(rule, self._exact) for rule in given), _InCarriers(self, self._exact, keys)]

    def convert_interface(self, toolchain: str) -> list[str]:
        """Returns each change in words."""
        details = []
        graph, caster = self.rewriter.model.graph, Caster(self.rewriter, self.target)
        for role, values in (("input", graph.inputs), ("output", graph.outputs)):
            for value in dict.fromkeys(values):
                old = value.dtype
                if old is None or value.tensor is not None or (new := self.carrier(old)) is None:
                    continue
                detail = f"{role} '{value.name}' becomes {new}, since {toolchain} has no {old}"
                self.rewriter.record("interface_type", Kind.ADAPT, graph.path, detail)
                details.append(detail)
                if _needs_small_integers(old, new):
                    self.rewriter.assumptions.setdefault(SMALL_INTEGERS, []).append(graph.path)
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


class _InCarriers(Rule):
    """The same op on the carriers, where its traits say that it computes the same there."""

    name, kind = "carry_types", Kind.ADAPT

    def __init__(self, converter: TypeConverter, exact: set[Node], keys: Iterable[str]) -> None:
        self.roots = [OpRef(key) for key in keys]
        self._converter, self._exact = converter, exact

    def apply(self, site: Site) -> Plan | None:
        node, carrier = site.node, self._converter.carrier
        wanted = {
            v: new for v in (*node.operands, *node.results) if (new := carrier(v.dtype)) and _is_computed(v, site)
        }
        if not wanted or (plan := in_carriers(node, wanted, site.target)) is None:
            return None
        if any(value.dtype and _needs_small_integers(value.dtype, new) for value, new in wanted.items()):
            plan.assumptions |= {SMALL_INTEGERS}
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


def _needs_small_integers(dtype: DType, carrier: DType) -> bool:
    return dtype.is_int and not holds(carrier, dtype)
