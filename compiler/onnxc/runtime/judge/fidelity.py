"""How near a quantized model's outputs are to the float model's, over many samples together.

Single elements of such a model are always far off, so `metrics` would refuse every one.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.judge.metrics import excused, other_structure
from onnxc.runtime.judge.profile import MASK_FILL

_PARTS_OVER_WHOLE = 3
"""Rows and channels, each against its own size, may be off by this many times the tolerance."""
_DEVIATIONS, _LEAST_MARGIN, _MOST_MARGIN = 2, 1.1, 2.0
_CACHE_OVER_SCORES = 2
_FEWEST_BESIDE_A_STRAY = 6
_FEWEST_TO_CENTRE = 8
_ROUNDING = 1e-9
_SCORES = re.compile(r"logit|prob|score", re.IGNORECASE)
_FEWEST_TOKENS = 1 << 14


@dataclass(frozen=True)
class Pooled:
    """`error` is the largest of the relative errors in the L2 norm that `pooled` lists."""

    error: float
    bound: float
    """What other samples of the same kind should stay under."""
    fault: str = ""
    squares: Sequence[float] = ()
    """The squared error of each sample."""


@dataclass(frozen=True)
class Column(Sequence[Any]):
    """One output of many runs, which may lie on disk."""

    runs: Sequence[Mapping[str, Any]]
    name: str

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: Any) -> Any:
        return self.runs[index][self.name]


def pooled_by_output(
    precision: str, got: Sequence[Mapping[str, Any]], wanted: Sequence[Mapping[str, Any]]
) -> dict[str, Pooled]:
    """Each is divided by its output's allowance, so that one tolerance holds for all."""
    found = {}
    for name, allowance in allowances(precision, wanted[0]).items():
        each = pooled(Column(got, name), Column(wanted, name))
        found[name] = replace(each, error=each.error / allowance, bound=each.bound / allowance)
    return found


def pooled(got: Sequence[Any], wanted: Sequence[Any]) -> Pooled:
    """Of one output: as it is; less the mean of each row, since scores may ride on an offset; and by rows and channels.

    For integers, it is the share that differ.
    """
    sums = _Sums(len(wanted))
    for index, (new, old) in enumerate(zip(got, wanted)):
        if fault := _fault(new, old):
            return Pooled(math.inf, math.inf, fault)
        for difference, signal in _differences(new, old):
            if not np.isfinite(difference).all():
                return Pooled(math.inf, math.inf, "it holds a NaN or an infinity where the original does not")
            sums.add(index, difference, signal)
    if not sums.rows:
        return Pooled(share := _ratio(sums.whole) ** 2, share * _LEAST_MARGIN, squares=sums.whole[0].tolist())
    found = [(error := _ratio(each), error * _margin(each)) for each in (sums.whole, sums.centred)]
    for parts in (sums.rows, *(list(by_size.values()) for by_size in sums.channels.values())):
        found.append((error := _balanced(np.hstack(parts)) / _PARTS_OVER_WHOLE, error * _LEAST_MARGIN))
    error, bound = map(max, zip(*found))
    return Pooled(error, bound, squares=sums.whole[0].tolist())


class _Sums:
    """Each array has two rows: the sums of the squared errors, and those of the squared signal."""

    def __init__(self, samples: int) -> None:
        self.whole, self.centred = np.zeros((2, samples)), np.zeros((2, samples))
        self.rows: list[Array] = []
        self.channels: dict[int, dict[int, Array]] = {}
        """By axis, and by its size."""

    def add(self, sample: int, difference: Array, signal: Array | None) -> None:
        if signal is None:
            self.whole[:, sample] += difference.sum(), difference.size
            return
        squares, width = np.square([difference, signal], dtype=np.float64), signal.shape[-1]
        powers = squares.sum(-1)
        self.whole[:, sample] += powers.reshape(2, -1).sum(1)
        if width >= _FEWEST_TO_CENTRE:
            means = np.square([each.sum(-1, np.float64) for each in (difference, signal)]) / width
            self.centred[:, sample] += np.maximum(powers - means, _ROUNDING * powers).reshape(2, -1).sum(1)
        self.rows.append(powers.reshape(2, len(signal), -1).sum(2))
        self._add_channels(-1, squares.reshape(2, -1, width).sum(1))
        if signal.ndim > 2:
            self._add_channels(1, powers.reshape(2, *signal.shape[:2], -1).sum((1, 3)))

    def _add_channels(self, axis: int, sums: Array) -> None:
        by_size = self.channels.setdefault(axis, {})
        by_size[sums.shape[1]] = by_size.get(sums.shape[1], 0) + sums


def allowances(precision: str, outputs: Mapping[str, Any]) -> dict[str, float]:
    """What each output's tolerance is multiplied by. int4's is set for a language model's scores, its widest output.

    The cache beside them is noisier, and matters only through later scores.
    """
    tensors = {name: data for name, data in outputs.items() if isinstance(data, np.ndarray) and data.ndim}
    widest = max((data.shape[-1] for data in tensors.values()), default=0)
    caches = [
        name for name, data in tensors.items() if precision == "int4" and data.ndim == 4 and data.shape[-1] < widest
    ]
    return dict.fromkeys(outputs, 1.0) | dict.fromkeys(caches, _CACHE_OVER_SCORES)


