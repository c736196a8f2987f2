"""Whether a value keeps its meaning in a type that does not hold all of its own: by proof, or on an assumption."""

from __future__ import annotations

import numpy as np

from onnxc.analysis.dataflow import data_operands
from onnxc.ir import DType, Node, Value
from onnxc.rewrite.casts.widening import holds, holds_on
from onnxc.target import Target


def assumption_for(dtype: DType) -> str:
    """The one under which a type may be narrowed without a proof."""
    return "single-precision" if dtype.is_float else "small-integers"


def ways_to_allow(dtype: DType) -> str:
    flag = f"--assume={assumption_for(dtype)}"
    if dtype.is_float:
        return f"if float32 is precise enough, give {flag}"
    return f"bound the inputs with --input-range=NAME:LOW,HIGH, or if the integers are small, give {flag}"


class Narrowing:
    """Proofs for one narrower type."""

    def __init__(self, narrow: DType, target: Target) -> None:
        self.narrow = narrow
        self._target = target
        self._exact: dict[Value, bool] = {}

    def is_harmless(self, value: Value) -> bool:
        return self.is_exact(value) or (self.narrow.is_float and self._is_rounded_anyway(value))

    def is_exact(self, value: Value) -> bool:
        """Whether the narrow type holds each of its elements."""
        known, stack = self._exact, [value]
        while stack:
            top = stack[-1]
            if top not in known:
                fits = self._fits(top)
                sources = [] if fits else self._sources(top)
                if pending := [source for source in sources if source not in known]:
                    stack += pending
                    continue
                known[top] = fits or (bool(sources) and all(known[source] for source in sources))
            stack.pop()
        return known[value]

    def _fits(self, value: Value) -> bool:
        if (dtype := value.dtype) is None:
            return False
        if holds_on(self._target, self.narrow, dtype):
            return True
        if dtype.is_int:
            return self._target.bounds.of(value).is_within(*self._target.whole_numbers(self.narrow))
        data = self._target.inference.constants.of(value) if self.narrow.is_float else None
        with np.errstate(over="ignore"):
            return data is not None and np.array_equal(data.astype(self.narrow.numpy), data, equal_nan=True)

    def _sources(self, value: Value) -> list[Value]:
        """The values whose digits it has, if it has no others. Bounds say all that an integer type needs."""
        if (node := value.producer) is None or not self.narrow.is_float:
            return []
        if "converts" in node.op.traits:
            old, new = node.operands[0].dtype, value.dtype
            may_wrap = old and new and old.is_int and new.is_int and not holds(new, old)
            return [] if may_wrap else node.operands[:1]
        keeps_digits = is_mere_move(node) or ("keeps_digits" in node.op.traits and value is node.outputs[0])
        return [each for slot, each in enumerate(node.inputs) if keeps_digits and each and _is_data(node, slot)]

    def _is_rounded_anyway(self, value: Value) -> bool:
        """Whether all that reads it, through any moves, gives the same for the nearest number of the narrow type."""
        if (maker := value.producer) and not (is_mere_move(maker) or "pointwise" in maker.op.traits):
            return False  # a sum would be rounded at each step
        pending, seen = [value], {value}
        while pending:
            each = pending.pop()
            if each.graph is None:
                return False  # a planned value has readers to come
            for node, slot in each.uses:
                if is_mere_move(node) and _is_data(node, slot):
                    pending += [result for result in node.results if result not in seen]
                    seen.update(node.results)
                elif not self._ignores_rounding(node, each):
                    return False
        return True

    def _ignores_rounding(self, node: Node, value: Value) -> bool:
        if value not in data_operands(node):
            return True
        is_integer = value.dtype is not None and value.dtype.is_int
        if "converts" in node.op.traits:
            result = node.result.dtype
            return result is self.narrow or (is_integer and result is DType.bool)
        if not is_integer or "compares" not in node.op.traits:
            return False
        # Rounding keeps the order, and makes no large integer equal to a small one.
        _, most = self._target.whole_numbers(self.narrow)
        return any(self._target.bounds.of(side).magnitude < most for side in node.operands)


def is_mere_move(node: Node) -> bool:
    return "copies_elements" in node.op.traits and node.attr("reduction", "none") == "none"


def _is_data(node: Node, slot: int) -> bool:
    """Whether an input gives the result its elements, as opposed to indices, sizes or conditions."""
    param = node.op.input_param(slot)
    return param is not None and param.type_var == node.op.outputs[0].type_var
