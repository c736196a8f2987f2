"""Makes up inputs that suit a model. The same model always gets the same ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from onnxc.ir import Diagnostic, Expr, Severity
from onnxc.runtime.backends.base import Feeds, OutOfMemoryError, RunError
from onnxc.runtime.inputs.elements import Filler
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.roles import usage_of
from onnxc.runtime.inputs.sizes import Guess, Sizes, input_dims
from onnxc.runtime.runner import Runner

_MOST_PINNED = 24
_MOST_NAMED = 6

# Sets take turns, so that a size that a rewrite has baked in shows.
FIRST_GUESSES = (Guess(2, 16, 64), Guess(1, 23, 96, past=4))
_FALLBACKS = (
    Guess(1, 16, 64, inner=1),
    Guess(1, 512, 224, inner=1),
    Guess(1, 64, 256, inner=1, integer_limit=2),
    Guess(1, 1, 32, inner=1, integer_limit=2),
    Guess(3, 3, 3, past=3, integer_limit=2),
    Guess(4, 4, 4, past=4, integer_limit=1),
    Guess(1, 256, 128, inner=1, sample_rate=8000),
)
_LONG_GUESS = Guess(1, 16000, 512, inner=1, integer_limit=2)


def seeded_inputs(runner: Runner, request: InputRequest, count: int = 2) -> tuple[list[Feeds], list[Diagnostic]]:
    """The sets, and a note if the usual sizes failed. If no guess suits the model, the first error is raised."""
    generator = Generator(runner, request)
    runner.open()
    sets: list[Feeds] = []
    failures: dict[Guess, RunError | OutOfMemoryError] = {}
    for seed in range(count):
        for guess in (FIRST_GUESSES[seed % 2], *FIRST_GUESSES, *_FALLBACKS, _LONG_GUESS, *_pinned_guesses(runner)):
            if guess not in failures:
                try:
                    feeds = _tried(runner, generator, seed, guess)
                except (RunError, OutOfMemoryError) as error:  # a made-up integer may be taken for a size
                    failures[guess] = error
                else:
                    sets.append(feeds)
                    break
    if not sets:
        raise next(iter(failures.values()))
    return sets, [_fallback_note(sets)] if failures else []


def varied_inputs(runner: Runner, request: InputRequest) -> Iterator[Feeds]:
    """Sets of many sizes and settings, which the model may fail on."""
    generator = Generator(runner, request)
    for guess, seed in itertools.product((*FIRST_GUESSES, *_FALLBACKS), range(2)):
        with suppress(RunError):
            yield generator.feeds(seed, guess)


def _fallback_note(sets: list[Feeds]) -> Diagnostic:
    shapes = [
        f"{name} {' and '.join(dict.fromkeys(str(list(feeds[name].shape)) for feeds in sets))}"
        for name, data in sets[0].items()
        if isinstance(data, np.ndarray) and data.ndim
    ]
    listed = ", ".join(shapes[:_MOST_NAMED]) + ", ..." * (len(shapes) > _MOST_NAMED)
    message = f"the model fails on the usual generated inputs, so they fell back to other sizes or numbers: {listed}"
    remedy = "if these are unlike real inputs, give --dim, --input-range or --inputs"
    return Diagnostic("inputs-fell-back", message.removesuffix(": "), "", remedy, Severity.NOTE)


def _pinned_guesses(runner: Runner) -> list[Guess]:
    """A dim may be free only in name, and have to equal one that is fixed, as a weight's channels do."""
    sizes = sorted({1, *(dim for dim in input_dims(runner) if isinstance(dim, int))})
    names = dict.fromkeys(str(dim) for dim in input_dims(runner) if isinstance(dim, Expr))
    return [replace(FIRST_GUESSES[0], pinned=((name, size),)) for size in sizes for name in names][:_MOST_PINNED]


def _tried(runner: Runner, generator: Generator, seed: int, guess: Guess) -> Feeds:
    """Positive numbers stand in where others give NaN, as in a model that takes their logarithm.

    In a float16 model a NaN may be an overflow, which milder data would only hide.
    """
    feeds = generator.feeds(seed, guess)
    if _has_nan(runner.run(feeds)) and not runner.narrow_types:
        positive = generator.feeds(seed, replace(guess, positive=True))
        return feeds if _has_nan(runner.run(positive)) else positive
    return feeds


def _has_nan(outputs: Mapping[str, Any]) -> bool:
    return any(isinstance(a, np.ndarray) and a.dtype.kind == "f" and np.isnan(a).any() for a in outputs.values())


class Generator:
    def __init__(self, runner: Runner, request: InputRequest) -> None:
        scratch = runner.instrument()
        self._request = request
        self.constants = scratch.inference.constants
        self.usages = {
            value: usage_of(value, self.constants)
            for value in scratch.model.graph.inputs
            if value.tensor is None or value.name in request.ranges
        }

    def feeds(self, seed: int = 0, guess: Guess = FIRST_GUESSES[0]) -> Feeds:
        request = self._request
        sizes, feeds = Sizes(self.usages, request.dims, request.axes, guess), {}
        for index, (value, usage) in enumerate(self.usages.items()):
            filler = Filler(usage, sizes, seed, np.random.default_rng([seed, index]), request.ranges.get(value.name))
            feeds[value.name] = filler.of(value.declared, value)
        return feeds
