"""Runs the simplify pass and holds it to its promises."""

import numpy as np
import onnx
import onnx.numpy_helper

import onnxc
from tests.support import assert_same, interface, model

_context = onnxc.Context()


def simplify(proto, **options):
    return _context.optimize(proto, ["simplify"], **options)


def simplified(proto, *feeds, tolerance=1e-5, **sizes):
    """The result, once it has proved valid, equal on the feeds, unchanged in its interface, and final.

    Inputs that a feed leaves out are random, with `sizes` (or 2) for their symbolic dims.
    """
    result = simplify(proto)
    onnx.checker.check_model(result, full_check=True)
    assert interface(result) == interface(proto)
    for feed in feeds or [{}]:
        assert_same(proto, result, random_feed(proto, sizes) | feed, tolerance)
    assert simplify(result) == result
    return result


def random_feed(proto, sizes):
    rng, weights = np.random.default_rng(0), {tensor.name for tensor in proto.graph.initializer}
    feed = {}
    for info in proto.graph.input:
        tensor = info.type.tensor_type
        shape = [sizes.get(dim.dim_param, 2) if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        data = rng.normal(size=shape) if dtype.kind == "f" else rng.integers(0, 2 if dtype.kind == "b" else 9, shape)
        if info.name not in weights:
            feed[info.name] = np.asarray(data).astype(dtype)
    return feed


def weighted(text, opset=18, ir_version=10, **weights):
    """A model with initializers: arrays, or shapes to be filled with random positive float32s."""
    proto = model(text, opset, ir_version)
    for seed, (name, given) in enumerate(weights.items()):
        if isinstance(given, tuple):
            given = np.random.default_rng(seed).uniform(0.5, 1.5, given).astype(np.float32)
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(given), name))
    return proto
