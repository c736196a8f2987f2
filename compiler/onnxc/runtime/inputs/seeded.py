"""Makes up inputs that suit a model. The same model always gets the same ones."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Array, Diagnostic, Dim, DType, Expr, MapType, OptionalType, SequenceType, TensorType, Type, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.runtime.execute import Feeds, RunError
from onnxc.runtime.inputs.roles import Role, Usage, usage_of
from onnxc.runtime.runner import Runner

_WORDS = ("alpha", "bravo", "charlie", "delta", "echo")
_MOST_ELEMENTS = 1 << 28
_MOST_PINNED = 24


@dataclass(frozen=True)
class _Guess:
    """Sizes for the dims that nothing settles."""

    batch: int
    length: int
    image: int
    past: int = 7
    inner: int | None = None
    """For an unnamed dim between two fixed ones, which is the batch in a recurrent state."""
    whole: int = 100
    """Integers of unknown purpose are below this."""
    positive: bool = False
    pinned: tuple[tuple[str, int], ...] = ()


# Sets take turns, so that a size that a rewrite has baked in shows.
_FIRST_GUESSES = (_Guess(2, 16, 64), _Guess(1, 23, 96, past=4))
_FALLBACKS = (
    _Guess(1, 16, 64, inner=1),
    _Guess(1, 512, 224, inner=1),
    _Guess(1, 64, 256, inner=1, whole=2),
    _Guess(1, 1, 32, inner=1, whole=2),
    _Guess(3, 3, 3, past=3, whole=2),
    _Guess(4, 4, 4, past=4, whole=1),
    _Guess(1, 16000, 512, inner=1, whole=2),
)


def seeded_inputs(runner: Runner, dims: Mapping[str, int], count: int = 2) -> list[Feeds]:
    """Each set is tried on the model. If no guess suits it, the first one's RunError is raised."""
    generator = Generator(runner, dims)
    runner.open()
    sets: list[Feeds] = []
    failures: dict[_Guess, RunError] = {}
    for seed in range(count):
        for guess in (_FIRST_GUESSES[seed % 2], *_FIRST_GUESSES, *_FALLBACKS, *_pinned_guesses(runner)):
            if guess not in failures:
                try:
                    feeds = _tried(runner, generator, seed, guess)
                except RunError as error:
                    failures[guess] = error
                else:
                    sets.append(feeds)
                    break
    if not sets:
        raise next(iter(failures.values()))
    return sets


def _pinned_guesses(runner: Runner) -> list[_Guess]:
    """A dim may be free only in name, and have to equal one that is fixed, as a weight's channels do."""
    sizes = sorted({1, *(dim for dim in _input_dims(runner) if isinstance(dim, int))})
    names = dict.fromkeys(str(dim) for dim in _input_dims(runner) if isinstance(dim, Expr))
    return [replace(_FIRST_GUESSES[0], pinned=((name, size),)) for size in sizes for name in names][:_MOST_PINNED]


def _input_dims(runner: Runner) -> list[Dim]:
    return [dim for type_ in runner.inputs.values() for dim in _shape_of(type_)]


def check_dims(runner: Runner, dims: Mapping[str, int]) -> None:
    names = [str(dim) for dim in _input_dims(runner) if isinstance(dim, Expr)]
    known = dict.fromkeys([*names, *(factor for name in names for term in _terms(name) for factor in term)])
    for name in dims:
        if name not in known:
            remedy = did_you_mean(name, known) or f"the symbolic dims of the inputs are: {', '.join(known) or 'none'}"
            raise UsageError(Diagnostic("unknown-dim", f"no input has a dim '{name}'", remedy=remedy))


def _tried(runner: Runner, generator: Generator, seed: int, guess: _Guess) -> Feeds:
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
    def __init__(self, runner: Runner, dims: Mapping[str, int]) -> None:
        scratch = runner.instrument()
        self._dims = dims
        self._usages = {
            value: usage_of(value, scratch.inference.constants)
            for value in scratch.model.graph.inputs
            if value.tensor is None
        }

    def feeds(self, seed: int = 0, guess: _Guess = _FIRST_GUESSES[0]) -> Feeds:
        sizes = _Sizes(self._usages, self._dims, guess)
        return {
            value.name: _Filler(usage, sizes, seed, np.random.default_rng([seed, index])).of(value.declared, value)
            for index, (value, usage) in enumerate(self._usages.items())
        }


