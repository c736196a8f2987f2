import numpy as np
import pytest

from onnxc.probe import command
from onnxc.probe.case import Case
from onnxc.probe.command import Command, Failed
from tests import support

X = np.float32([1, 2])
CASE = Case(support.model("g (float[2] x) => (float[2] y) { y = Identity(x) }"), {"x": X})
COPY = 'cp "$f/inputs.npz" "$f/results.npz"'


@pytest.mark.parametrize("text", ["cp {}/inputs.npz {}/results.npz", f"sh -c 'while read f; do {COPY}; echo ok; done'"])
def test_both_protocols_give_the_results(text):
    with Command(text, 30) as toolchain:
        assert [toolchain.run(CASE)[0].tolist() for _ in range(2)] == [[1, 2], [1, 2]]


def test_a_server_that_has_died_is_started_again():
    with Command(f"sh -c 'read f; {COPY}; echo ok'", 30) as toolchain:
        assert [toolchain.run(CASE)[0].tolist() for _ in range(3)] == [[1, 2]] * 3


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sh -c 'sleep 600' {}", "did not finish"),
        ("sh -c 'printf o; sleep 600'", "did not answer"),
    ],
)
def test_a_command_that_hangs_fails(monkeypatch, text, said):
    monkeypatch.setattr(command, "_START_SECONDS", 0)
    with Command(text, 0.05) as toolchain, pytest.raises(Failed, match=said):
        toolchain.run(CASE)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sh -c 'read f; echo no such layer; cat'", "no such layer"),
        ("sh -c 'echo out of luck >&2'", "out of luck"),
        ("true {}", "no readable results.npz"),
        ("cp {}/model.onnx {}/results.npz", "no readable results.npz"),
    ],
)
def test_a_failure_carries_what_the_command_said(text, said):
    with Command(text, 30) as toolchain, pytest.raises(Failed, match=said):
        toolchain.run(CASE)
