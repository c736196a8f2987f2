"""Float16 as onnxruntime really runs it. The emulation cannot see what a float16 kernel or function body does."""

from __future__ import annotations

from onnxc.runtime.backends.base import RunError, UnsupportedError
from onnxc.runtime.verify.comparison import Comparison, Trial


def compared_as_written(emulated: Comparison, tolerance: float | None) -> Comparison | None:
    """None if the candidate has no narrow type, or if onnxruntime cannot run one of the two as it is written.

    The runtime rounds in fewer places than the emulation, so the candidate may agree with either run of the reference.
    """
    reference, runner = emulated.reference, emulated.candidate.runner
    if not (runner.narrow_types and runner.emulates):
        return None
    try:
        candidate = Trial.guarded(runner.as_written(), reference.sets)
    except UnsupportedError:
        return None
    except RunError:
        if _as_written(reference) is None:
            return None
        raise
    comparison = Comparison(reference, candidate, tolerance)
    if comparison.failed and (written := _as_written(reference)):
        return Comparison(written, candidate, tolerance)
    return comparison


def _as_written(reference: Trial) -> Trial | None:
    if not (reference.runner.narrow_types and reference.runner.rounds):
        return reference
    try:
        return Trial.guarded(reference.runner.as_written(), reference.sets)
    except RunError:
        return None
