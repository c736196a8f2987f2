"""The runners' side of the protocol, on onnxruntime. test_toolchains.py runs two more of them."""

import ast
import shlex
import subprocess
import sys
from contextlib import closing

import numpy as np
import onnxruntime
import pytest

from onnxc.runtime.backends.base import RunError
from onnxc.runtime.backends.command import Command
from onnxc.schema import Registry
from onnxc.target.loader import BUILTIN_FOLDER, builtin_names, load_target
from tests.support import model

RUNNERS = BUILTIN_FOLDER / "runners"
ONNXRUNTIME = [sys.executable, str(RUNNERS / "run_onnxruntime.py")]
NEVER_RUN = ("onnxruntime-cuda", "onnxruntime-webgpu", "tensorrt")


def test_each_target_that_was_run_names_its_own_runner_and_assumes_nothing():
    registry = Registry()
    for name in builtin_names():
        found, toolchain = load_target(name, registry), name.partition("@")[0]
        assert found.runner == (None if toolchain in NEVER_RUN else RUNNERS / f"run_{toolchain.replace('-', '_')}.py")
        assert not found.assumptions


@pytest.mark.parametrize("path", sorted(RUNNERS.glob("*.py")), ids=lambda path: path.name)
def test_a_runner_suits_an_old_python_without_onnxc(path):
    nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert not {module.partition(".")[0] for module in modules} & {"onnxc", "onnx"}


def test_a_runner_prints_the_release_that_it_finds():
    assert subprocess.check_output([*ONNXRUNTIME, "--release"]).decode() == f"onnxruntime {onnxruntime.__version__}\n"


def test_a_runner_fails_without_its_toolchain():
    done = subprocess.run([sys.executable, RUNNERS / "run_rknn.py", "--release"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "No module named 'rknn'\n")


def test_a_server_takes_new_inputs_and_new_models_and_outlives_a_failure():
    lookup = model("g (int64[n] file) => (float[n] y) <float[2] table = {5, 7}> { y = Gather(table, file) }")
    with closing(Command(shlex.join(ONNXRUNTIME), 60)) as command, closing(command.load(lookup)) as session:
        for indices, wanted in (([0], [5]), ([1], [7]), ([1, 0], [7, 5])):
            assert session.run({"file": np.int64(indices)})[0].tolist() == wanted
        with pytest.raises(RunError, match="out of data bounds"):
            session.run({"file": np.int64([1, 2])})
        negation = model("g (int64[n] file) => (int64[n] y) { y = Neg(file) }")
        assert command.run(negation, {"file": np.int64([1, 0])})[0].tolist() == [-1, 0]
        assert session.run({"file": np.int64([0, 1])})[0].tolist() == [5, 7]


def test_a_runner_also_runs_one_folder():
    with closing(Command(shlex.join([*ONNXRUNTIME, "{}"]), 60)) as command:
        results = command.run(model("g (float[2] x) => (float[2] y) { y = Neg(x) }"), {"x": np.float32([1, -2])})
    assert results[0].tolist() == [-1, 2]
