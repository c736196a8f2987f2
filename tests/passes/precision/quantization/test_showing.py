"""What the terminal and the reports say of a quantized model."""

import json
import re

import numpy as np
import pytest

from onnxc.cli.html_report import format_html
from onnxc.pipeline.report import Report
from tests.passes.precision.quantization.support import (
    CPU,
    WIDTH,
    images,
    integer_kernels,
    kernel,
    messages,
    mlp,
    quantized,
    rows,
)
from tests.passes.precision.support import weight, with_weights


def sensitive():
    """Its last product nearly cancels another, so its noise counts many times."""
    other = weight(WIDTH, WIDTH, seed=2) + weight(WIDTH, WIDTH, seed=3) / 50
    return mlp(tail="s = MatMul(r, v) [twin] t = MatMul(r, w) y = Sub(s, t)", w=other)


def test_the_last_lines_give_size_float_layers_and_error(onnxc_command, write, tmp_path):
    for index, feeds in enumerate(rows()):
        np.savez(tmp_path / f"{index}.npz", **feeds)
    flags = "--precision=int8", "--target=onnxruntime", "--inputs", tmp_path
    status, _, err = onnxc_command("opt", write("in.onnx", sensitive()), "-o", "out.onnx", *flags)
    size, in_float, error = err.splitlines()[-3:]
    assert status == 0
    assert re.match(r"note\[quantized\]: the weights go from 787.5 kB to \d+.\d kB; layers by form: ", size)
    assert in_float.endswith("2 layers compute in float for the error's sake: down, twin")
    assert re.search(r"on \d held-out samples the error is 0\.0[0-4]\d*, and 0.05 is allowed; 'y' has cosine", error)


def test_the_tolerance_that_the_warning_names_gives_all():
    _, report = quantized(mlp(), rows(), tolerance=0.001, **CPU)
    (warning,) = messages(report, "little-quantized")
    assert "0% of the possible gain in speed" in warning
    looser, size = re.search(r"--tolerance=(\S+) would give all of it, with (\S+) kB", warning).groups()
    result, report = quantized(mlp(), rows(), tolerance=float(looser), **CPU)
    assert (len(integer_kernels(result)), messages(report, "little-quantized")) == (2, [])
    assert report.quantization.bytes_after / 1e3 == pytest.approx(float(size), rel=0.05)


@pytest.fixture(scope="module")
def report():
    proto = sensitive()
    proto.graph.node[3].name = "<script>down"
    return quantized(proto, rows(), **CPU)[1]


def test_the_page_plots_each_layer_and_each_try(report):
    page, found = format_html(report, "model"), report.quantization
    shares, tries = re.findall(r"<svg.*?</svg>", page)
    assert sum(layer.share for layer in found.layers) == pytest.approx(1)
    assert re.findall(r"([\d.]+%)</title>", shares) == [f"{layer.share:.1%}" for layer in found.layers]
    assert (tries.count("<circle"), tries.count(">chosen<")) == (len(found.tried), 1)
    assert all(text in page for text in ("Cosine similarity", "Left in float32", "&lt;script&gt;down"))
    assert "<script" not in page


def test_the_json_report_is_read_back(report):
    assert Report.from_json(report.to_json()).quantization == report.quantization
    older = {key: value for key, value in json.loads(report.to_json()).items() if key != "quantization"}
    assert "<h2>Quantization" not in format_html(Report.from_json(json.dumps(older)), "model")


def test_a_layer_that_is_only_stored_small_is_named():
    text = "g (float[1, 64, 24, 24] x) => (float[1, 32, 26, 26] y) { [grow] y = ConvTranspose(x, u) }"
    _, report = quantized(with_weights(text, u=kernel(64, 32, 3, 3)), images(64), **CPU)
    assert messages(report, "quantized")[1] == "1 layer computes in float for want of a faster form: grow | "
