"""onnxc among the user's other tools: build systems, a missing runtime, and a kill."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import model

RELU = model("g (float[2] x) => (float[2] y) { y = Relu(x) }")
NAMES = ["a%b.onnx", "a[1].onnx", "a b#$.onnx", "a&b.onnx", "a&"]


def ninja_version():
    found = shutil.which("ninja") and subprocess.check_output(["ninja", "--version"], text=True)
    return tuple(map(int, found.split(".")[:2])) if found else ()


def is_stale_after_changing(name, question):
    for path in Path().iterdir():
        os.utime(path, (0, time.time() + 1000 if path.name == name else 1000))
    done = subprocess.run(question, capture_output=True, text=True, env=os.environ | {"MAKEFLAGS": ""})
    assert done.returncode == 0, done.stderr
    return "rebuild" in done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_ninja_reads_the_depfile(onnxc_command, write, monkeypatch, name):
    if ninja_version() < ((1, 13) if "&" in name else (1, 10)):
        pytest.skip("needs a newer ninja")
    monkeypatch.delenv("MAKELEVEL", raising=False)
    assert onnxc_command("opt", write(name, RELU), "-o", "out%[1].onnx", "--depfile=out.d")[0] == 0
    write("build.ninja", "rule r\n command = rebuild\n generator = 1\n depfile = out.d\nbuild out%[1].onnx: r\n")
    assert [is_stale_after_changing(changed, ["ninja", "-n"]) for changed in (None, name)] == [False, True]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("name", [*NAMES, "other[1].onnx"])
def test_make_reads_the_depfile(onnxc_command, write, monkeypatch, name):
    monkeypatch.setenv("MAKELEVEL", "1")
    write("other1.onnx", "")
    assert onnxc_command("opt", write(name, RELU), "-o", "out%.onnx", "--depfile=out.d")[0] == 0
    write("Makefile", "out\\%.onnx:\n\trebuild\ninclude out.d\n")
    question = ["make", "-n", "out%.onnx"]
    assert [is_stale_after_changing(changed, question) for changed in ("other1.onnx", name)] == [False, True]


@pytest.mark.parametrize(
    "command",
    [
        "opt m.onnx -o o.onnx --verify",
        "opt m.onnx -o o.onnx --passes=convert-fp16",
        "opt m.onnx -o o.onnx --provider=cpu",
        "verify m.onnx m.onnx",
        "bench m.onnx",
        "target probe --run true -o t.toml",
    ],
)
def test_a_command_that_needs_onnxruntime_says_so(onnxc_command, write, monkeypatch, command):
    write("m.onnx", RELU)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    status, _, err = onnxc_command(*command.split())
    assert status == 1
    assert "error[missing-package]: onnxruntime is needed" in err


def test_compiling_needs_neither_onnxruntime_nor_onnxscript(write, tmp_path):
    program = "import sys; sys.modules.update(onnxruntime=None, onnxscript=None, onnx_ir=None); import onnxc.__main__"
    flags = ["-o", tmp_path / "o.onnx", "--passes=repair,simplify,adapt-opset", "--opset=13"]
    subprocess.run([sys.executable, "-c", program, "opt", write("m.onnx", RELU), *flags], check=True)
    assert (tmp_path / "o.onnx").exists()
