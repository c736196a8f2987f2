"""What the tests of freed and changed dims share."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import assert_computes, codes, model, normal, run


def graph(inputs, body, opset=18, **arrays):
    """Its output `y` has the shape that onnx infers."""
    proto = model(f"g ({inputs}) => (y) {{ {body} }}", opset)
    for name, data in arrays.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(data), name))
    return onnx.shape_inference.infer_shapes(proto, data_prop=True)


def reshaped(source, shapes, passes="set-shapes", **options):
    return onnxc.optimize(source, passes, input_shapes=shapes.split(), **options)


def dims(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def assert_batches(source, result, axis=0, count=3, **sizes):
    """Runs `count` of the original's batches at once."""
    shapes = {info.name: [sizes.get(dim, dim) for dim in dims(info)] for info in source.graph.input}
    batches = [{name: normal(*shape, seed=seed) for name, shape in shapes.items()} for seed in range(count)]
    feeds = {name: np.concatenate([batch[name] for batch in batches]) for name in shapes}
    assert_computes(result, feeds, [np.concatenate([run(source, batch)[0] for batch in batches], axis)], 1e-4)


def refusal(source, shapes):
    with pytest.raises(onnxc.OnnxcError) as error:
        reshaped(source, shapes)
    assert set(codes(error)) == {"cannot-edit"}
    return str(error.value)
