"""Takes choices to the target's own ops, by its rules, and tells which choices it can run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence

from onnxc.ir import Model, Node, Value
from onnxc.ir.clone import Twins
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.emission import Emission
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.conditions import Conditions
from onnxc.rewrite.rule import Declined, Kind, Rule, RuleSet
from onnxc.search.excerpt import Excerpt


class Lowering:
    """Each file of rules runs to its end before the next. Their `illegal` rules name what should not be left."""

    def __init__(self, compilation: Compilation, files: Sequence[Sequence[Rule]]) -> None:
        self._compilation = compilation
        self._files = [[rule for rule in rules if rule.kind is not Kind.ILLEGAL] for rules in files]
        leftovers = RuleSet(
            (rule for rules in files for rule in rules if rule.kind is Kind.ILLEGAL), compilation.registry
        )
        self._leftovers = Conditions("quantization", leftovers)
        self._obstacles: dict[Hashable, str] = {}

    def write(self, choices: Collection[Choice], compilation: Compilation, twin: Callable[[Value], Value]) -> None:
        Emission(compilation.rewriter, compilation.target(), twin).write(choices)
        for rules in self._files if choices else ():
            compilation.rewrite(rules, is_measured=True)

    def write_in_copy(self, choices: Collection[Choice], copy: Model, twins: Twins) -> Compilation:
        fork = self._compilation.fork(copy)
        fork.rewriter.limit = None
        self.write(choices, fork, twins.__getitem__)
        return fork

    def obstacle(self, choice: Choice) -> str:
        """Why the target would not run it, or not in integers. Like layers get the answer of the first."""
        key = choice.form, choice.smoothing.passes, *map(_likeness, choice.site.nodes)
        if key not in self._obstacles:
            self._obstacles[key] = self._try(choice)
        return self._obstacles[key]

    def _try(self, choice: Choice) -> str:
        excerpt = Excerpt(self._compilation.model, choice.site.nodes, keeps_shapes=True)
        try:
            fork = self.write_in_copy([choice], excerpt.model, excerpt.twins)
        except Declined as why:
            return str(why)
        target, folded = fork.target().constrained(self._leftovers), set[Value]()
        for node in fork.model.walk():
            # What runs once, as the model loads, may well be left to a fallback.
            if is_folded := choice.form.expands_on_load and all(v.tensor or v in folded for v in node.operands):
                folded.update(node.results)
            if reason := (target if is_folded else target.preferred()).why_illegal(node):
                return str(reason)
        return ""


def _likeness(node: Node) -> Hashable:
    """The numbers in a clamp's bounds decide whether a kernel can take it in."""
    return (
        node
        if "clamps" in node.op.traits and node.inputs[1:]
        else (node.op, repr(node.attrs), *(v.type for v in node.operands))
    )
