"""What a rule may ask about values and the target."""

from __future__ import annotations

import numpy as np

from onnxc.analysis.bounds import Bounds, Premise
from onnxc.analysis.weights import file_range, sample
from onnxc.ir import Array, Dim, DType, Node, Tensor, Value
from onnxc.rewrite.rule import Declined
from onnxc.target import Target


class Queries:
    """The half of a Builder that builds nothing. Where a fact is needed and not known, the rule is declined."""

    target: Target

    @property
    def opset(self) -> int:
        """The default-domain opset that the result is built for."""
        return self.target.opsets.get("", 0)

    @property
    def counting_limit(self) -> int:
        """The integer up to which float32 counts exactly on the target: 2**24, or 2048 if it computes in float16."""
        return self.target.whole_numbers(DType.f32)[1]

    def has_op(self, key: str) -> bool:
        """Whether the target takes the op, which may be of any domain: "Gelu", "com.microsoft.Attention"."""
        return self.target.has_op(key)

    def is_legal(self, node: Node) -> bool:
        """Whether the target takes this very node, with its types and attributes. Its version does not count."""
        return self.target.preferred().violation(node) is None

    def dtype(self, value: Value) -> DType:
        if value.dtype is None:
            raise Declined(f"the element type of '{value.name or 'a computed value'}' is not known")
        return value.dtype

    def rank(self, value: Value) -> int:
        if value.rank is None:
            raise Declined(f"the rank of '{value.name or 'a computed value'}' is not known")
        return value.rank

    def data(self, value: Value) -> Array:
        """A value's elements. The rule is declined if they are not known at compile time."""
        if (array := self.try_data(value)) is None:
            raise Declined(f"'{value.name}' is not known at compile time")
        return array

    def try_data(self, value: Value) -> Array | None:
        return self.target.inference.constants.of(value)

    def symbolic_data(self, value: Value) -> tuple[Dim, ...] | None:
        """The flat elements of a small integer tensor, such as a shape: numbers, expressions, or None if unknown."""
        return self.target.inference.elements(value)

    def bounds(self, value: Value, premise: Premise | None = None) -> Bounds:
        """What can be proved of its elements. A `premise` gives the bounds that are granted for some values."""
        analysis = self.target.bounds
        return (analysis.given(premise) if premise else analysis).of(value)

    def is_stored(self, value: Value) -> bool:
        """Whether it is a dense initializer or Constant, rather than computed. Reads no data."""
        return isinstance(self.target.inference.constants.stored(value), Tensor)

    def is_filled(self, value: Value, number: float) -> bool:
        """Whether every element is known to equal a number. A sample decides most weights that are on disk."""
        tensor = self.target.inference.constants.stored(value)
        if isinstance(tensor, Tensor) and file_range(tensor) is not None:
            sampled = np.frombuffer(sample(tensor), self.dtype(value).numpy)
            if not np.all(sampled == number):
                return False
        array = self.try_data(value)
        if array is None or array.dtype == object or (array.size and array.item(0) != number):
            return False
        return bool(np.all(array == number))
