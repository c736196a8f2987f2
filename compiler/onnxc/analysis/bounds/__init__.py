"""Proofs about the numbers that a value can hold. docs/assumptions.md says what they claim."""

from onnxc.analysis.bounds.analysis import BoundsAnalysis, Premise
from onnxc.analysis.bounds.indices import index_bounds
from onnxc.analysis.bounds.intervals import Bounds

__all__ = ["Bounds", "BoundsAnalysis", "Premise", "index_bounds"]
