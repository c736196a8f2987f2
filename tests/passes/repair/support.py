"""Judges a mended model against the one that its author should have written."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import codes, model, run

_SYMBOL_SIZE = 3


def feeds_for(proto, flag=True):
    """Whole numbers from 1 to 3, which suit every type and serve as sizes and indices too."""
    rng, stored, feeds = np.random.default_rng(0), {tensor.name for tensor in proto.graph.initializer}, {}
    for info in proto.graph.input:
        if info.name not in stored:
            tensor = info.type.tensor_type
            dims = [dim.dim_value or _SYMBOL_SIZE for dim in tensor.shape.dim]
            data = np.full(dims, flag) if tensor.elem_type == onnx.TensorProto.BOOL else rng.integers(1, 4, dims)
            feeds[info.name] = np.asarray(data).astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return feeds


def assert_mends(broken, right, passes=("repair",), **options):
    """Also: check finds the fault beforehand and names a pass, and finds nothing afterwards."""
    assert any(found.mended_by for found in onnxc.check(broken))
    mended = onnxc.optimize(broken, passes, **options)
    onnx.checker.check_model(mended, full_check=True)
    assert not [found for found in onnxc.check(mended) if found.is_error or found.mended_by]
    for flag in (True, False):
        feeds = feeds_for(right, flag)
        for got, wanted in zip(run(mended, feeds), run(right, feeds), strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(got, wanted, rtol=1e-3 if got.dtype == np.float16 else 1e-5)
    return mended


def variants(template, **settings):
    """The broken and the right model of one text, in which «wrong|right» marks where they differ."""
    head, *rest = template.split("«")
    parts = [(*part.partition("»")[0].split("|"), part.partition("»")[2]) for part in rest]
    return tuple(model(head + "".join(part[side] + part[2] for part in parts), **settings) for side in (0, 1))


def refusal(broken, passes=("repair",), **options):
    """The codes and the text. No remedy may name the pass that has just failed."""
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(broken, passes, **options)
    assert not any(f"run the {name} pass" in str(error.value) for name in passes)
    return codes(error), str(error.value)
