"""Converts a whole graph for a toolchain that lacks an element type, or has a largest rank.

No single node can be made legal there, since its neighbours still use what the toolchain lacks. So each node is
rewritten between *bridges*, which are Casts and Reshapes that are tolerated for the moment. The bridge that leaves one
node then cancels against the one that enters the next. A bridge that is left over is a blocker like any other.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from onnxc.ir import Node
from onnxc.passes.legalize.substitutes import TypeConverter
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rule import Rule
from onnxc.target import Constraint, Reason, Target
from onnxc.target.description import Description


@dataclass(frozen=True)
class _Tolerant(Constraint):
    """The constraints of another target, but for the nodes that are tolerated."""

    strict: Target
    is_tolerated: Callable[[Node], bool]

    def excludes(self, key: str) -> Reason | None:
        return next(filter(None, (constraint.excludes(key) for constraint in self.strict.constraints)), None)

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        return None if self.is_tolerated(node) else self.strict.violation(node)


def convert_graph(compilation: Compilation, description: Description) -> None:
    """Converts the nodes that are still illegal: types first, then ranks. Simplifying then cancels the Reshapes."""
    rewriter = compilation.rewriter
    broadcasts = (
        compilation.builtin_rules("legalize/whole_graph/broadcasts.pat") if description.explicit_broadcasts else []
    )

    def is_too_high(node: Node) -> bool:
        ranks = (value.rank or 0 for value in (*node.operands, *node.results))
        return description.max_rank is not None and max(ranks, default=0) > description.max_rank

    def legalize(rules: list[Rule], is_tolerated: Callable[[Node], bool]) -> None:
        strict = compilation.target()
        target = replace(strict, constraints=(_Tolerant(strict, is_tolerated),))
        compilation.legalizer(target, first=[*broadcasts, *rules]).run(rewriter.model.graph, rewriter)

    if description.types is not None:
        converter = TypeConverter(description.types, rewriter, compilation.target())
        outputs = (value for value in rewriter.model.graph.outputs if converter.substitute(value))
        compilation.substituted_outputs |= {value.name: value.dtype for value in outputs if value.dtype}
        for change in converter.convert_interface(description.name):
            compilation.note("interface-changed", change)
        rules = converter.rules(compilation.builtin_rules("legalize/whole_graph/types"))
        legalize(rules, lambda node: converter.tolerates(node) or (is_too_high(node) and not converter.touches(node)))
        converter.cancel_bridges()
    legalize(
        compilation.builtin_rules("legalize/whole_graph/ranks.pat"),
        lambda node: node.op.key == "Reshape" and is_too_high(node),
    )
