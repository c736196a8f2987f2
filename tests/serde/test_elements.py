import numpy as np
import onnx
import pytest

from onnxc.ir import DType
from onnxc.serde.elements import from_proto, list_field, to_bytes

NUMBERS = [1, 0, 1, 1, 0]


@pytest.mark.skipif(onnx.defs.onnx_opset_version() < 28, reason="an older onnx lacks some types, and garbles others")
@pytest.mark.parametrize("dtype", [dtype for dtype in DType if dtype is not DType.string], ids=str)
def test_every_type_is_stored_as_onnx_does(dtype):
    array = np.array([1, -2, 0.5, 3, 4] if dtype.is_float or dtype.is_signed else NUMBERS).astype(dtype.numpy)
    packed, listed = onnx.numpy_helper.from_array(array), onnx.helper.make_tensor("t", dtype, [5], array)
    assert to_bytes(array, dtype) == packed.raw_data
    assert getattr(listed, list_field(dtype))
    for proto in (packed, listed):
        expected, found = onnx.numpy_helper.to_array(proto), from_proto(proto)
        assert (found.dtype, found.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize(
    ("dtype", "entries", "numbers"), [(DType.bf16, [0x3F80, 0xC000], [1, -2]), (DType.i4, [0xE1, 0x07], [1, -2, 7])]
)
def test_small_types_give_their_numbers(dtype, entries, numbers):
    proto = onnx.TensorProto(data_type=dtype, dims=[len(numbers)], int32_data=entries)
    assert from_proto(proto).astype(np.float32).tolist() == numbers
