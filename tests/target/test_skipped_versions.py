import onnx
import pytest

import onnxc
from onnxc.cli import main

MODEL = '<ir_version: 8, opset_import: ["" : 13]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
BODY = '{\n  match R(x, mode="linear", **_)\n  => refuse("no")\n}\n'


def target(write, settings, *families):
    write("npu.pat", "".join(f"illegal rule_{i} for R in {family} {BODY}" for i, family in enumerate(families)))
    return write("npu.toml", f'format = 1\nrules = ["npu.pat"]\n{settings}')


@pytest.mark.parametrize(
    ("settings", "families", "skipped"),
    [
        ("", ["Resize"], "Resize@10 | Resize@11"),
        ("opset = [12, 17]", ["Resize"], "Resize@11"),
        ("opset = [13, 17]", ["Resize"], None),
        ('[ops]\n"Resize@10" = false', ["Resize"], "Resize@11"),
        ("", ["Resize | Resize@11"], "Resize@10"),
        ("", ["Resize | Resize@10 | Resize@11"], None),
        ("", ["Resize", "Resize@10 | Resize@11"], None),
        ("", ["Resize", "Resize | Resize@10 | Resize@11"], "Resize@10 | Resize@11"),
        ("", ["Resize@13"], None),
    ],
)
def test_a_bare_name_that_skips_a_version_is_warned_of(write, settings, families, skipped):
    found = onnxc.check(onnx.parser.parse_model(MODEL), target=target(write, settings, *families))
    said = [(each.code, each.message.partition(",")[0]) for each in found]
    assert said == ([("skipped-version", f"rule_0 does not apply to {skipped}")] if skipped else [])


def test_each_command_that_loads_the_target_warns(write, tmp_path, capsys):
    npu, model = str(target(write, "", "Resize")), str(write("model.onnxtxt", MODEL))
    for command in (["target", "show", npu], ["opt", model, "-o", str(tmp_path / "out.onnx"), "--target", npu]):
        assert main(command) == 0
        assert "warning[skipped-version]" in capsys.readouterr().err
