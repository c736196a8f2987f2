"""A vendor's package, by the example in docs/examples/vendor: its entry point, its dialects and its rules."""

import shutil
import tomllib
from pathlib import Path

import onnx
import pytest

import onnxc
from tests.manual import blocks, follow
from tests.support import assert_same_results, codes, model, normal, op_types

EXAMPLE = Path(__file__).parents[2] / "docs/examples/vendor"
NORM = """g (float[n,3,4] x) => (float[n,3,4] y)
<float two = {2}, float eps = {0.001}, float[4] gain = {1, 2, 3, 4}, float[4] bias = {0.5, 0, -1, 2}> {
    mean = ReduceMean <axes = [-1]> (x)  centered = Sub(x, mean)  squares = Pow(centered, two)
    variance = ReduceMean <axes = [-1]> (squares)  safe = Add(variance, eps)  deviation = Sqrt(safe)
    unit = Div(centered, deviation)  scaled = Mul(unit, gain)  y = Add(scaled, bias)
}"""
SQUARE = NORM.replace("3,4]", "2,2]").replace("[4]", "[2,2]").replace("[-1]", "[1, 2]")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays the example out as an installer would, with its own entry points or with others."""

    def lay_out(entries=None, distribution="acme_npu"):
        project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
        lines = (f"{name} = {to}\n" for name, to in (entries or project["entry-points"]["onnxc.targets"]).items())
        package = shutil.copytree(EXAMPLE / "acme_npu", tmp_path / "site" / distribution)
        (info := tmp_path / f"site/{distribution}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[onnxc.targets]\n" + "".join(lines))
        monkeypatch.syspath_prepend(tmp_path / "site")
        return package

    return lay_out


def test_a_customer_types_only_the_name(install, onnxc_command, write, tmp_path):
    install()
    flags = "--target=acme", "--verify", "--depfile=out.d"
    status, _, err = onnxc_command("opt", write("m.onnx", model(NORM, 13)), "-o", "out.onnx", *flags)
    assert status == 0
    assert "the result agrees with the original" in err
    assert op_types(onnx.load(tmp_path / "out.onnx")) == ["Norm"]
    assert all(name in (tmp_path / "out.d").read_text() for name in ("acme.toml", "ops.toml", "rules.pat"))
    assert onnxc_command("check", "out.onnx", "--target=acme")[1] == "no problems\n"
    assert onnxc_command("target", "list")[1].splitlines()[-1].startswith("acme ")
    assert "ops.toml" in onnxc_command("target", "show", "ACME")[1]
    assert onnxc_command("pat", "test", "--target=acme", "--tries=20")[1].endswith("rules: 4 passed, 0 failed\n")


def test_the_recipe(install, onnxc_command, write):
    rules = (install() / "rules.pat").read_text()
    write("minilm/onnx/model.onnx", model(NORM, 13))
    assert follow("recipes/vendor.md", onnxc_command, write) == 3
    assert op_types(onnx.load("npu.onnx")) == ["Norm"]
    (quoted,) = (text for _, language, text in blocks("recipes/vendor.md") if language == "pat")
    assert all(rule in rules for rule in quoted.split("\n\n"))


def test_verify_finds_a_wrong_rule_of_the_target(install):
    rules = install() / "rules.pat"
    rules.write_text(rules.read_text().replace("=> com.acme.Norm(x, scale, bias", "=> com.acme.Norm(x, bias, scale"))
    with pytest.raises(onnxc.OnnxcError, match="after fit-target"):
        onnxc.optimize(model(NORM, 13), target="acme", verify=True)


def test_a_context_keeps_nothing_of_a_target(install):
    install()
    with onnxc.Context() as context:
        fused = context.optimize(model(NORM, 13), ["fit-target{target=acme}"], verify=True)
        assert op_types(fused) == ["Norm"]
        assert context.check(fused, target="acme") == []
        assert "custom-op" in [found.code for found in context.check(fused)]


def test_a_users_rules_may_name_the_targets_ops(install, write):
    install()
    rules = write("mine.pat", "rewrite mine { match Gelu(x) => com.acme.Gelu(x) }")
    source = model("g (float[2] x) => (float[2] y) { y = Gelu(x) }", 20, 9)
    assert op_types(onnxc.optimize(source, target="acme", patterns=rules, verify=True)) == ["Gelu"]


def test_a_package_may_hold_releases_and_be_extended(install, write):
    package = install()
    for release, opset in (("1.9", 14), ("1.10", 15)):
        (package / f"acme@{release}.toml").write_text(f'format = 1\nextends = "base.toml"\nopset = {opset}')
    (package / "acme.toml").rename(package / "base.toml")
    mine = write("mine.toml", 'format = 1\nextends = "acme@1.9.2"')
    for target, opset in (("acme", 15), ("acme@1.9", 14), (mine, 14)):
        result = onnxc.optimize(model(NORM, 13), target=target)
        assert (op_types(result), result.opset_import[0].version) == (["Norm"], opset)


@pytest.mark.parametrize(
    ("entries", "asked", "said"),
    [
        ({"acme": "acme_npu"}, "acmee", "did you mean 'acme'?"),
        ({"acme": "acme_npu"}, "acme@2", "no target for release '2'"),
        ({"zeta": "acme_npu"}, "zeta", "acme_npu holds no zeta.toml"),
        ({"acme": "no_such.package"}, "acme", "no_such.package holds no acme.toml"),
        ({"acme": "acme_npu:thing"}, "acme", "acme_npu:thing holds no acme.toml"),
    ],
)
def test_a_target_that_is_not_there(install, onnxc_command, entries, asked, said):
    install(entries)
    status, _, err = onnxc_command("target", "show", asked)
    assert status == 2
    assert said in err
    assert "tract@" in onnxc_command("target", "list")[1]


def test_no_package_takes_anothers_name(install, onnxc_command):
    install({"acme": "acme_npu", "tract": "acme_npu"}).joinpath("tract.toml").write_text("format = 1")
    install({"acme": "rival"}, "rival")
    assert "acme_npu and rival each add a target 'acme'" in onnxc_command("target", "show", "acme")[2]
    assert "tract@" in onnxc_command("target", "show", "tract")[1]
    assert "that name is built in" in onnxc_command("target", "list")[2]


def test_a_missing_dialect_is_placed(write):
    with pytest.raises(onnxc.OnnxcError, match=r"npu\.toml:2") as error:
        onnxc.optimize(model(NORM, 13), target=write("npu.toml", 'format = 1\ndialects = ["gone.toml"]'))
    assert codes(error) == ["bad-target"]


@pytest.fixture
def target(write):
    """A target with the example's ops and rules, and these lines."""
    own = f"format = 1\ndialects = ['{EXAMPLE}/acme_npu/ops.toml']\nrules = ['{EXAMPLE}/acme_npu/rules.pat']\n"
    return lambda lines: write("npu.toml", own + lines)


