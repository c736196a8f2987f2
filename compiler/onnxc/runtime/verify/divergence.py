"""Finds where two models part: the first value that diverges, overflows or flushes to zero.

Values are paired by name. Only those from which a difference reaches a wrong output are blamed, since many a
difference is harmless: a mask that overflows to -inf still masks.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onnxc.ir import Diagnostic, DType, Value
from onnxc.ir.dtypes import INTEGERS
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.judge.metrics import Error, error_of
from onnxc.runtime.judge.profile import MASK_FILL
from onnxc.runtime.ranges import MEASURED_FLOATS, Range, measurable, measure_on
from onnxc.runtime.runner import Runner

_BATCH_ELEMENTS = 48 << 20
"""How many elements of each model's values are held at once."""
_MEASURED = {*MEASURED_FLOATS, DType.bool, *(dtype for dtype in INTEGERS if dtype.bits >= 8)}
_LIMITS: dict[DType | None, tuple[float, float]] = {DType.f16: (2.0**-25, 65520.0), DType.bf16: (2.0**-134, 3.396e38)}
"""The largest magnitude that rounds to zero, and the smallest that rounds to infinity."""
_REMEDY = "compute this node in float32, with --keep-fp32"


@dataclass
class _Seen:
    """A value of one model, as it was before probes were added, and what a run showed of it."""

    name: str
    path: str
    """That of its node; empty for an input."""
    dtype: DType | None
    sources: list[str]
    is_top_level: bool
    range: Range | None = None
    error: Error | None = None
    """Against the reference's value of the same name, if it has one."""
    lost: float = 0.0
    """The largest magnitude that the reference has where this has a zero."""
    is_inherited: bool = False
    """Whether the reference overflows here too."""

    @property
    def overflow(self) -> float:
        """The magnitude that its type cannot hold, or 0. A mask's fill value does not count."""
        if self.range is None or self.dtype not in _LIMITS or self.is_inherited:
            return 0.0
        peak = max(self.range.high, -self.range.low if self.range.low > -MASK_FILL else 0.0)
        return peak if peak >= _LIMITS[self.dtype][1] else 0.0

    @property
    def underflow(self) -> float:
        """The magnitude that became zero, or 0."""
        sizes = (self.range.peak if self.range else 0.0, self.lost)
        return next((size for size in sizes if 0 < size <= _LIMITS.get(self.dtype, (0, 0))[0]), 0.0)

    @property
    def is_finite(self) -> bool:
        return self.range is None or not (self.range.has_nan or self.range.has_inf or self.overflow)


def first_faults(
    reference: Runner, candidate: Runner, feeds: Feeds, outputs: Sequence[str], allows: Callable[[Error], bool]
) -> list[Diagnostic]:
    """The first fault among the values that lead to these outputs, and the first overflow and flush after it."""
    values = _compared(reference, candidate, feeds)
    suspects = _suspects(values, outputs, allows)
    computed = [seen for seen in values.values() if seen.path]
    faults: dict[str, Diagnostic] = {}
    for seen in computed:
        if seen.name not in suspects:
            continue
        if seen.overflow:
            first = next(earlier for earlier in computed if earlier.overflow)
            later = [] if first is seen else [_overflow(seen, "the first overflow to reach the output")]
            return [*faults.values(), _overflow(first, "the first value to overflow"), *later]  # the rest is spoilt
        if seen.underflow:
            message = (
                f"'{seen.name}' is the first value to flush to zero: {seen.dtype} cannot hold {seen.underflow:.3g}"
            )
            faults.setdefault("flush", Diagnostic("flushes-to-zero", message, seen.path, _REMEDY))
        elif not faults and seen.error is not None and not allows(seen.error):
            how = seen.error if seen.is_top_level else "its range is not the same"
            faults["any"] = Diagnostic("diverges", f"'{seen.name}' is the first value to diverge: {how}", seen.path)
        if seen.range is not None and seen.range.has_nan and faults:
            break
    return list(faults.values())


def _overflow(seen: _Seen, title: str) -> Diagnostic:
    message = f"'{seen.name}' is {title}: it reaches {seen.overflow:.3g}, which {seen.dtype} cannot hold"
    return Diagnostic("overflows", message, seen.path, _REMEDY)


def _compared(reference: Runner, candidate: Runner, feeds: Feeds) -> dict[str, _Seen]:
    old, new = _survey(reference, feeds), _survey(candidate, feeds)
    sizes = {}
    for name, seen in new.items():
        if (twin := old.get(name)) and seen.path and seen.range and twin.range:
            seen.is_inherited = bool(twin.overflow) and reference.rounds
            if seen.is_top_level and twin.is_top_level:
                sizes[name] = max(seen.range.count, twin.range.count)
            else:  # a value within a subgraph cannot be fetched, so its range stands for it
                got, wanted = (np.array([r.low, r.high]) for r in (seen.range, twin.range))
                seen.error = Error(math.inf) if seen.overflow or seen.underflow else error_of(got, wanted, masks=True)
    for names in _batches(sizes):
        _compare([new[name] for name in names], reference, candidate, feeds)
    return new


def _survey(runner: Runner, feeds: Feeds) -> dict[str, _Seen]:
    scratch = runner.instrument()
    values = list(measurable(scratch.model))
    seen = {
        value.name: _Seen(
            value.name,
            value.producer.path if value.producer else "",
            value.dtype,
            [source.name for source in _sources(value)],
            value.graph is scratch.model.graph,
        )
        for value in values
    }
    for value, found in measure_on(runner, scratch, [v for v in values if v.dtype in _MEASURED], [feeds]).items():
        seen[value.name].range = found
    return seen


def _sources(value: Value) -> list[Value]:
    if (node := value.producer) is not None:
        return [*node.operands, *(output for graph in node.subgraphs() for output in graph.outputs)]
    graph = value.owner
    return [*graph.parent.operands, *graph.outputs] if graph and graph.parent else []


def _batches(sizes: dict[str, float]) -> Iterator[list[str]]:
    names: list[str] = []
    held = 0.0
    for name, size in sizes.items():
        if names and held + size > _BATCH_ELEMENTS:
            yield names
            names, held = [], 0.0
        names.append(name)
        held += size
    if names:
        yield names


def _compare(batch: Sequence[_Seen], reference: Runner, candidate: Runner, feeds: Feeds) -> None:
    names = [seen.name for seen in batch]
    expected, actual = reference.values(feeds, names), candidate.values(feeds, names)
    for seen in batch:
        got, wanted = actual[seen.name], expected[seen.name]
        seen.error = error_of(got, wanted, narrow=bool(reference.narrow_types or candidate.narrow_types), masks=True)
        if seen.dtype in _LIMITS and got.shape == wanted.shape:
            seen.lost = float(np.abs(wanted[got == 0].astype(np.float64)).max(initial=0))


def _suspects(values: dict[str, _Seen], outputs: Sequence[str], allows: Callable[[Error], bool]) -> set[str]:
    """Walk back from the outputs, and stop at values that agree.

    A few elements flushed to zero barely move a value's norm, so those are followed from an infinity or a NaN.
    """
    pending = [(values[name], False) for name in outputs if name in values]
    found = {seen.name for seen, _ in pending}
    while pending:
        seen, only_flushed = pending.pop()
        for name in seen.sources:
            if name in found or (source := values.get(name)) is None:
                continue
            agrees = source.error is not None and allows(source.error)
            if not agrees or (source.lost and (only_flushed or not seen.is_finite)):
                found.add(name)
                pending.append((source, agrees))
    return found
