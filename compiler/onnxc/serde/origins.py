"""What lifting remembers for lowering, and which proto fields the IR stands in for."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onnx import ModelProto, TensorProto, ValueInfoProto

from onnxc.ir import Type, Value

# Lowering builds these from the IR. All other fields are copied.
REBUILT = {
    "ModelProto": frozenset({"graph", "functions", "opset_import"}),
    "GraphProto": frozenset({"node", "input", "output", "value_info", "initializer", "sparse_initializer"}),
    "FunctionProto": frozenset({"node", "input", "output", "value_info", "opset_import"}),
    "NodeProto": frozenset({"input", "output", "attribute"}),
    "AttributeProto": frozenset({"t", "tensors", "g", "graphs"}),
    "TensorProto": frozenset({"raw_data", "external_data", "data_location"}),
}

TENSOR_CONTENT = frozenset(f.name for f in TensorProto.DESCRIPTOR.fields if f.name.endswith("_data")) | {
    "dims", "data_type", "data_location", "segment",
}  # fmt: skip


@dataclass(slots=True)
class GraphOrigin:
    """A value may be described as an input, an output and in value_info, differently each time."""

    proto: Any = None
    inputs: dict[Value, ValueInfoProto] = field(default_factory=dict)
    outputs: list[tuple[Value, ValueInfoProto]] = field(default_factory=list)
    infos: list[tuple[Value | None, ValueInfoProto]] = field(default_factory=list)
    """None where the entry names no value."""
    tensors: dict[Value, Any] = field(default_factory=dict)
    """Each initializer's proto, whose metadata outlives a change of its data."""
    declared: dict[Value, Type | None] = field(default_factory=dict)
    """As lifted; while a value still has this very type, its entries go back untouched."""


@dataclass(slots=True)
class ModelOrigin:
    proto: ModelProto
    data_files: list[Path]
    has_checksums: bool = False
    path: Path | None = None
    file_size: int = 0

    @property
    def size(self) -> int:
        """In bytes, with the data files."""
        return self.file_size + sum(file.stat().st_size for file in self.data_files)
