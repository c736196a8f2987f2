import shlex
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxc.runtime.backends.base import RunError
from onnxc.runtime.backends.command import Command
from tests.passes.confirm import mock_toolchain
from tests.support import model, normal

MOCK = Path(mock_toolchain.__file__)
LAYERS = """g (float[2,4] x) => (float[2,4] y) {
  a = MatMul(x, u)  b = Tanh(a)  c = Softplus(b)  d = MatMul(c, v)  e = Sigmoid(d)  f = Add(e, b)
  g = HardSigmoid <alpha = 0.3, beta = 0.4> (f)  h = MatMul(g, w)  i = Softplus(h)  y = Sin(i) }"""


def mock(*faults):
    """The flag that names the mock toolchain."""
    return f"--run={shlex.join([sys.executable, str(MOCK), *faults])}"


def network(text=LAYERS, opset=18, shape=(4, 4)):
    proto = model(text, opset, 8 if opset < 19 else 10)
    read = {name for node in proto.graph.node for name in node.input}
    for seed, name in enumerate("uvw"):
        if name in read:
            proto.graph.initializer.append(onnx.numpy_helper.from_array(normal(*shape, seed=seed), name))
    return proto


@pytest.fixture(autouse=True)
def confirming(real_confirmation, monkeypatch):
    """The mock runs in this process, which saves importing onnxruntime for each test."""
    run_in = Command.run_in

    def run_here(self, folder):
        if str(MOCK) not in self._words:
            return run_in(self, folder)
        try:
            return mock_toolchain.run(folder, self._words[2:])
        except Exception as error:
            raise RunError(str(error)) from None

    monkeypatch.setattr(Command, "run_in", run_here)


@pytest.fixture
def on_mock(tmp_path):
    """Gives a file's outputs on the mock toolchain, in this process."""

    def run_there(path, feeds, *faults):
        (folder := tmp_path / "on_mock").mkdir(exist_ok=True)
        onnx.save(proto := onnx.load(tmp_path / path), folder / "model.onnx")
        (folder / "outputs.json").write_text(str([each.name for each in proto.graph.output]).replace("'", '"'))
        np.savez(folder / "inputs.npz", **feeds)
        mock_toolchain.run(folder, faults)
        return list(np.load(folder / "results.npz").values())

    return run_there
