"""A quantized model is held to the float one, on the toolchain."""

import re

import numpy as np
import pytest

from tests.passes.confirm.conftest import mock
from tests.passes.precision.quantization.support import mlp, rows
from tests.support import run

UNSEEN = rows(1, start=100)[0]
SOFTPLUS = "s = MatMul(r, v)  y = Softplus(s)"


@pytest.fixture
def opt(onnxc_command, write, tmp_path):
    """Quantizes into out.onnx, and gives the status and what was said."""
    (tmp_path / "samples").mkdir()
    for index, feeds in enumerate(rows(8)):
        np.savez(tmp_path / "samples" / str(index), **feeds)
    usual = ["-o", "out.onnx", "--precision=int8"]
    return lambda proto, *flags: onnxc_command("opt", write("in.onnx", proto), *usual, *flags)[::2]


def error_there(on_mock, proto, *faults):
    (got,), (wanted,) = on_mock("out.onnx", UNSEEN, *faults), run(proto, UNSEEN)
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def reported(err):
    last = err.splitlines()[-1]
    assert last.startswith("note[confirmed]")
    return float(re.search(r"against the float model is ([\d.e-]+),", last)[1])


@pytest.mark.parametrize("flags", [["--inputs=samples"], []])
def test_the_last_line_gives_the_error_on_the_toolchain(opt, on_mock, flags):
    status, err = opt(mlp(), mock("level-up"), "--tolerance=0.2", *flags)
    assert status == 0
    assert reported(err) == pytest.approx(error_there(on_mock, mlp(), "level-up"), rel=0.2)
    assert "quantized-less" not in err


def test_it_is_found_through_a_renaming(opt):
    status, err = opt(mlp(), mock(), "--inputs=samples", "--rename=x=features,y=scores")
    assert status == 0
    assert 0 < reported(err) < 0.05
    assert "'scores'" in err.splitlines()[-1]


def test_less_is_quantized_if_the_toolchain_rounds_worse(opt, on_mock, tmp_path):
    flags = ["--inputs=samples", "--tolerance=0.04"]
    assert opt(mlp(), *flags)[0] == 0
    assert error_there(on_mock, mlp()) < 0.04 < error_there(on_mock, mlp(), "level-up")
    status, err = opt(mlp(), mock("level-up"), "--learn=mine.toml", *flags)
    assert status == 0
    assert "quantized-less" in err
    assert 0 < reported(err) < 0.04
    assert error_there(on_mock, mlp(), "level-up") < 0.04
    confirmed = (tmp_path / "out.onnx").read_bytes()
    assert opt(mlp(), "--target=mine.toml", *flags)[0] == 0
    assert (tmp_path / "out.onnx").read_bytes() == confirmed


def test_a_real_fault_is_mended_and_costs_no_quantization(opt, on_mock):
    status, err = opt(mlp(tail=SOFTPLUS), mock("wrong=Softplus"), "--inputs=samples")
    assert status == 0
    assert "Softplus is rewritten" in err
    assert "quantized-less" not in err
    assert "static (2)" in err
    assert error_there(on_mock, mlp(tail=SOFTPLUS), "wrong=Softplus") < 0.05


def test_an_op_that_does_not_load_is_mended(opt, on_mock):
    status, err = opt(mlp(tail=SOFTPLUS), mock("reject=Softplus"))
    assert status == 0
    assert 0 < reported(err) < 0.05
    assert error_there(on_mock, mlp(tail=SOFTPLUS), "reject=Softplus") < 0.05


def test_a_tolerance_that_the_toolchain_cannot_meet_is_refused(opt, tmp_path):
    status, err = opt(mlp(), mock("half"), "--inputs=samples", "--tolerance=1e-4")
    assert status == 1
    assert "error[tolerance-not-met]" in err
    assert not (tmp_path / "out.onnx").exists()
