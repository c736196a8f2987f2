"""Op definitions by domain, name and version, and what dialect files say about them."""

from onnxc.schema.dialect import Axis, Dialect, OpFacts, Step
from onnxc.schema.registry import Registry

__all__ = ["Axis", "Dialect", "OpFacts", "Registry", "Step"]
