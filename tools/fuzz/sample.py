"""A generated model, with the runs to judge it on."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx import helper

Array: TypeAlias = np.ndarray[Any, Any]
Fill: TypeAlias = Callable[[np.random.Generator, Sequence[int]], Array]
"""Makes the data of an input that must mean something, such as a mask, for a given shape."""

_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_LONG = 300
_MOST_ELEMENTS = 20_000


class Run(NamedTuple):
    """A tame run has the sizes and the small, round numbers that the model was built for.

    `breaks` names the assumptions that its inputs do not meet.
    """

    label: str
    feed: dict[str, Any]
    breaks: frozenset[str] = frozenset()

    @property
    def is_tame(self) -> bool:
        return self.label == "tame"


@dataclass
class Ledger:
    """What the generator knows that the model does not say. Values go by name."""

    dtypes: dict[str, int] = field(default_factory=dict)
    """Of the floats."""
    exact: set[str] = field(default_factory=set)
    """No rounding can change these in a tame run."""
    steady: set[str] = field(default_factory=set)
    """Nor these in any run: sizes, masks, and scores that a mask's fill has swallowed."""
    wide: set[str] = field(default_factory=set)
    """Float16 must not round the operands of these."""
    cuts: list[str] = field(default_factory=list)
    """Values of the main graph that may become outputs."""
    has_batch_of_one: bool = False
    """Each input has a batch of 1, as the most limited toolchain needs."""
    oldest_opset: int = 0
    """Below this, onnxc follows the standard where onnxruntime does not: see docs/opsets.md."""


@dataclass
class Sample:
    model: onnx.ModelProto
    runs: list[Run]
    ledger: Ledger
    retrace: Callable[[int | None, int | None], Sample] | None = None
    """Gives a traced model at another batch and length."""

    @property
    def feeds(self) -> list[dict[str, Any]]:
        """Those on which the model is sure to run."""
        return [run.feed for run in self.runs if run.is_tame]


class Input(NamedTuple):
    """`data` is for the two tame runs. Where it is None, the input's default serves."""

    info: onnx.ValueInfoProto
    dims: Sequence[int | str]
    data: Sequence[Array | None]
    fill: Fill | None = None


class Variation(NamedTuple):
    """Other data for one input of the second tame run, and the assumption that it breaks, if any."""

    name: str
    change: Callable[[Array], Array]
    assumption: str = ""


def runs_for(inputs: Sequence[Input], variations: Sequence[Variation], chooser: random.Random) -> list[Run]:
    rng = np.random.default_rng(chooser.getrandbits(32))
    tame = [{each.info.name: data for each in inputs if (data := each.data[run]) is not None} for run in range(2)]
    runs = [Run("tame", feed) for feed in tame]
    for kind, feed in zip(chooser.sample(list(_HARD), 2), tame):
        hard = {each.info.name for each in inputs if each.fill is None}
        runs.append(Run(kind, {name: _hard(kind, rng, data) if name in hard else data for name, data in feed.items()}))
    floats = [each.info.name for each in inputs if not each.fill and each.info.type.tensor_type.elem_type in _FLOATS]
    if name := chooser.choice([name for name in floats if name in tame[1]] or [""]):
        runs.append(Run("missing", tame[1] | {name: with_missing(tame[1][name])}, frozenset({"finite-scores"})))
    runs += _resized_runs(inputs, tame[0], chooser, rng)
    for name, change, assumption in variations:
        runs.append(
            Run(
                "special",
                tame[1] | {name: change(tame[1][name]).astype(tame[1][name].dtype)},
                frozenset({assumption} - {""}),
            )
        )
    return runs


def with_missing(data: Array) -> Array:
    """NaN in a few places, so that most rows stay whole."""
    return np.where(np.arange(data.size).reshape(data.shape) % 13 == 0, np.nan, data).astype(data.dtype)


def _resized_runs(
    inputs: Sequence[Input], base: Mapping[str, Any], chooser: random.Random, rng: np.random.Generator
) -> list[Run]:
    """The model may well fail on these, and then they count for nothing."""
    places = [(each.info.name, axis, dim) for each in inputs for axis, dim in enumerate(each.dims)]
    if not (places := [place for place in places if isinstance(place[2], str)]):
        return []
    runs = []
    for label, length in (("empty", 0), chooser.choice([("single", 1), ("long", _LONG)])):
        chosen = chooser.choice(places)[2]
        sizes = {(name, axis): length for name, axis, dim in places if dim == chosen}
        runs.append((label, sizes, {"nonempty"} if length == 0 and chosen != "past" else set()))
    name, axis, chosen = chooser.choice(places)
    if len(sizes := {(name, axis): 5 for name, axis, dim in places if dim == chosen}) > 1:
        runs.append(("namesakes differ", sizes | {(name, axis): 7}, set()))
        runs.append(("broadcast", sizes | {(name, axis): 1}, set()))
    feeds = [(label, _resized(inputs, base, sizes, rng), breaks) for label, sizes, breaks in runs]
    return [Run(label, feed, frozenset(breaks)) for label, feed, breaks in feeds if feed]


def _resized(
    inputs: Sequence[Input], base: Mapping[str, Any], sizes: Mapping[tuple[str, int], int], rng: np.random.Generator
) -> dict[str, Any] | None:
    feed = dict(base)
    for info, _, _, fill in (each for each in inputs if each.info.name in base):
        shape = tuple(sizes.get((info.name, axis), size) for axis, size in enumerate(base[info.name].shape))
        if np.prod(shape) > _MOST_ELEMENTS:
            return None
        if shape != base[info.name].shape:
            dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
            steps = 4 if dtype.kind == "f" else 1
            data = fill(rng, shape) if fill else rng.integers(-2 * steps, 2 * steps + 1, shape) / steps
            feed[info.name] = np.asarray(data).astype(dtype)
    return feed


def _hard(kind: str, rng: np.random.Generator, like: Array) -> Array:
    if like.dtype.kind == "f":
        data = _HARD[kind](rng, like.shape, like.dtype == np.float16)
    elif like.dtype.itemsize >= 4 and kind in ("large", "mixed"):  # which float32 cannot hold
        data = like + rng.choice([0, 1, -1], like.shape) * (2**24 + 1)
    else:
        data = like * (kind != "zero")
    return np.asarray(data).astype(like.dtype)


def _spread(rng: np.random.Generator, shape: Sequence[int], least: float, most: float) -> Any:
    """Of either sign, and between two powers of ten."""
    return rng.choice([-1, 1], shape) * 10 ** rng.uniform(least, most, shape)


_HARD: dict[str, Callable[[np.random.Generator, Sequence[int], bool], Any]] = {
    "large": lambda rng, shape, is_half: _spread(rng, shape, 1, 2 if is_half else 4),
    "tiny": lambda rng, shape, is_half: _spread(rng, shape, -4 if is_half else -12, -2),
    "mixed": lambda rng, shape, is_half: _spread(rng, shape, -3, 2),
    "offset": lambda rng, shape, is_half: (20 if is_half else 1000) + rng.normal(size=shape),
    "pixels": lambda rng, shape, is_half: rng.integers(0, 256, shape),
    "tied": lambda rng, shape, is_half: rng.choice(rng.normal(size=2), shape),
    "zero": lambda rng, shape, is_half: rng.choice([0.0, -0.0, 0.0, 1.0], shape) * rng.integers(2),
    "half-way": lambda rng, shape, is_half: rng.integers(-7, 7, shape) + 0.5,
}
