from contextlib import closing

import numpy as np
import pytest

from onnxc.runtime.backends import child
from onnxc.runtime.backends.base import CrashError, HangError, RunError
from onnxc.runtime.backends.command import Command
from tests import support

X = np.float32([1, 2])
CASE = (support.model("g (float[2] x) => (float[2] y) { y = Identity(x) }"), {"x": X})
COPY = 'cp "$f/inputs.npz" "$f/results.npz"'


@pytest.mark.parametrize("text", ["cp {}/inputs.npz {}/results.npz", f"sh -c 'while read f; do {COPY}; echo ok; done'"])
def test_both_protocols_give_the_results(text):
    with closing(Command(text, 30)) as toolchain:
        assert [toolchain.run(*CASE)[0].tolist() for _ in range(2)] == [[1, 2], [1, 2]]


def test_a_server_that_has_died_is_started_again():
    with closing(Command(f"sh -c 'read f; {COPY}; echo ok'", 30)) as toolchain:
        assert [toolchain.run(*CASE)[0].tolist() for _ in range(3)] == [[1, 2]] * 3


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sh -c 'sleep 600' {}", "did not finish"),
        ("sh -c 'printf o; sleep 600'", "did not answer"),
    ],
)
def test_a_command_that_hangs_fails(monkeypatch, text, said):
    monkeypatch.setattr(child, "_START_SECONDS", 0)
    with closing(Command(text, 0.05)) as toolchain, pytest.raises(HangError, match=said):
        toolchain.run(*CASE)


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        ("sh -c 'read f; echo no such layer; cat'", RunError, "no such layer"),
        ("sh -c 'echo out of luck >&2'", CrashError, "out of luck"),
        ("sh -c 'echo no good; exit 3' {}", RunError, r"no good \(exit status 3\)"),
        ("sh -c 'kill -9 $$' {}", CrashError, "status -9"),
        ("true {}", RunError, "no readable results.npz"),
        ("cp {}/model.onnx {}/results.npz", RunError, "no readable results.npz"),
    ],
)
def test_a_failure_has_its_kind_and_what_the_command_said(text, kind, said):
    with closing(Command(text, 30)) as toolchain, pytest.raises(RunError, match=said) as caught:
        toolchain.run(*CASE)
    assert caught.type is kind


def test_a_stray_line_fails_only_its_own_run(tmp_path):
    lines = tmp_path / "lines"
    lines.write_text("warning\nstray\n")
    with closing(Command(f"sh -c 'read f; cat {lines}; read f; {COPY}; echo ok'", 30)) as toolchain:
        with pytest.raises(RunError, match="warning"):
            toolchain.run(*CASE)
        assert toolchain.run(*CASE)[0].tolist() == [1, 2]


def test_a_run_never_gets_the_results_of_the_one_before():
    with closing(Command(f"sh -c 'read f; {COPY}; echo ok; read f; echo ok'", 30)) as toolchain:
        first, second = toolchain.run_each(CASE[0], [{"file": X}] * 2)
    assert first[0].tolist() == [1, 2] and isinstance(second, RunError)
