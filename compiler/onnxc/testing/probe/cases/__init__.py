"""The cases that each op is tried on. A function here spans an op's attributes, ranks, types and constant inputs."""

from onnxc.testing.probe.cases import control, elementwise, indexing, layers, layout, reductions, sampling, windows
from onnxc.testing.probe.cases.catalog import SUBJECTS, Subject

__all__ = [
    "SUBJECTS", "Subject", "control", "elementwise", "indexing", "layers", "layout", "reductions", "sampling",
    "windows",
]  # fmt: skip
