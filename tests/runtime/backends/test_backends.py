"""What holds of every backend."""

import shlex
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxc.runtime.backends.base import RunError
from onnxc.runtime.backends.command import Command
from onnxc.runtime.backends.isolated import Isolated
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.backends.reference import Reference
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry
from onnxc.serde import read_model, writer
from tests.support import model, normal

SERVER = shlex.join([sys.executable, str(Path(__file__).parents[3] / "dialects/targets/runners/run_onnxruntime.py")])
W, X = normal(64, 64), normal(64)


@pytest.fixture
def runner(write):
    proto, registry = model("g (float[64] x) => (float[64] y) { y = MatMul(x, w) }"), Registry()
    proto.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    return Runner(read_model(write("m.onnx", proto), registry), registry)


def assert_runs_and_times(runner, backend):
    with closing(runner.on(backend)) as placed:
        for x in (X, -2 * X):
            np.testing.assert_allclose(placed.run({"x": x})["y"], x @ W, atol=1e-4)
        assert placed.open().session.timer({"x": X})() > 0


@pytest.mark.parametrize(
    "backend", [OnnxRuntime(), OnnxRuntime(optimization="all"), Isolated(OnnxRuntime()), Reference()]
)
def test_weights_that_stay_on_disk_reach_it(runner, backend):
    assert_runs_and_times(runner, backend)
    assert backend.name.startswith(("onnxruntime 1.", "onnx.reference 1."))


@pytest.mark.parametrize("is_huge", [False, True])
def test_a_command_gets_a_data_file_only_if_protobuf_cannot_hold_the_model(runner, monkeypatch, tmp_path, is_huge):
    if is_huge:
        monkeypatch.setattr(writer.limits, "PROTOBUF_BYTES", 1000)
    with closing(Command(SERVER, 60)) as command:
        assert_runs_and_times(runner, command)
    copier = Command(shlex.join(["cp", "-r", "{}", str(tmp_path / "seen")]), 60)
    with closing(runner.on(copier)) as copying, pytest.raises(RunError, match="no readable results"):
        copying.run({"x": X})
    assert (tmp_path / "seen/model.onnx.data").exists() == is_huge
