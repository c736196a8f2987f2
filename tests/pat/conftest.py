import pytest

import onnxc
from tests.support import model


@pytest.fixture
def rewrite(write):
    def apply(rules, text, opset=18, **options):
        return onnxc.optimize(model(text, opset), ["apply-patterns"], patterns=[write("rules.pat", rules)], **options)

    return apply
