"""Lifting (file or proto to IR) and lowering (IR to proto or file)."""

from onnxc.serde.lift import lift
from onnxc.serde.lower import lower
from onnxc.serde.reader import read_model
from onnxc.serde.writer import write_model

__all__ = ["lift", "lower", "read_model", "write_model"]
