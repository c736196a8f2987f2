"""A mistake in a target's [quantization] table is named, with its file."""

import pytest

import onnxc
from onnxc.pipeline.toolchain import load_toolchain
from onnxc.schema import Registry

FORM = {"precisions": '["int8"]', "ops": '["MatMul"]', "weights": '"i8"'}


def forms(write, **changes):
    lines = "\n".join(f"{key} = {value}" for key, value in (FORM | changes).items() if value is not None)
    path = write("mine.toml", f"format = 1\n[quantization.forms.plain]\n{lines}\n")
    return load_toolchain(path, Registry()).description.quantization.forms


def test_a_form_is_read(write):
    (form,) = forms(write, activations='"u8"', speed=2)
    assert (form.name, str(form.weights), form.is_static, form.speed, form.least_opset) == ("plain", "i8", True, 2, 13)
    assert forms(write, weights='"u4"', block=32)[0].least_opset == 21


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"weights": None}, "does not give its weights"),
        ({"weights": '"f32"'}, "type of weights"),
        ({"activations": '"i4"'}, "type of activations"),
        ({"precisions": '["int2"]'}, "int2"),
        ({"ops": '"MatMul"'}, "MatMul"),
        ({"per_row": "true"}, "needs activations"),
        ({"activations": '"u8"', "per_row": "true", "quantizes_output": "true"}, "static scales"),
        ({"activations": '"u8"', "block": 32}, "has blocks"),
        ({"block": 0}, "positive"),
        ({"speed": "nan"}, "positive"),
        ({"speed": "true"}, "positive"),
        ({"sped": 2}, "sped"),
    ],
)
def test_a_mistake_is_named(write, changes, text):
    with pytest.raises(onnxc.OnnxcError, match=text) as refusal:
        forms(write, **changes)
    assert "mine.toml" in str(refusal.value)
