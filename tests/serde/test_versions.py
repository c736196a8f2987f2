import onnx
import pytest

import onnxc
from tests.support import lifted, model


@pytest.mark.parametrize(
    ("opset", "node", "read_as"),
    [
        (18, "ReduceMean <axes=[0]> (x)", "ReduceMean@13"),
        (11, "Unsqueeze(x, x)", "Unsqueeze@13"),
        (13, "Add <broadcast=1> (x, x)", "Add@6"),
        (13, "GridSample(x, x)", "GridSample@16"),
        # The imported version gives the meaning, although Softmax@13 fits too.
        (10, "Softmax <axis=-2> (x)", "Softmax@11"),
        # Concat@1 would fit, but only because it asked for less.
        (13, "Concat(x, x)", "Concat@13"),
        (13, "Reshape(x)", "Reshape@13"),
        # DFT@17 and DFT@20 differ in their default axis.
        (16, "DFT(x)", "DFT"),
        (16, "DFT <axis=1> (x)", "DFT@17"),
    ],
)
def test_reading(opset, node, read_as):
    (only,) = lifted(model(f"g (float[2,2] x) => (y) {{ y = {node} }}", opset)).graph
    assert str(only.op) == read_as


def test_a_reading_is_reported_whichever_pass_adapts_it(tmp_path):
    onnx.save(model("g (float[2] x) => (float[1] y) { y = ReduceMean <axes=[0]> (x) }", 18), tmp_path / "in.onnx")
    report = onnxc.compile_file(tmp_path / "in.onnx", tmp_path / "out.onnx", ["adapt-opset"])
    assert [note.message for note in report.diagnostics] == [
        "the node does not fit opset 18, and is read as ReduceMean@13"
    ]