def shows_nothing(runs: Sequence[Any]) -> bool:
    """Whether an output is always empty, or one and the same number, as a detector's is where it finds nothing."""
    tensors = [data for data in runs if isinstance(data, np.ndarray)]
    if len(tensors) < len(runs):
        return False
    first = next((data.flat[0] for data in tensors if data.size), 0)
    is_one_draw = sum(data.size for data in tensors) == 1 and first != 0
    return not is_one_draw and all((data == first).all() for data in tensors)


def figures(name: str, got: Sequence[Any], wanted: Sequence[Any]) -> dict[str, float]:
    """Those that fit the output: cosine similarity, top-1 agreement, and the next token's divergence in nats."""
    found: dict[str, list[Array]] = {}
    for new, old in zip(got, wanted):
        if not (isinstance(old, np.ndarray) and old.dtype.kind == "f" and old.ndim and old.size) or _fault(new, old):
            return {}
        if (width := old.shape[-1]) < 2 or not (np.isfinite(old).all() and np.isfinite(new).all()):
            return {}
        a, b = (each.reshape(-1, width if old.ndim < 4 else old[0].size).astype(np.float64) for each in (new, old))
        norms = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
        found.setdefault("cosine similarity", []).append(np.einsum("ij,ij->i", a, b)[norms > 0] / norms[norms > 0])
        are_shares = bool((b >= 0).all() and np.allclose(b.sum(1), 1, atol=1e-3))
        if old.ndim < 4 and (are_shares or _SCORES.search(name) or width >= _FEWEST_TOKENS):
            found.setdefault("top-1 agreement", []).append(a.argmax(1) == b.argmax(1))
            if old.ndim == 3 and not are_shares:
                a, b = _log_softmax(a), _log_softmax(b)
                found.setdefault("next-token divergence", []).append((np.exp(b) * (b - a)).sum(1))
    return {key: float(joined.mean()) for key, values in found.items() if (joined := np.concatenate(values)).size}


def described(found: dict[str, float]) -> str:
    return ", ".join(f"{kind} {shown(kind, value)}" for kind, value in found.items())


def shown(kind: str, value: float) -> str:
    return f"{value:.1%}" if "agreement" in kind else f"{value:.4f}"


def _fault(got: Any, wanted: Any) -> str:
    if (fault := other_structure(got, wanted)) or not isinstance(wanted, list):
        return fault
    return next(filter(None, map(_fault, got, wanted)), "")


def _differences(got: Any, wanted: Any) -> Iterator[tuple[Array, Array | None]]:
    """For each tensor with elements, the difference and the floats that were wanted, without any mask's fill."""
    if isinstance(wanted, list):
        yield from (pair for new, old in zip(got, wanted) for pair in _differences(new, old))
    elif wanted is not None:
        new, old = (
            np.atleast_2d([data[key] for key in wanted] if isinstance(wanted, dict) else data) for data in (got, wanted)
        )
        if DType.from_numpy(old.dtype) not in FLOATS:
            yield new != old, None
        elif old.size:
            new, old = excused(new, old).astype(np.float32, copy=False), old.astype(np.float32, copy=False)
            if not -MASK_FILL < old.min() <= old.max() < MASK_FILL:
                is_same = ~(np.abs(old) < MASK_FILL) & np.isclose(new, old, rtol=1e-6, equal_nan=True)
                new, old = np.where(is_same, 0, new), np.where(is_same, 0, old)
            with np.errstate(all="ignore"):
                yield new - old, old


def _ratio(sums: Array) -> float:
    error, signal = sums.sum(1)
    return math.sqrt(error / signal) if signal else float(error > 0)


def _margin(sums: Array) -> float:
    """By how much the samples differ. That does not fall with their number, since they are seldom independent.

    One stray sample among several has raised the error already, and does not raise the margin too.
    """
    sums = sums[:, sums[1] > 0]
    if sums.shape[1] >= _FEWEST_BESIDE_A_STRAY:
        sums = np.delete(sums, _deviations(sums).argmax(), 1)
    if (count := sums.shape[1]) < 2:
        return _LEAST_MARGIN
    spread = math.sqrt(_deviations(sums).sum() * count / (count - 1))
    return float(np.clip(math.sqrt(1 + _DEVIATIONS * spread), _LEAST_MARGIN, _MOST_MARGIN))


def _deviations(sums: Array) -> Array:
    """How far each sample's share of the error is from its share of the signal."""
    errors, signals = sums / np.maximum(sums.sum(1, keepdims=True), np.finfo(float).tiny)
    return np.asarray(np.square(errors - signals) / signals)


def _balanced(sums: Array) -> float:
    errors, signals = sums[:, sums[1] > 0]
    return math.sqrt(np.minimum(errors / signals, 1).mean()) if errors.size else 0.0


def _log_softmax(scores: Array) -> Array:
    scores = scores - scores.max(1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(1, keepdims=True)))
