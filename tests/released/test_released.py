"""What the docs of release 0.1.0 showed still works. The fixtures come from that release: never edit them."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import assert_computes, model, normal, op_types, run

FIXTURES = Path(__file__).with_name("fixtures")
X = normal(3, 4)


def fixture_model(name):
    return onnx.parser.parse_model((FIXTURES / name).read_text())


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec((FIXTURES / "embedding.py.txt").read_text(), names)
    wanted = run(names["model"], {"x": X})
    for result in (names["older"], names["result"], onnx.load("out.onnx")):
        assert_computes(result, {"x": X}, wanted)


def test_the_files_may_be_given_by_keyword(tmp_path):
    onnxc.compile_file(source=FIXTURES / "tutorial/model.onnxtxt", output=tmp_path / "out.onnx", passes=["simplify"])
    assert_computes(onnx.load(tmp_path / "out.onnx"), {"x": X}, [abs(X), X**5])


@pytest.mark.parametrize(
    ("script", "shown"), [("demo.py", "agrees with NumPy"), ("from_onnxscript.py", "opset 13, weights in FLOAT16")]
)
def test_the_scripts_which_compare_their_own_values(script, shown, capsys):
    runpy.run_path(str(FIXTURES / script), run_name="__main__")
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize("rules", ["unchecked", "right"])
def test_the_tutorials_rule(rules, onnxc_command):
    source, patterns = FIXTURES / "tutorial/model.onnxtxt", FIXTURES / f"tutorial/{rules}.pat"
    flags = ["--patterns", patterns, "--passes=apply-patterns", "--verify", "--werror"]
    status, _, messages = onnxc_command("opt", source, "-o", "out.onnx", *flags)
    assert status == 0, messages
    result = onnx.load("out.onnx")
    assert op_types(result) == ["Mul", "Sqrt", "Pow"]
    assert_computes(result, {"x": X}, [abs(X), X**5])
    _, explanation, _ = onnxc_command("pat", "explain", "small_power", source, "--patterns", patterns)
    assert "the exponent has no cheaper form" in explanation


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["tutorial/wrong.pat"], 1),
        (["tutorial/right.pat"], 0),
        (["reduce.pat"], 0),
        (["make/rules.pat"], 0),
        (["fusion/npu.pat", "--dialect", FIXTURES / "fusion/npu.toml"], 0),
    ],
    ids=lambda given: given[0] if isinstance(given, list) else None,
)
def test_rules_get_the_same_verdict(arguments, status, onnxc_command):
    found, out, err = onnxc_command("pat", "test", FIXTURES / arguments[0], *arguments[1:])
    assert (found, "wrong-rule" in out + err) == (status, status == 1), out + err


def test_the_adapt_rule(onnxc_command, write):
    source = write("in.onnx", model("g (float[n,4] x) => (float[n,1] y) { y = ReduceMax<axes=[1]>(x) }", 13))
    flags = ["--patterns", FIXTURES / "reduce.pat", "--passes=adapt-opset", "--opset=18", "--werror"]
    assert onnxc_command("opt", source, "-o", "out.onnx", *flags)[0] == 0
    assert_computes(onnx.load("out.onnx"), {"x": X}, [X.max(1, keepdims=True)])


def test_the_fusion_and_its_dialect():
    original, feeds = fixture_model("fusion/model.onnxtxt"), {"x": normal(3, 2)}
    with onnxc.Context([FIXTURES / "fusion/npu.toml"], [FIXTURES / "fusion/npu.pat"]) as context:
        fused = context.optimize(original, ["apply-patterns", "infer-shapes"], werror=True)
        unfused = context.optimize(fused, ["decompose"], without_ops=["com.example.BiasSwish"])
    assert op_types(fused) == ["MatMul", "BiasSwish", "Add", "Sigmoid", "Mul"]
    assert_computes(unfused, feeds, run(original, feeds))


def test_the_dialect_with_two_versions():
    def adapted(attributes, version, goal):
        text = f"g (float[n,4] x) => (float[n,4] y) {{ y = com.example.Normalize{attributes}(x) }}"
        options = {"dialects": [FIXTURES / "normalize.toml"], "domain_opsets": {"com.example": goal}}
        return onnxc.optimize(model(text, com_example=version), ["adapt-opset"], **options)

    for version, goal in ((1, 3), (3, 1)):
        result = adapted("<axis=1>", version, goal)
        assert {entry.domain: entry.version for entry in result.opset_import}["com.example"] == goal
    for attributes in ("<axis=-3>", '<norm="l1">'):
        with pytest.raises(onnxc.OnnxcError):
            adapted(attributes, 3, 1)


def test_the_dialect_with_a_shape_formula():
    text = """g (float[n,4] x, float[4,5] w) => (float[n,?] y) {
        t, scales = com.example.GroupedDense<groups=3>(x, w) y = Neg(t) }"""
    result = onnxc.optimize(model(text, com_example=1), ["infer-shapes"], dialects=[FIXTURES / "grouped_dense.toml"])
    shapes = {
        info.name: [d.dim_param or d.dim_value for d in info.type.tensor_type.shape.dim]
        for info in result.graph.value_info
    }
    assert shapes == {"t": ["n", 15], "scales": [3]}


@pytest.mark.parametrize("config", ["make/onnxc.toml", "onnxc.toml"])
def test_the_named_pipelines(config, onnxc_command, tmp_path):
    shutil.copytree(FIXTURES / "make", tmp_path, dirs_exist_ok=True)
    shutil.copytree(FIXTURES / "make", tmp_path / "rules")
    shutil.copy(FIXTURES / "fusion/npu.toml", tmp_path)
    shutil.copy(FIXTURES / config, tmp_path)
    centred = X - X.mean(1, keepdims=True)
    wanted = {
        "encoder": centred / np.sqrt(X.var(1, keepdims=True) + 1e-5) * [1, 2, 3, 4],
        "head": np.mean(X * X, 1, keepdims=True),
    }
    for name, y in wanted.items():
        command = f"opt {name}.onnxtxt -o {name}.onnx --pipeline=npu --depfile {name}.d --quiet"
        assert onnxc_command(*command.split()) == (0, "", "")
        result = onnx.load(f"{name}.onnx")
        assert result.opset_import[0].version == 13
        assert "Pow" not in op_types(result) or name == "encoder"
        assert "rules.pat" in Path(f"{name}.d").read_text()
        assert_computes(result, {"x": X}, [y])


def is_part_of(old, new):
    """A later release may add keys, at any depth."""
    if isinstance(old, dict):
        return all(key in new and is_part_of(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


def test_the_report_opens_whole():
    text = (FIXTURES / "report.json").read_text()
    report = onnxc.Report.from_json(text)
    assert (report.ops_before["Mul"], report.ops_after["Mul"], report.opsets_after) == (3, 2, {"": 18})
    assert report.passes[1].changes[0].rule == "drop_times_one"
    assert report.ranges["squares"][1] == 17049892
    assert is_part_of(json.loads(text), json.loads(report.to_json()))


def test_the_command_that_wrote_the_report_still_writes_its_keys(onnxc_command):
    flags = ["--passes=repair,simplify,adapt-opset,convert-fp16", "--opset=18", "--report=new.json", "--werror"]
    assert onnxc_command("opt", FIXTURES / "overflowing.onnxtxt", "-o", "out.onnx", *flags)[0] == 0
    old, new = (json.loads(path.read_text()) for path in (FIXTURES / "report.json", Path("new.json")))
    assert old.keys() <= new.keys()
    assert is_part_of({key: old[key] for key in ("format", "ops_before", "opsets_before", "opsets_after")}, new)
    assert [entry["name"] for entry in new["passes"]] == [entry["name"] for entry in old["passes"]]
    assert_computes(onnx.load("out.onnx"), {"x": X}, run(fixture_model("overflowing.onnxtxt"), {"x": X}), 1e-2)


def test_a_stored_pipeline_may_pin_in_infer_shapes(onnxc_command, write):
    write("m.onnx", model("g (float[n,k] x) => (float[n,k] y) { y = Neg(x) }"))
    write("onnxc.toml", '[pipelines.old]\npasses = ["infer-shapes{dim=n=5 dim=k=2}", "simplify"]')
    assert onnxc_command("opt", "m.onnx", "-o", "o.onnx", "--pipeline=old")[0] == 0
    assert [dim.dim_value for dim in onnx.load("o.onnx").graph.output[0].type.tensor_type.shape.dim] == [5, 2]


@pytest.mark.parametrize(
    ("node", "is_taken"),
    [
        ("LeakyRelu(x)", False),
        ("LeakyRelu <alpha = 0.5> (x)", True),
        ("AveragePool <kernel_shape = [3], pads = [1, 1], count_include_pad = 1> (x)", False),
        ("AveragePool <kernel_shape = [2]> (x)", True),
    ],
)
def test_the_files_that_the_probe_wrote_keep_their_conditions(node, is_taken):
    source, target = model(f"g (float[1,3,4] x) => (float[1,3,n] y) {{ y = {node} }}", 13), FIXTURES / "probe/acme.toml"
    assert (onnxc.check(source, target=target) == []) is is_taken
    result = onnxc.optimize(source, target=target)
    assert onnxc.check(result, target=target) == []
    assert_computes(result, {"x": X[None]}, run(source, {"x": X[None]}))


def test_stored_files_may_name_the_built_in_folders_of_the_release(write):
    rule = "rewrite r { match Relu(x) => Mul(x, typed(Greater(x, 0.0), dtype(x))) }"
    write("npu.pat", f'from "onnxc/adapt/shape_math.pat" import typed\n{rule}')
    folders = [f"onnxc/{name}" for name in ("convert/types", "decompose/ml.pat", "forms", "targets/detours")]
    tuning = ["onnxc/tuning/canonical", "onnxc/fp16/faults.pat"]
    target = write("npu.toml", f"format = 1\nrules = {['npu.pat', *folders]}\ntuning = {tuning}")
    result = onnxc.optimize(model("g (float[3,4] x) => (float[3,4] y) { y = Relu(x) }"), target=target)
    assert op_types(result) == ["Greater", "Cast", "Mul"]
    assert_computes(result, {"x": X}, [np.maximum(X, 0)])
