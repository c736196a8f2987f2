"""Converts a whole graph for a toolchain that lacks an element type, or has a largest rank.

No single node can be made legal there, since its neighbours still use what the toolchain lacks. So each node is
rewritten between *bridges*, which are Casts and Reshapes that are tolerated for the moment. The bridge that leaves one
node then cancels against the one that enters the next. A bridge that is left over is a blocker like any other.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from onnxc.ir import Node, OpDef, Value
from onnxc.passes.legalize.substitutes import ASSUMPTIONS, TypeConverter
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.blockers import Blocker
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rule import Declined, Rule
from onnxc.target import Cause, Constraint, Reason, Target
from onnxc.target.description import Description


@dataclass(frozen=True)
class _Tolerant(Constraint):
    """The constraints of another target, but for the nodes that are tolerated."""

    strict: Target
    is_tolerated: Callable[[Node], bool]
    tolerates_types: bool

    def cannot_compute(self, value: Value) -> Reason | None:
        reasons = (constraint.cannot_compute(value) for constraint in self.strict.constraints)
        lacks = (reason for reason in reasons if reason and reason.cause is Cause.TYPE)
        return None if self.tolerates_types else next(lacks, None)

    def excludes(self, key: str) -> Reason | None:
        return next(filter(None, (constraint.excludes(key) for constraint in self.strict.constraints)), None)

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        return None if self.is_tolerated(node) else self.strict.violation(node)


def convert_graph(compilation: Compilation, description: Description) -> list[Blocker]:
    """Converts the nodes that are still illegal: types first, then ranks. Simplifying then cancels the Reshapes.

    Returns the nodes whose types it could not convert, with what kept it from that.
    """
    conversion = _Conversion(compilation, description)
    blockers = conversion.convert_types() if description.types is not None else []
    conversion.convert_ranks()
    return blockers


class _Conversion:
    def __init__(self, compilation: Compilation, description: Description) -> None:
        self._compilation, self._description = compilation, description
        self._graph, self._rewriter = compilation.model.graph, compilation.rewriter

    def convert_types(self) -> list[Blocker]:
        compilation = self._compilation
        converter = TypeConverter(self._description, self._rewriter, compilation.target())
        outputs = (value for value in self._graph.outputs if converter.substitute(value))
        compilation.substituted_outputs |= {value.name: value.dtype for value in outputs if value.dtype}
        for change in converter.convert_interface():
            compilation.note("interface-changed", change)
        left = self._type_legalizer(converter, compilation.target()).run(self._graph, self._rewriter)
        blockers = self._with_remedies([blocker for blocker in left if converter.touches(blocker.node)])
        converter.cancel_bridges()
        return blockers

    def convert_ranks(self) -> None:
        def is_bridge(node: Node) -> bool:
            return node.op.key == "Reshape" and self._is_too_high(node)

        rules = self._compilation.builtin_rules("legalize/whole_graph/ranks.pat")
        self._legalizer(_Tolerant(self._compilation.target(), is_bridge, tolerates_types=False), rules).run(
            self._graph, self._rewriter
        )

    def _with_remedies(self, blockers: list[Blocker]) -> list[Blocker]:
        """Tries the first node of each op under all assumptions, so that a remedy names just those that work."""
        target = self._compilation.target()
        trusting = replace(target, assumptions=target.assumptions | ASSUMPTIONS)
        legalizer = self._type_legalizer(TypeConverter(self._description, self._rewriter, trusting), trusting)
        needs: dict[OpDef, frozenset[str]] = {}
        for node in (blocker.node for blocker in blockers if blocker.node.op not in needs):
            needs[node.op] = frozenset()
            with suppress(Declined):
                (plan := legalizer.plan(node)).discard()
                needs[node.op] = frozenset(plan.assumptions) - target.assumptions
        return [replace(blocker, allowed_by=needs[blocker.node.op]) for blocker in blockers]

    def _type_legalizer(self, converter: TypeConverter, strict: Target) -> Legalizer:
        def is_tolerated(node: Node) -> bool:
            return converter.tolerates(node) or (self._is_too_high(node) and not converter.touches(node))

        rules = converter.rules(self._compilation.builtin_rules("legalize/whole_graph/types"))
        return self._legalizer(_Tolerant(strict, is_tolerated, tolerates_types=True), rules)

    def _legalizer(self, tolerant: _Tolerant, rules: list[Rule]) -> Legalizer:
        places = ["legalize/whole_graph/broadcasts.pat"] if self._description.explicit_broadcasts else []
        target = replace(tolerant.strict, constraints=(tolerant,))
        return self._compilation.legalizer(target, first=[*self._compilation.builtin_rules(*places), *rules])

    def _is_too_high(self, node: Node) -> bool:
        most = self._description.max_rank
        return most is not None and any((value.rank or 0) > most for value in (*node.operands, *node.results))
