from collections import Counter

import numpy as np
import pytest

import onnxc
from onnxc.runtime.backends.base import CrashError
from tests.support import model, run
from tools.targets.score import judged, table
from tools.targets.suites import networks


class Toolchain:
    def __init__(self, change):
        self.change = change

    def run(self, proto, feeds):
        return [self.change(result) for result in run(proto, feeds)]


def crash(result):
    raise CrashError("it crashed")


def job_of(write, body):
    path = write("net.onnx", model(f"g (float[n,4] x) => (float[n,4] y) {{ {body} }}", 17))
    np.savez(path.with_suffix(".inputs.npz"), x=np.float32([[1, 2, 3, 4]]))
    (job,) = networks(path.parent)
    return job


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (np.ravel, "right"),
        (lambda y: y * 1.01, "wrong"),
        (lambda y: y * np.nan, "wrong"),
        (lambda y: y[:, :1], "wrong"),
        (crash, "fails"),
    ],
)
def test_a_result_is_judged_by_its_elements(write, change, verdict):
    assert judged(job_of(write, "y = Relu(x)"), "openvino@2023.3", Toolchain(change), None).verdict == verdict


def test_a_refusal_is_no_fault(write):
    job = job_of(write, "s = Cast <to = 8> (x) y = Cast <to = 1> (s)")
    with onnxc.Context() as context:
        assert judged(job, "openvino@2023.3", Toolchain(crash), context).verdict == "refused"


def test_the_table_sums_the_targets():
    text = table({"a": Counter(right=3, wrong=1), "b": Counter(right=4)})
    assert text.splitlines()[-1] == "| All | 7 | 0 | 0 | 1 | 87.5% |"