@pytest.mark.parametrize(
    "lines", ["", "opset = 11", "opset = 17", "opset = 18", "opset = 17\n[ops]\nLayerNormalization = false"]
)
def test_a_rule_sees_the_fused_op_at_any_opset(target, lines):
    assert op_types(onnxc.optimize(model(NORM, 13), target=target(lines), verify=True)) == ["Norm"]


def test_what_a_rule_declines_is_written_out_again_with_a_note(target, write, tmp_path):
    source = model(SQUARE, 13)
    report = onnxc.compile_file(write("m.onnx", source), tmp_path / "out.onnx", target=target(""), verify=True)
    assert report.opsets_after == {"": 13}
    assert "ReduceMean" in op_types(onnx.load(tmp_path / "out.onnx"))
    (note,) = (found for found in report.diagnostics if found.code == "never-fired")
    assert note.message.endswith("to_acme_norm never fired: the NPU normalizes only the last axis")


def test_a_rule_sees_what_the_opset_change_writes_out(write):
    write("rules.pat", "rewrite by_exp { match Softplus(x) => Neg(Log(Sigmoid(Neg(x)))) }")
    target = write("npu.toml", 'format = 1\nopset = 17\nrules = ["rules.pat"]')
    source = model("g (float[5] x) => (float[5] y) { y = Mish(x) }")
    result = onnxc.optimize(source, target=target)
    assert "Sigmoid" in op_types(result)
    assert "Softplus" not in op_types(result)
    assert_same_results(source, result, {"x": normal(5)})


def test_a_rule_whose_op_the_target_rules_out_leaves_a_legal_model(target):
    source = model(NORM, 13)
    result = onnxc.optimize(source, target=target('opset = 17\n[ops]\n"com.acme.Norm" = false'))
    assert_same_results(source, result, {"x": normal(2, 3, 4)})


def test_a_rule_emits_the_version_that_the_target_takes(write):
    ops = "".join(f'[ops.Flip.{v}]\ninputs = ["X: T"]\noutputs = ["Y: T"]\ntypes = {{ T = ["f32"] }}\n' for v in (1, 2))
    write("ops.toml", f'domain = "com.acme"\nsteps.Flip = {{ 2 = "types" }}\n{ops}')
    write("rules.pat", "rewrite flip { match Neg(x) => com.acme.Flip(x) }")
    target = write("npu.toml", 'format = 1\ndialects = ["ops.toml"]\nrules = ["rules.pat"]\n[domains]\n"com.acme" = 1')
    result = onnxc.optimize(model("g (float[5] x) => (float[5] y) { y = Neg(x) }"), target=target)
    assert {entry.domain: entry.version for entry in result.opset_import}["com.acme"] == 1


def test_explain_sees_the_model_as_the_rule_does(target, onnxc_command, write):
    explain = "pat", "explain", "to_acme_norm", "--target", target("")
    out = onnxc_command(*explain[:3], write("m.onnx", model(NORM, 13)), *explain[3:])[1]
    assert out.endswith("to_acme_norm fires on 1 of the model's 1 LayerNormalization nodes\n")
    out = onnxc_command(*explain[:3], write("m.onnx", model(SQUARE, 13)), *explain[3:])[1]
    assert "declines: the NPU normalizes only the last axis" in out
    assert out.endswith("fires on 0 of the model's 1 LayerNormalization nodes\n")


def test_check_takes_a_pipeline(onnxc_command, write):
    write("npu.toml", "format = 1\nstatic_shapes = true\n[ops]\nSqrt = false")
    write("root.pat", "adapt root { match Sqrt(x) => Pow(x, 0.5) }")
    pipelines = {"loose": 'target = "npu.toml"', "cut": 'extract-to = ["nothing"]'}
    pipelines["fitted"] = 'passes = ["set-shapes{pin=n=2}", "fit-target{target=npu.toml}"]\npatterns = ["root.pat"]'
    write("onnxc.toml", "".join(f"[pipelines.{name}]\n{lines}\n" for name, lines in pipelines.items()))
    check = "check", write("m.onnx", model(NORM, 13))
    assert "needs-static-shapes" in onnxc_command(*check, "--pipeline=loose")[1]
    assert "needs-static-shapes" not in onnxc_command(*check, "--pipeline=loose", "--pin=n=2")[1]
    assert onnxc_command(*check, "--pipeline=fitted")[1].endswith("`onnxc opt --pipeline=fitted` mends 1 of 1\n")
    status, out, _ = onnxc_command(*check, "--pipeline=cut")
    assert (status, "'nothing'" in out) == (1, True)