class _Sizes:
    """Gives every dim of the inputs a size. Dims of one name get one size."""

    def __init__(self, usages: Mapping[Value, Usage], dims: Mapping[str, int], guess: _Guess) -> None:
        self.guess = guess
        self._named = dict(guess.pinned) | dict(dims)
        self._shapes: dict[Value, tuple[int, ...]] = {}
        self.past = 0
        """How many steps the model's cache holds."""
        for value, usage in usages.items():
            if usage.cache_axis is not None and not isinstance(dim := _shape_of(value.declared)[usage.cache_axis], int):
                self.past = self._named.setdefault(str(dim), guess.past) if dim else guess.past
        data = [value for value, usage in usages.items() if usage.role is Role.DATA]
        for value in data:
            self._settle(value, usages[value], guess.length)
        axes = [
            (isinstance(dim, int), size)
            for value in data
            if usages[value].cache_axis is None
            for dim, size in zip(_shape_of(value.declared)[1:], self._shapes[value][1:])
        ]
        _, self.length = min(axes, key=lambda axis: axis[0], default=(False, guess.length))
        """How many steps the model is given: the first dim after the batch, a free one if there is any."""
        for value, usage in usages.items():
            if value not in self._shapes:
                self._settle(value, usage, self.length + (self.past if usage.role is Role.MASK else 0))

    def __getitem__(self, value: Value) -> tuple[int, ...]:
        return self._shapes[value]

    def _settle(self, value: Value, usage: Usage, last: int) -> None:
        shape = _shape_of(value.declared)
        sizes = []
        for axis, dim in enumerate(shape):
            if axis == usage.cache_axis:
                size = self.past
            elif "batch" in str(dim).lower() or (axis == 0 and (len(shape) > 1 or usage.role is Role.LENGTH)):
                size = self.guess.batch
            elif len(shape) >= 4 and usage.role is Role.DATA:
                size = self.guess.image
            elif axis == len(shape) - 1:
                size = last
            else:
                size = self.guess.inner if dim is None and self.guess.inner else self.guess.length
            sizes.append(dim if isinstance(dim, int) else size if dim is None else self._size_of(str(dim), size))
        self._shapes[value] = tuple(sizes)

    def _size_of(self, name: str, guess: int) -> int:
        """Exporters name dims such as "past_length + 1" or "2*frames"."""
        if name not in self._named:
            terms = _terms(name)
            if terms != [[name]]:
                guess = sum(math.prod(self._factor(factor) for factor in term) for term in terms)
            self._named[name] = guess
        return self._named[name]

    def _factor(self, text: str) -> int:
        return int(text) if text.isdecimal() else self._named.setdefault(text, self.guess.length)


@dataclass
class _Filler:
    usage: Usage
    sizes: _Sizes
    seed: int
    random: np.random.Generator

    def of(self, type_: Type | None, value: Value) -> Any:
        match type_:
            case OptionalType(element):
                return self.of(element, value)
            case SequenceType(element):
                return [self.of(element, value) for _ in range(2)]
            case MapType(key, TensorType(DType() as dtype)):
                keys = _WORDS if key is DType.string else range(len(_WORDS))
                return dict(zip(keys, replace(self, usage=Usage(Role.DATA))._tensor(dtype, (len(keys),)).tolist()))
            case TensorType(DType() as dtype) if math.prod(self.sizes[value]) <= _MOST_ELEMENTS:
                return np.asarray(self._tensor(dtype, self.sizes[value])).astype(dtype.numpy)
        raise RunError(f"no data can be made up for input '{value.name}' of type {type_}")

    def _tensor(self, dtype: DType, shape: tuple[int, ...]) -> Array:
        role, choices = self.usage.role, self.usage.choices
        if dtype is DType.string:
            return self.random.choice(choices or _WORDS, shape)
        if role in (Role.MASK, Role.PADDING):
            return np.full(shape, role is Role.MASK)
        if dtype is DType.bool:  # a flag takes each of its values in turn
            return np.full(shape, self.seed % 2 == 0) if math.prod(shape) == 1 else self.random.random(shape) < 0.5
        if dtype in INTEGERS:
            return self._integers(dtype, shape)
        if dtype in FLOATS and len(shape) <= 1 and math.prod(shape) <= 4:  # a temperature, a scale or a threshold
            return self.random.uniform(0.5, 1.0, shape)
        if self.sizes.guess.positive:
            return self.random.uniform(0.05, 0.95, shape)
        return self.random.standard_normal(shape, np.float32)

    def _integers(self, dtype: DType, shape: tuple[int, ...]) -> Array:
        role, bound, choices = self.usage.role, self.usage.bound, self.usage.choices
        if role is Role.POSITIONS:
            positions = self.sizes.past + np.arange(shape[-1] if shape else 1)
            return np.resize(positions % bound if bound else positions, shape)
        if role is Role.LENGTH:
            return np.full(shape, self.sizes.length)
        if bound:
            return self._indices(min(bound, 1 << (dtype.bits - 1)), shape)
        if role is Role.SAMPLE_RATE:
            return np.full(shape, 16000)
        if math.prod(shape) == 1:  # a mode, a count or a step
            return np.full(shape, choices[0] if choices and self.seed % 2 == 0 else min(3, self.sizes.guess.whole - 1))
        if len(choices) > 2:
            return self.random.choice(choices, shape)
        return self.random.integers(0, 256 if dtype is DType.u8 else min(self.sizes.guess.whole, 2**dtype.bits), shape)

    def _indices(self, bound: int, shape: tuple[int, ...]) -> Array:
        """A vocabulary has its special tokens at one end, and they give a language model its largest values."""
        indices = self.random.integers(0, bound, shape)
        spaced = indices.reshape(-1)[2::3]
        spaced[:] = np.resize([0, 1, 2, -1, 3, 4, 5, -2], spaced.size) % bound
        return indices


def _shape_of(type_: Type | None) -> tuple[Dim, ...]:
    while isinstance(type_, SequenceType | OptionalType):
        type_ = type_.element
    return type_.shape if isinstance(type_, TensorType) and type_.shape is not None else (None, None)


def _terms(name: str) -> list[list[str]]:
    if not re.fullmatch(r"\w+( *[+*] *\w+)+", name):
        return [[name]]
    return [[factor.strip() for factor in term.split("*")] for term in name.split("+")]
