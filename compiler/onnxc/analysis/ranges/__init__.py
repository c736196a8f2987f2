"""How large and how small the float values of a graph may become, judged without running it."""

from onnxc.analysis.ranges.estimate import Estimate
from onnxc.analysis.ranges.spans import Span

__all__ = ["Estimate", "Span"]
