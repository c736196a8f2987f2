"""Says why a model cannot be written for a target, and what a user can do about it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from onnxc.analysis.dataflow import needed_for
from onnxc.assumptions import MEANINGS
from onnxc.ir import Diagnostic, Node, Value
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.opsets import Leftovers
from onnxc.passes.legalize.static_shapes import dims_to_pin
from onnxc.passes.legalize.substitutes import TypeConverter
from onnxc.passes.legalize.tails import cut_before
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.blockers import Blocker, Obstacle
from onnxc.target.description import Description


def explain(
    compilation: Compilation, description: Description, left: Leftovers, unconverted: Sequence[Blocker]
) -> Iterator[Diagnostic]:
    """`unconverted` has the true obstacles of the nodes that are now blocked by their types."""
    if left.blockers:
        explainer = _Explainer(compilation, description, left.blockers)
        blockers = explainer.causes({blocker.node: blocker for blocker in unconverted})
        yield from grouped(blockers, "target-blocker", explainer.fault, explainer.remedy, with_cause=True)
    for value, role, since in left.types:
        message = f"{role} '{value.name}' is {value.type or value.declared}, a type that needs opset {since}"
        yield Diagnostic("type-too-new", message, value.graph.path if value.graph else "", "export it in another type")


class _Explainer:
    def __init__(self, compilation: Compilation, description: Description, blockers: list[Blocker]) -> None:
        self._model, self._description, self._blockers = compilation.model, description, blockers
        self._target = compilation.target()
        self._converter = TypeConverter(description, compilation.rewriter, self._target)
        self._cut = cut_before(self._model.graph, [blocker.node for blocker in blockers])

    def causes(self, unconverted: dict[Node, Blocker]) -> list[Blocker]:
        """Leaves out the Casts that stay only because a neighbour does."""
        is_cast = self._converter.casts_a_lacking_type
        culprits = {blocker.node for blocker in self._blockers if not is_cast(blocker.node)} | unconverted.keys()
        found = []
        for blocker in self._blockers:
            node = blocker.node
            if node in culprits or culprits.isdisjoint([node.operands[0].producer, *node.result.users()]):
                found.append(self._in_plain_words(unconverted.get(node, blocker)))
        return found

    def fault(self, node: Node) -> str:
        return f"{node.op} cannot be written for {self._description.name}"

    def remedy(self, group: list[Blocker]) -> str:
        operands = [value for blocker in group for value in blocker.node.operands]
        if any(value.is_input and value.tensor for value in operands) and self._model.ir_version >= 4:
            return "a weight is also an input, so it is not constant; add the freeze-initializers pass"
        ways = list(self._facts_to_give(operands, sorted({name for blocker in group for name in blocker.allowed_by})))
        if dims_to_pin(self._model, "") and any(not isinstance(d, int) for v in operands for d in v.shape or ()):
            ways.append("pin the inputs' dims with --input-shape")
        if self._cut:
            flag = shlex.quote("--extract-to=" + ",".join(self._cut))
            ways.append(f"cut off the blocked tail with {flag}, and compute it in your program")
        return "; or ".join(ways or ["export the model without this op", "give an adapt rule with --patterns"])

    def _in_plain_words(self, blocker: Blocker) -> Blocker:
        node, converter = blocker.node, self._converter
        output = next((value for value in node.results if value.is_output), None)
        needed = blocker.allowed_by
        if converter.casts_a_lacking_type(node):
            needed |= converter.missing_for(node)
        if needed:
            reason = f"a form in the types that it has is right only if {_facts(needed)}, and nothing proves that"
        elif "detects_nan" in node.op.traits and converter.touches(node):
            reason = "it has no comparisons, and arithmetic cannot tell a NaN from a number"
        elif output and 0 in (output.shape or ()):
            reason = f"the output '{output.name}' is always empty, and it cannot give an empty tensor in this way"
        else:
            return blocker
        return replace(blocker, obstacles=(Obstacle(reason),), allowed_by=needed)

    def _facts_to_give(self, operands: list[Value], assumptions: list[str]) -> Iterator[str]:
        """An input's range is a proof, and the only way where the toolchain reads integers through a table."""
        sources = needed_for(operands, ())
        inputs = [value for value in self._model.graph.inputs if value in sources and value.tensor is None]
        unbounded = [value for value in inputs if self._is_unbounded(value)]
        ids = [value for value in unbounded if value.dtype in self._description.id_types]
        needs_table = bool(ids) and ("small-integers" in assumptions or not set(ids).isdisjoint(operands))
        if "ordered-comparisons" not in assumptions:
            unbounded = [value for value in unbounded if value.dtype and value.dtype.is_int]
        if unbounded and (needs_table or set(assumptions) - {"single-precision"}):
            flags = (shlex.quote(f"--input-range={v.name}:{0 if v in ids else 'LOW'},HIGH") for v in unbounded)
            yield f"bound the inputs with {' '.join(flags)}"
        if assumptions and not needs_table:
            yield f"if you know that to hold, give --assume={','.join(assumptions)}"

    def _is_unbounded(self, value: Value) -> bool:
        bounds = self._target.bounds.of(value)
        if value.dtype is None or not value.dtype.is_int:
            return not bounds.is_finite
        return bounds.low < 0 or bounds.high >= 2**24


def _facts(assumptions: Iterable[str]) -> str:
    return ", and if ".join(MEANINGS[name] for name in sorted(assumptions))
