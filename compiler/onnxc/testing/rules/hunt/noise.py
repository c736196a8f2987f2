"""How far the left side's own result can be trusted, on one set of inputs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Array, DType, TensorType
from onnxc.rewrite.rule import RuleSet
from onnxc.runtime.backends.base import RunError, RunResult, UnsupportedError
from onnxc.runtime.inputs.flavours import RANGES
from onnxc.runtime.judge.tolerances import tolerances
from onnxc.testing.rules.hunt.example import Example, Role
from onnxc.testing.rules.hunt.mutations.types import PRECISION_ATTRIBUTES, all_retyped
from onnxc.testing.rules.program import Program, errors_in

_MOVE = 2.0**-10
_MOVE_IN_FLOAT16 = 2.0**-5
"""Inputs move by far more than a rounding, and the change in the result is scaled back. A smooth op thus gets its
full allowance, but a jump, as in Floor or a comparison, cannot excuse a wrong result at a tie."""
_MOVE_OF_A_LEVEL = 2.0**-7
_DRAWS = 4


class Noise:
    """Each measurement runs the left side again, when it is first asked for."""

    def __init__(self, example: Example, left: Program, helpers: RuleSet) -> None:
        self.example = example
        self.left = left
        self.helpers = helpers
        self._floats = {n: leaf.data for n, leaf in example.having(Role.DATA).items() if leaf.data.dtype.kind == "f"}

    @cached_property
    def on_reference(self) -> RunResult:
        """The result on onnx.reference. Where it differs from onnxruntime's, the right side may give either."""
        return self.left.run_on_reference([self.example.feeds])[0]

    @cached_property
    def in_float64(self) -> RunResult:
        narrow = {DType.from_numpy(data.dtype) for data in self._floats.values()} - {DType.f64}
        has_precision = any(PRECISION_ATTRIBUTES & step.attrs.keys() for step in self.example.steps)
        # Some ops have no float64, or cannot be told to compute in it.
        for wider, precisions in product([DType.f64, DType.f32], [True, False] if has_precision else [False]):
            wide = all_retyped(self.example, {*narrow, *[DType.f32] * precisions}, wider, precisions=precisions)
            is_wider = any(wide.leaves[name].data.itemsize > data.itemsize for name, data in self._floats.items())
            if (is_wider or precisions) and not isinstance(outcome := self._run(wide, [wide.feeds])[0], RunError):
                return outcome
        return UnsupportedError("there is no wider type to run it in")

    @cached_property
    def moved(self) -> list[list[RunResult]]:
        """For each float tensor, constants too, the results with that one moved a little."""
        free, rng = self._with_floats_as_inputs, np.random.default_rng(0)
        with np.errstate(all="ignore"):
            inputs = [
                free.feeds | {name: np.asarray(data * (1 + _move(data) * rng.uniform(-1, 1, data.shape)), data.dtype)}
                for name, data in self._floats.items()
                for _ in range(_DRAWS)
            ]
        outcomes = self._run(free, inputs)
        return [outcomes[start : start + _DRAWS] for start in range(0, len(outcomes), _DRAWS)]

    @cached_property
    def with_levels_moved(self) -> list[RunResult]:
        """Dequantized numbers are rounded too, but are no data. These results have each level moved by one at most."""
        leaves, rng = self.example.leaves, np.random.default_rng(0)
        read = (step.inputs[0] or "" for step in self.example.steps if "quantizing" in step.op.traits)
        levels = {name: leaves[name].data for name in read if name in leaves and leaves[name].data.dtype.kind in "iu"}
        free = self.example.with_constants([n for n, leaf in leaves.items() if leaf.is_const and n not in levels])
        draws = [
            {name: np.asarray(data ^ rng.integers(2, size=data.shape), data.dtype) for name, data in levels.items()}
            for _ in range(_DRAWS if levels else 0)
        ]
        return self._run(free, [free.feeds | draw for draw in draws]) if draws else []

    def spread_of_levels(self, moved: Sequence[Array], unmoved: Array) -> Array:
        """Like `spread`, given a result in each of `with_levels_moved`."""
        changes = [np.nan_to_num(abs(result.astype(np.float64) - unmoved), posinf=0) for result in moved]
        return np.asarray(np.max(changes, axis=0, initial=0) * tolerances(DType.f32).rounding / _MOVE_OF_A_LEVEL)

    def spread(self, moved: Sequence[Sequence[Array]], unmoved: Array) -> Array:
        """What rounding the tensors could do to each element of a result, given that result in each of `moved`."""
        total = np.zeros(unmoved.shape)
        for data, results in zip(self._floats.values(), moved):
            changes = [np.nan_to_num(abs(result.astype(np.float64) - unmoved), posinf=0) for result in results]
            total += (
                np.max(changes, axis=0, initial=0) * tolerances(DType.from_numpy(data.dtype)).rounding / _move(data)
            )
        return total

    def overflows(self, shape: tuple[int, ...]) -> Array:
        """Which elements of a result an overflow may reach. One in a value of another shape may reach any."""
        found = np.zeros(shape, bool)
        for places in self._overflows:
            found |= places if places.shape == shape else places.any()
        return found

    @cached_property
    def _overflows(self) -> list[Array]:
        """Where each float value is infinite, even with ones for the data's infinities and zeros.

        So neither a mask of -inf nor a division by zero counts, nor does the extremum of no elements.
        """
        if not all(data.size for data in self._floats.values()):
            return []
        free = self._with_floats_as_inputs
        tame = {name: np.where(np.isfinite(data) & (data != 0), data, 1) for name, data in self._floats.items()}
        tame = {name: data.astype(self._floats[name].dtype) for name, data in tame.items()}
        given, tamed = self._run(free, [free.feeds, free.feeds | tame], gives_every_float=True)
        if isinstance(given, RunError) or isinstance(tamed, RunError):
            return []
        return [np.isinf(one) & np.isinf(other) for one, other in zip(given, tamed) if one.shape == other.shape]

    @cached_property
    def _with_floats_as_inputs(self) -> Example:
        leaves = self.example.leaves
        return self.example.with_constants([n for n, leaf in leaves.items() if leaf.is_const and n not in self._floats])

    def _run(
        self, example: Example, inputs: list[dict[str, Any]], *, gives_every_float: bool = False
    ) -> list[RunResult]:
        model, _ = example.build()
        Inference(model, self.helpers.registry).run()
        if gives_every_float:
            values = (value for node in model.graph for value in node.results if isinstance(value.type, TensorType))
            model.graph.outputs = [value for value in values if value.dtype in RANGES]
        try:
            if problems := errors_in(model, self.helpers.registry):
                raise RunError(problems)
            return Program(model, self.helpers).run(inputs)
        except RunError as error:
            return [error] * len(inputs)


def _move(data: Array) -> float:
    return _MOVE_IN_FLOAT16 if data.dtype == np.float16 else _MOVE
