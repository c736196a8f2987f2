"""fold: replace what can be computed at compile time by its result, unless the file would grow."""

from __future__ import annotations

import math
from dataclasses import dataclass

from onnxc.analysis.fold.constants import literal_of, static_shape
from onnxc.analysis.weights import file_range, stored_bytes
from onnxc.ir import ArrayTensor, DType, Model, Node, Tensor, Value
from onnxc.passes.simplify.branches import inline_branches
from onnxc.passes.simplify.cleanup import Cleanup, cleanups, is_named_outside, until_stable
from onnxc.passes.simplify.footprint import header_bytes, model_bytes, node_bytes
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, Plan
from onnxc.serde.spill import spilled

_ALWAYS_FOLDED_BYTES = 128
"""Results of up to this many bytes, such as shapes, are always folded."""
_MOST_SPENT = 1 << 16
"""How much of what other edits saved a single node may use up."""
_MOST_SIBLINGS = 16
_MOST_DEPTH = 8


@dataclass(frozen=True)
class Fold(Pass):
    name = "fold"

    def run(self, compilation: Compilation) -> None:
        savings = Savings(compilation.model)

        def fold_all() -> None:
            savings.measure_again()
            for cleanup in cleanups(compilation):
                inline_branches(cleanup)
                fold_constants(cleanup, savings)

        until_stable(compilation, fold_all)


class Savings:
    """The bytes by which the model has shrunk. Measuring takes a walk, so it is put off until a fold asks."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._original = model_bytes(model)
        self._left: int | None = None

    def measure_again(self) -> None:
        self._left = None

    def covers(self, growth: int) -> bool:
        if growth > _MOST_SPENT:
            return False
        if self._left is None:
            self._left = self._original - model_bytes(self._model)
        return growth <= self._left

    def spend(self, growth: int) -> None:
        if self._left is not None and growth > 0:
            self._left -= growth


def fold_constants(cleanup: Cleanup, savings: Savings) -> None:
    folder = _Folder(cleanup, savings)
    for node in cleanup.root.walk():
        if node.graph is None or not node.op.known:
            continue
        if node.op.key == "Constant":
            folder.store(node)
        elif folder.is_foldable(node):
            folder.fold(node)


class _Folder:
    def __init__(self, cleanup: Cleanup, savings: Savings) -> None:
        self.cleanup = cleanup
        self.savings = savings
        self.constants = cleanup.constants
        # A function has no initializers, and at IR version 3 each one would be listed as an input.
        self.wants_initializers = cleanup.root is cleanup.model.graph and cleanup.model.ir_version >= 4
        self.too_large: set[Value] = set()
        """Constants that stay computed. What is made from them may still be small enough."""

    def store(self, node: Node) -> None:
        tensor = literal_of(node) if self.wants_initializers else None
        if not isinstance(tensor, Tensor) or not (results := node.results) or is_named_outside(results[0]):
            return
        # A list holds integers in fewer bytes.
        if "value_ints" not in node.attrs or tensor.nbytes <= _ALWAYS_FOLDED_BYTES:
            self.cleanup.replace("store_constant", node, Plan([], [Value(tensor=tensor)]))

    def is_foldable(self, node: Node) -> bool:
        """Reads nothing. Inference knows some results, such as a Shape's, whose inputs are not constant."""
        for value in node.outputs:
            if value is not None and value.data is None and not self._can_compute(node):
                return False
        return "quantizing" not in node.op.traits and not any(value.pinned for value in node.results)

    def _can_compute(self, node: Node) -> bool:
        for value in node.inputs:
            if value and value.data is None and value not in self.too_large:
                is_computed = value.producer is not None and value.producer.op.key != "Constant"
                if is_computed or self.constants.stored(value) is None:
                    return False
        # A rule drops an Identity without reading the weight.
        return self.constants.can_evaluate(node) and (node.op.key != "Identity" or node.result.is_output)

    def fold(self, node: Node) -> None:
        wanted = [value for value in node.results if value.is_used]
        if not wanted or self.cleanup.rewriter.limit == 0:
            return
        foreseen = self._bytes(wanted)
        if foreseen is not None and self._growth(node, wanted, foreseen) is None:
            self.too_large.update(wanted)
            return
        arrays = [self.constants.of(value) for value in wanted]
        tensors: list[Tensor] = [ArrayTensor(array) for array in arrays if array is not None]
        if len(tensors) < len(wanted):
            return
        growth = self._growth(node, wanted, sum(map(stored_bytes, tensors)))
        if growth is None:
            self.too_large.update(wanted)
            return
        if any(file_range(self.constants.stored(value)) for value in node.operands):
            tensors = [spilled(tensor.numpy()) for tensor in tensors]
        if plan := self._plan(node, dict(zip(wanted, tensors))):
            self.savings.spend(growth)
            self.cleanup.replace("fold_constant", node, plan)
            for value in wanted:
                self.constants.forget(value)

    def _plan(self, node: Node, tensors: dict[Value, Tensor]) -> Plan | None:
        builder = Builder(self.cleanup.target)
        results: dict[Value | None, Value] = {}
        for value, tensor in tensors.items():
            try:
                results[value] = builder.op("Constant", value=tensor) if value.is_output else Value(tensor=tensor)
            except Declined:
                return None
        if not all(map(self.cleanup.target.is_legal, builder.nodes)):  # the oldest Constant holds only floats
            return None
        return Plan(builder.nodes, [results.get(value) for value in node.outputs])

    def _growth(self, node: Node, wanted: list[Value], size: int) -> int | None:
        """By how much storing `size` bytes in the node's place grows the file; None if that is too much."""
        if size <= _ALWAYS_FOLDED_BYTES:
            return size
        growth = size + sum(map(header_bytes, wanted)) - self._freed(node, _MOST_DEPTH)
        return growth if growth <= 0 or self.savings.covers(growth) else None

    def _freed(self, node: Node, depth: int) -> int:
        """The bytes that go with the node: its own, and those of the constants that serve only it."""
        total = node_bytes(node)
        for value in dict.fromkeys(node.operands):
            if len(value.uses) > _MOST_SIBLINGS or value.pinned:
                continue
            others = [user for user in value.users() if user is not node]
            if (tensor := self.constants.stored(value)) is not None:
                total += self._share(header_bytes(value) + stored_bytes(tensor), others)
            elif depth and not others and value in self.too_large and value.producer:
                total += self._freed(value.producer, depth - 1) if len(value.producer.results) == 1 else 0
        return total

    def _share(self, size: int, others: list[Node]) -> int:
        """What is left of a weight's bytes once its other users are folded too, as the slices of one are."""
        if not all(other.op.known and self.is_foldable(other) for other in others):
            return 0
        results = [value for other in others for value in other.results]
        taken = self._bytes(results)
        if taken is None or taken >= size or not all(map(self.constants.is_constant, results)):
            return 0
        return size - taken

    @staticmethod
    def _bytes(values: list[Value]) -> int | None:
        """Their size by their types alone."""
        total = 0
        for value in values:
            if value.dtype is None or value.dtype is DType.string or (dims := static_shape(value)) is None:
                return None
            total += math.prod(dims) * value.dtype.bits // 8
        return total
