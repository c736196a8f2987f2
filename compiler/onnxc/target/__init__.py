"""Legality: which nodes the model may hold."""

from onnxc.target.target import Target

__all__ = ["Target"]
