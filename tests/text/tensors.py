"""The weights and inputs of a text test."""

import re

import numpy as np

from onnxc.ir import DType
from tests.text.cases import FormatError

_ENTRY = re.compile(r"\s*(\w+)\s*=\s*(?:(\d+)|(\w+)\[([\d, ]*)\](?:\s*\{(.*?)\})?)\s*(?:,|$)", re.DOTALL)
_DEFAULT_DIM = 2


def entries(text, draw):
    """Reads `n=3, x=f32[2,3], y=f32[2] {1, nan}`. One element fills a tensor, and with none it is drawn."""
    if rest := _ENTRY.sub("", text).strip():
        raise FormatError(f"cannot read '{rest}'")
    found = {}
    for name, size, kind, dims, elements in _ENTRY.findall(text):
        if size:
            found[name] = int(size)
            continue
        dtype, shape = DType[kind], [int(dim) for dim in dims.split(",") if dim]
        if elements:
            data = np.array([(float if dtype.is_float else int)(each) for each in elements.split(",")], dtype.numpy)
            found[name] = np.full(shape, data[0]) if len(data) == 1 else data.reshape(shape)
        else:
            found[name] = np.asarray(draw(dtype, shape)).astype(dtype.numpy)
    return found


def weights(text):
    """Random weights are positive and near 1, so that they serve as variances and divisors too."""
    rng = np.random.default_rng(1)
    return entries(text, lambda dtype, shape: rng.uniform(*(0.5, 1.5) if dtype.is_float else (1, 4), shape))


def feed(proto, text):
    """Inputs that the text leaves out are random."""
    rng = np.random.default_rng(0)

    def draw(dtype, shape):
        return rng.normal(size=shape) if dtype.is_float else rng.integers(0, 2 if dtype is DType.bool else 9, shape)

    given, defaulted = entries(text, draw), {tensor.name for tensor in proto.graph.initializer}
    sizes = {name: size for name, size in given.items() if isinstance(size, int)}
    arrays = {name: array for name, array in given.items() if name not in sizes}
    names = {dim.dim_param for info in proto.graph.input for dim in info.type.tensor_type.shape.dim}
    if unknown := sizes.keys() - names:
        raise FormatError(f"no input has a dim named {', '.join(unknown)}")
    for info in proto.graph.input:
        if info.name not in arrays.keys() | defaulted:
            tensor = info.type.tensor_type
            shape = [_size(dim, sizes) for dim in tensor.shape.dim]
            dtype = DType(tensor.elem_type)
            arrays[info.name] = np.asarray(draw(dtype, shape)).astype(dtype.numpy)
    return arrays


def _size(dim, sizes):
    return dim.dim_value if dim.HasField("dim_value") else sizes.get(dim.dim_param, _DEFAULT_DIM)
