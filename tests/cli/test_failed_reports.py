"""A build that fails still writes its reports."""

from pathlib import Path

import onnxc
from tests.support import model

MIXING = "g (float[2,4] x) => (float[2,4] y) { y = Softmax <axis = 0> (x) }"


def errors(path):
    return [found.code for found in onnxc.Report.from_json(Path(path).read_text()).diagnostics if found.is_error]


def test_a_refusal_is_reported_with_the_passes_before_it(onnxc_command, write):
    flags = "--input-shape=x:batch,4", "--report=r.json", "--report=r.html", "--depfile=out.d"
    assert onnxc_command("opt", write("m.onnx", model(MIXING)), "-o", "out.onnx", *flags)[0] == 1
    report, page = onnxc.Report.from_json(Path("r.json").read_text()), Path("r.html").read_text()
    assert (errors("r.json"), [entry.name for entry in report.passes]) == (["cannot-edit"], ["repair"])
    assert (report.ops_before, report.ops_after, report.size_after) == ({"Softmax": 1}, {}, None)
    assert "The build failed" in page
    assert "works across the samples" in page
    assert not any(Path(name).exists() for name in ("out.onnx", "out.d"))


def test_an_old_report_does_not_outlive_an_unreadable_model(onnxc_command, write):
    assert onnxc_command("opt", write("m.onnx", model(MIXING)), "-o", "out.onnx", "--report=r.json")[0] == 0
    assert errors("r.json") == []
    assert onnxc_command("opt", write("m.onnx", b""), "-o", "out.onnx", "--report=r.json")[0] == 1
    assert errors("r.json") == ["not-a-model"]
