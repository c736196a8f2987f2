import pytest

from onnxc.runtime.judge.expectation import Precision
from tests.support import lifted, model


@pytest.mark.parametrize(
    ("call", "tolerance"),
    [
        ("Relu(x)", 0.001),
        ("com.microsoft.DynamicQuantizeMatMul(x, w, scale)", 0.05),
        ("com.microsoft.MatMulNBits <K = 32, N = 32, bits = 4, block_size = 32> (x, blocks, scale)", 0.05),
    ],
)
def test_a_kernel_that_quantizes_its_input_gets_room_for_that(call, tolerance):
    """Held to float32's tolerance, a right kernel would count as faulty, and its weights would become floats."""
    inputs = "float[2,32] x, uint8[32,32] w, uint8[32,1,16] blocks, float[32] scale"
    graph = model(f"g ({inputs}) => (float[2,32] y) {{ y = {call} }}", com_microsoft=1)
    assert Precision.of([lifted(graph)]).tolerance == tolerance
