import json

import onnx
import pytest

import onnxc
from onnxc.cli import main
from tests.passes.repair.support import refusal
from tests.support import model

BROKEN = """g (float[1,4,5] x, float[6,2,2] w, float[6,3,2] v) => (float[?,?,?] y, float[?,?,?] z) {
    y = Neg(t)
    t = Conv <group=-4> (x, w)
    z = Conv <group=-4> (x, v) }"""


def checked(proto, tmp_path, capsys, *flags):
    onnx.save(proto, tmp_path / "model.onnx")
    return main(["check", str(tmp_path / "model.onnx"), *flags]), capsys.readouterr().out


def test_names_a_pass_only_where_it_works():
    found = [(each.code, each.path, each.mended_by) for each in onnxc.check(model(BROKEN))]
    assert found == [
        ("unsorted-nodes", "g/%y (Neg@13)", "repair"),
        ("conv-group", "g/%t (Conv@11)", "fix-conv-group"),
        ("conv-group", "g/%z (Conv@11)", ""),
    ]


def test_a_failed_compilation_names_the_missing_pass():
    mendable = model("g (float[1,4,5] x, float[6,2,2] w) => (float[?,?,?] y) { y = Conv(x, w) }")
    assert "run the fix-conv-group pass" in refusal(mendable, ["infer-shapes"])[1]


def test_lists_the_other_faults_beside_a_fatal_one():
    found = {each.code for each in onnxc.check(model(BROKEN.replace("Neg(t)", "Neg(nothing)")))}
    assert found == {"undefined-value", "conv-group"}


def test_leaves_the_model_alone():
    proto = model(BROKEN)
    onnxc.check(proto)
    assert proto == model(BROKEN)


@pytest.mark.parametrize(
    ("opset", "node", "code"),
    [
        (10, "Softmax <axis=-1> (x)", "wrong-op-version"),
        (13, 'DepthToSpace <blocksize=1, mode="RCD"> (x)', "attribute-value"),
    ],
)
def test_catches_what_the_checker_lets_pass(opset, node, code):
    proto = model(f"g (float[1,1,1,1] x) => (float[1,1,1,1] y) {{ y = {node} }}", opset)
    onnx.checker.check_model(proto, full_check=True)
    assert [each.code for each in onnxc.check(proto)] == [code]


def test_text(tmp_path, capsys):
    status, text = checked(model(BROKEN), tmp_path, capsys)
    assert status == 1
    assert "4 input channels, 3 to a group, and 6 output channels" in text
    assert text.endswith("3 errors; `onnxc opt --passes=repair,fix-conv-group` mends 2 of 3\n")


def test_json(tmp_path, capsys):
    status, text = checked(model(BROKEN), tmp_path, capsys, "--format=json")
    assert status == 1
    assert [(entry["severity"], entry["pass"]) for entry in json.loads(text)] == [
        ("error", "repair"),
        ("error", "fix-conv-group"),
        ("error", None),
    ]


def test_a_warning_does_not_fail(tmp_path, capsys):
    status, text = checked(model("g (float[1] x) => (float[1] y) { y = Neg(x) }", 21, 8), tmp_path, capsys)
    assert status == 0
    assert text.startswith("warning[ir-version-too-low]")


def test_a_file_that_is_no_model_is_a_finding(tmp_path, capsys):
    (tmp_path / "empty.onnx").touch()
    assert main(["check", str(tmp_path / "empty.onnx"), "--format=json"]) == 1
    assert json.loads(capsys.readouterr().out)[0]["severity"] == "error"


def test_provider(tmp_path, capsys):
    proto = model("g (double[1,1,2] x) => (double[1,1,1] y) { y = Conv(x, x) }")
    assert checked(proto, tmp_path, capsys) == (0, "no problems\n")
    status, text = checked(proto, tmp_path, capsys, "--provider=cpu")
    assert status == 1
    assert "no-kernel" in text
