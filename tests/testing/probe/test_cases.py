import random

import onnx
import pytest

from onnxc.ir import DType
from onnxc.schema import Registry
from onnxc.testing.probe.case import draw_sample
from onnxc.testing.probe.cases import SUBJECTS
from onnxc.testing.probe.draw import Draw, Traits

REGISTRY = Registry()


@pytest.mark.parametrize("opset", [11, 21])
def test_every_op_has_a_valid_plain_case_and_takes_any_choices(opset):
    traits, generator = Traits(opset, 7, fed_as_floats=frozenset({DType.i64}), static_shapes=False), random.Random(0)
    for name, subject in SUBJECTS.items():
        if op := REGISTRY.select("", name, opset):
            sample = draw_sample(subject, Draw(op, traits))
            assert sample is not None, name
            onnx.checker.check_model(sample.case.model, full_check=True)
            for _ in range(10):
                subject.make(Draw(op, traits, [generator.randrange(99) for _ in range(30)]))
