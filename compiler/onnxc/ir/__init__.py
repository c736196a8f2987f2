"""The typed IR. This layer imports nothing of onnx."""

from onnxc.diagnostics import Diagnostic, OnnxcError, Severity
from onnxc.ir.attributes import Attribute, AttrKind, AttrRef
from onnxc.ir.dims import Dim, Expr, Shape
from onnxc.ir.dtypes import DType
from onnxc.ir.graph import Graph, Node, Value
from onnxc.ir.model import Function, Model
from onnxc.ir.ops import Arity, AttrSpec, OpDef, Param
from onnxc.ir.tensors import Array, ArrayTensor, SparseTensor, Tensor
from onnxc.ir.types import MapType, OpaqueType, OptionalType, SequenceType, SparseType, TensorType, Type

__all__ = [
    "Arity",
    "Array",
    "ArrayTensor",
    "AttrKind",
    "AttrRef",
    "AttrSpec",
    "Attribute",
    "DType",
    "Diagnostic",
    "Dim",
    "Expr",
    "Function",
    "Graph",
    "MapType",
    "Model",
    "Node",
    "OnnxcError",
    "OpDef",
    "OpaqueType",
    "OptionalType",
    "Param",
    "SequenceType",
    "Severity",
    "Shape",
    "SparseTensor",
    "SparseType",
    "Tensor",
    "TensorType",
    "Type",
    "Value",
]
