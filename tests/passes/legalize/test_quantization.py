import pytest

import onnxc
from tests.support import assert_computes, model, normal, run

TEXT = """g (float[2,2] x) => (float[2,3] y) <int8[2,3] q = {-13, 99, -23, -48, -54, 69}, %s> {
    w = DequantizeLinear<axis = 1>(q, scale)
    y = MatMul(x, w)
}"""
PER_CHANNEL, PER_TENSOR = "float[3] scale = {0.01, 0.02, 0.005}", "float scale = {0.01}"


@pytest.mark.parametrize(
    ("scale", "opset", "is_lost"),
    [(PER_CHANNEL, 11, True), (PER_CHANNEL, 13, False), (PER_TENSOR, 11, False), (PER_TENSOR, 9, True)],
)
def test_lost_quantization_is_reported(write, scale, opset, is_lost):
    source, feeds = write("m.onnx", proto := model(TEXT.replace("%s", scale), 21, 10)), {"x": normal(2, 2)}
    report = onnxc.compile_file(source, target := source.with_name("out.onnx"), opset=opset)
    assert [found.code for found in report.diagnostics if found.severity == "warning"] == [
        "quantization-lost"
    ] * is_lost
    assert_computes(str(target), feeds, run(proto, feeds))
