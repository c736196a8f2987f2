"""What the user says of a model's inputs."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, Expr
from onnxc.ir.types import dtype_within
from onnxc.runtime.inputs.numbers import Interval, numbers_within
from onnxc.runtime.inputs.sizes import dim_names, shape_of
from onnxc.runtime.runner import Runner


@dataclass(frozen=True)
class InputRequest:
    given: Sequence[Any] = ()
    """Paths, and mappings of names to arrays."""
    dims: Mapping[str, int] = field(default_factory=dict)
    ranges: Mapping[str, Interval] = field(default_factory=dict)
    axes: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """The sizes of single axes, by their input's name and their index."""
    assumptions: frozenset[str] = frozenset()

    def suiting(self, runner: Runner, *others: Runner) -> InputRequest:
        """Where another model has fixed a dim that is free in the first, generated inputs must have that size."""
        dims, axes = {}, {}
        for other, (name, type_) in itertools.product(others, runner.inputs.items()):
            shape, sizes = shape_of(type_), shape_of(other.inputs.get(name))
            for axis, (dim, size) in enumerate(zip(shape, sizes) if len(shape) == len(sizes) else ()):
                if isinstance(size, int) and isinstance(dim, Expr):
                    dims[str(dim)] = size
                elif isinstance(size, int) and dim is None:
                    axes[name, axis] = size
        return replace(self, dims=dims | dict(self.dims), axes=axes)

    def within(self, runner: Runner, old_names: Mapping[str, str]) -> InputRequest:
        """What still applies to a model whose interface has changed."""
        dims = {name: size for name, size in self.dims.items() if name in dim_names(runner)}
        ranges = {name: self.ranges[old] for name in runner.inputs if (old := old_names.get(name, name)) in self.ranges}
        return InputRequest((), dims, ranges, assumptions=self.assumptions)

    def check(self, runner: Runner) -> None:
        """Raises UsageError for a dim or a range that does not suit the model."""
        known = dim_names(runner)
        for name in () if self.given else self.dims:
            if name not in known:
                listed = f"the symbolic dims of the inputs are: {', '.join(known) or 'none'}"
                message = f"no input has a dim '{name}'"
                raise UsageError(Diagnostic("unknown-dim", message, remedy=did_you_mean(name, known) or listed))
        for name, (low, high) in self.ranges.items():
            if name not in runner.inputs:
                remedy = did_you_mean(name, runner.inputs) or f"its inputs are {', '.join(runner.inputs) or 'none'}"
                raise UsageError(Diagnostic("bad-range", f"the model has no input '{name}'", remedy=remedy))
            if numbers_within(dtype_within(runner.inputs[name]), (low, high)) is None:
                message = f"input '{name}' is {runner.inputs[name]}, which holds no number from {low:g} to {high:g}"
                raise UsageError(Diagnostic("bad-range", message, remedy="correct --input-range"))
