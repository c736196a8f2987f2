"""Joins two models, so that outputs of the first feed inputs of the second."""

from onnxc.pipeline.composition.joining import Joined, join
from onnxc.pipeline.composition.parts import Part

__all__ = ["Joined", "Part", "join"]
