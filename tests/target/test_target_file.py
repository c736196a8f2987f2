import pytest

from onnxc.diagnostics import OnnxcError, UsageError
from onnxc.ir import DType
from onnxc.schema import Registry
from onnxc.target import loader
from onnxc.target.description import FIRST_INPUT
from onnxc.target.loader import load_target

REGISTRY = Registry()
BASE = """format = 1
opset = [11, 13]
ir_version = 7
max_rank = 4
assume = ["unmasked-rows"]
[domains]
"ai.onnx.ml" = 2
[ops]
Add = ["f32", "i32"]
Gather = { indices = ["i32"] }
Relu = true
"""


def test_a_list_of_ops_rules_out_the_others(write):
    found = load_target(write("npu.toml", BASE), REGISTRY)
    assert (found.name, found.ir_version, found.max_rank) == ("npu", 7, 4)
    assert [found.opset_for("", opset) for opset in (9, 12, 21)] == [11, 12, 13]
    assert found.opsets["ai.onnx.ml"] == range(2, 3)
    assert found.ops["Add"] == {FIRST_INPUT: {DType.f32, DType.i32}}
    assert [found.has_op(key) for key in ("Relu", "Constant", "Erf")] == [True, True, False]


def test_a_file_that_only_rules_ops_out_leaves_the_others(write):
    found = load_target(write("npu.toml", "format = 1\n[ops]\nErf = false"), REGISTRY)
    assert [found.has_op(key) for key in ("Erf", "Relu", "com.example.Own")] == [False, True, True]


def test_a_file_adds_to_the_one_that_it_extends(write):
    base, rules = write("shared/base.toml", BASE), write("mine.pat", "")
    text = 'format = 1\nextends = "shared/base.toml"\nmax_rank = 5\nrules = ["mine.pat"]\nassume = ["right-padded"]\n'
    path = write("mine.toml", text + "[ops]\nRelu = false\nErf = true")
    found = load_target(str(path), REGISTRY)
    assert (found.max_rank, found.ir_version, found.assumptions) == (5, 7, ("unmasked-rows", "right-padded"))
    assert [found.has_op(key) for key in ("Add", "Relu", "Erf", "Tanh")] == [True, False, True, False]
    assert (found.rules, found.files) == ((rules,), (base, path))


@pytest.mark.parametrize(
    ("text", "line", "message", "remedy"),
    [
        ("opset = 13", None, "which format", "format = 1"),
        ("format = 2", 1, "newer", "upgrade"),
        ("format = 1\nmax_rnak = 4", 2, "unknown key", "'max_rank'"),
        ("format = 1\nmax_rank = true", 2, "expected an integer", ""),
        ("format = 1\nopset = [13, 11]", 2, "[lowest, highest]", ""),
        ("format = 1\nopset = 99", 2, "no ai.onnx opset 99", "upgrade onnx"),
        ("format = 1\nopset = [98, 99]", 2, "no ai.onnx opset 98", "upgrade onnx"),
        ("format = 1\nfastest_opsets = [17, 99]", 2, "no ai.onnx opset 99", "upgrade onnx"),
        ('format = 1\n[domains]\n"ai.onnx.ml" = 99', 3, "no ai.onnx.ml opset 99", "upgrade onnx"),
        ("format = 1\nopset = 3", 2, "7 or more", ""),
        ('format = 1\ntypes = ["float32"]', 2, "unknown element type", "'f32'"),
        ('format = 1\nrules = ["absent.pat"]', 2, "there is no file", ""),
        ('format = 1\nextends = "bad.toml"', 2, "extend each other", ""),
        ('format = 1\nextends = "absent.toml"', 2, "no target file", ""),
        ("format = 1\n[ops]\nAdd = true\nSoftMaks = true", 4, "not a known op", "'Softmax'"),
        ('format = 1\n[ops]\nGather = { index = ["i32"] }', 3, "unknown Gather parameter", "'indices'"),
        ("format = 1\n[ops]\ncom.microsoft.Gelu = true", 3, "needs quotes", ""),
        ('format = 1\n[ops]\n"Add@12" = false', 3, "no version", "13"),
        ('format = 1\n[ops]\n"Add@13" = true', 3, "but Add is not", ""),
        ("format = 1\n[ops]\nAdd = 1", 3, "expected true, false", ""),
        ("format = 1\n[ops", None, "Expected ']'", ""),
    ],
)
def test_a_mistake_is_located_and_explained(write, text, line, message, remedy):
    path = write("bad.toml", text)
    with pytest.raises(OnnxcError) as raised:
        load_target(path, REGISTRY)
    (found,) = raised.value.diagnostics
    assert (found.code, found.path) == ("bad-target", f"{path}:{line}" if line else str(path))
    assert message in found.message and remedy in found.remedy


@pytest.fixture
def releases(write, tmp_path, monkeypatch):
    for name in ("cv@4.9", "cv@4.10", "cv@5.1", "npu"):
        write(f"{name}.toml", "format = 1")
    monkeypatch.setattr(loader, "BUILTIN_FOLDER", tmp_path)


@pytest.mark.parametrize(
    ("asked", "name"), [("cv", "cv@5.1"), ("CV@4", "cv@4.10"), ("cv@4.9.2", "cv@4.9"), ("npu", "npu")]
)
def test_a_name_stands_for_the_newest_release_that_fits(releases, asked, name):
    assert load_target(asked, REGISTRY).name == name


@pytest.mark.parametrize(
    ("asked", "remedy"), [("cv@4.1", "cv@4.9, cv@4.10"), ("cv@", "cv@5.1"), ("npu@2", "probe"), ("npus", "'npu'")]
)
def test_no_release_stands_in_for_another(releases, asked, remedy):
    with pytest.raises(UsageError) as raised:
        load_target(asked, REGISTRY)
    assert remedy in raised.value.diagnostics[0].remedy


def test_a_suffix_in_capitals_names_a_file_too(write, monkeypatch):
    monkeypatch.chdir(write("npu.TOML", BASE).parent)
    found = load_target("npu.TOML", REGISTRY)
    assert (found.name, found.max_rank) == ("npu", 4)
