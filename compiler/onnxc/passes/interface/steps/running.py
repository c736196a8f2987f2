"""Runs steps apart from the model that they were put into, for verification and for translating --inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from onnxc.ir import Array, Diagnostic, DType, OnnxcError
from onnxc.passes.interface.set_io_types import dtype_named
from onnxc.passes.interface.steps.building import BuiltStep
from onnxc.passes.interface.steps.undoing import as_taken, stretched, undone
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.runners import runner_of
from onnxc.runtime.backends.base import Feeds


class _Chains:
    def __init__(self, compilation: Compilation, chains: Mapping[str, Sequence[BuiltStep]]) -> None:
        self._compilation, self._chains = compilation, chains
        self._runner = cache(partial(runner_of, compilation))

    def _run(self, built: BuiltStep, known: Feeds, data: Any) -> list[Array]:
        runner = self._runner(built.plainly().model)
        return list(runner.run(dict(zip(runner.inputs, [data, *(known[name] for name in built.arguments)]))).values())


class StepsAfter(_Chains):
    """`further` has the names of the outputs that each chain adds."""

    def __init__(
        self, compilation: Compilation, chains: Mapping[str, Sequence[BuiltStep]], further: Mapping[str, Sequence[str]]
    ) -> None:
        super().__init__(compilation, chains)
        self._further = further

    def new_outputs(self, known: Feeds) -> dict[str, Any]:
        outputs: dict[str, Any] = {}
        for name, chain in self._chains.items():
            data, further = known[name], []
            for built in chain:
                data, *more = self._run(built, {**known, **outputs}, data)
                further += more
            outputs |= {name: data, **dict(zip(self._further[name], further))}
        return outputs


class StepsBefore(_Chains):
    def old_inputs(self, feeds: Feeds) -> dict[str, Any]:
        old = dict(feeds)
        for name, chain in self._chains.items():
            for built in chain:
                (old[name],) = self._run(built, feeds, old[name])
        return old

    def new_inputs(self, feeds: Feeds, *, must_match: bool) -> dict[str, Any]:
        options, new = self._compilation.options, dict(feeds)
        for name, chain in self._chains.items():
            data = self._undone(name, feeds, np.asarray(feeds[name]), must_match)
            data = stretched(data, [options.pins.get(str(dim)) for dim in chain[0].takes.shape or ()])
            new[name] = as_taken(name, data, self._final_type(name), must_match)
        return new

    def new_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        new = {name: span for name, span in ranges.items() if name not in self._chains}
        for name in [name for name in ranges if name in self._chains]:
            chain = self._chains[name]
            shape = [dim if isinstance(dim, int) else 1 for dim in chain[-1].gives.shape or ()]
            if not any(built.arguments for built in chain):
                ends = [self._undone(name, {}, np.full(shape, end), False) for end in ranges[name]]
                ends = [as_taken(name, end, self._final_type(name), False) for end in ends]
                new[name] = float(np.min(ends)), float(np.max(ends))
        return new

    def _final_type(self, name: str) -> DType | None:
        """The one that a later edit will give the input."""
        word = self._compilation.options.io_types.get(name)
        return dtype_named(word) if word else None

    def _undone(self, name: str, feeds: Feeds, data: Array, must_match: bool) -> Array:
        for built in reversed(self._chains[name]):
            found, matches = undone(partial(self._run, built, feeds), data, built.takes, built.gives)
            if found is None or (must_match and not matches):
                message = f"--inputs are the original's, and nothing was found that {built.step} turns into '{name}'"
                remedy = "add the steps in a command of their own, and give the next one the inputs of that result"
                raise OnnxcError(Diagnostic("bad-inputs", message, remedy=remedy))
            data = found
        return data
