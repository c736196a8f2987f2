"""Which nodes are legal."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import OpDef
from onnxc.schema import Registry


@dataclass(slots=True)
class Target:
    """What new nodes are built for."""

    inference: Inference
    opsets: Mapping[str, int]

    @property
    def registry(self) -> Registry:
        return self.inference.registry

    def select(self, domain: str, name: str) -> OpDef | None:
        """The version that is legal here. A domain that is not imported yet takes the op's newest."""
        opset = self.opsets.get(domain) or max(self.registry.versions(domain, name), default=0)
        op = self.registry.select(domain, name, opset)
        return None if op is None or op.deprecated else op
