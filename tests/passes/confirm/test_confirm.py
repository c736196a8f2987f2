"""When the toolchain runs, what it is allowed, and what the user is told."""

import sys

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.serde import lower
from onnxc.serde.duplicate import duplicate
from tests.passes.confirm.conftest import LAYERS, MOCK, mock, network
from tests.support import assert_same_results, codes, lifted, model, normal, ops, run

X = {"x": normal(2, 4, seed=9)}
SOFTPLUS = "g (float[2,4] x) => (float[2,4] y) { a = Tanh(x)  b = Softplus(a)  y = Sin(b) }"


@pytest.fixture
def opt(onnxc_command, write):
    """Compiles into out.onnx, and gives the status and what was said."""
    return lambda proto, *flags: onnxc_command("opt", write("in.onnx", proto), "-o", "out.onnx", *flags)[::2]


@pytest.mark.parametrize(("checked", "plain"), [([mock()], []), (["--target=onnxruntime"],) * 2])
def test_a_right_result_is_not_changed(opt, tmp_path, checked, plain):
    status, err = opt(network(), *checked)
    assert status == 0
    assert "agrees with the original" in err.splitlines()[-1]
    confirmed = (tmp_path / "out.onnx").read_bytes()
    assert opt(network(), *plain, "--no-run")[0] == 0
    assert (tmp_path / "out.onnx").read_bytes() == confirmed


@pytest.mark.parametrize(
    ("text", "flags", "why"),
    [
        (LAYERS, ["--target=tensorrt"], "tensorrt@10.15: its target has no runner"),
        (LAYERS, ["--target=onnxruntime", "--no-run", "--timing"], "--no-run is given"),
        (LAYERS, ["--target=onnxruntime@1.15"], "onnxruntime@1.15: this Python has onnxruntime"),
        ("g (string[2] x) => (string[2] y) { y = Identity(x) }", [mock()], "'x' is string[2]"),
        (
            "g (float[n] x) => (float[7,1009] y) { s = Constant <value_ints = [7, 1009]> ()  y = Reshape(x, s) }",
            ["--target=onnxruntime"],
            "no results to compare with",
        ),
    ],
)
def test_the_last_line_says_why_nothing_ran(opt, text, flags, why):
    status, err = opt(network(text), *flags)
    assert status == 0
    assert err.splitlines()[-1].startswith("note[not-confirmed]: the result was not run on")
    assert why in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("text", "faults", "said"),
    [
        ("g (float[2,4] x) => (float[2,4] y) { r = RandomNormalLike(x)  y = Add(x, r) }", [], "as random: y"),
        ("g (float[2,4] x) => (int64[2,1] y) { a = Abs(x)  n = Neg(a)  r = Relu(n)  y = ArgMax <axis = 1> (r) }",
         ["last-tie"], "note[too-noisy]"),
    ],
)  # fmt: skip
def test_chance_raises_no_alarm(opt, text, faults, said):
    status, err = opt(network(text), mock(*faults))
    assert status == 0
    assert said in err
    assert "worked-around" not in err


@pytest.mark.parametrize("is_told", [True, False])
def test_float16_is_allowed_for(opt, write, is_told):
    flags = ["--target", write("half.toml", 'format = 1\ncomputes_in = "f16"')] * is_told
    cancelling = network("g (float[2,4] x) => (float[2,4] y) { a = Tanh(x)  y = Sub(a, x) }")
    status, err = opt(cancelling, mock("half"), *flags, "--input-range=x:0,0.3")
    assert (status, "worked-around" in err) == (0, False)
    assert ("which computes in f16" in err) != is_told
    assert "worked-around" in opt(network(SOFTPLUS), mock("half", "wrong=Softplus"), *flags)[1]


def test_a_measured_float16_is_learned(opt, tmp_path):
    assert opt(network(SOFTPLUS), mock("half", "reject=Softplus"), "--learn", tmp_path / "half.toml")[0] == 0
    assert 'computes_in = "f16"' in (tmp_path / "half.toml").read_text()


def test_a_custom_op_is_left_to_its_plugin(opt, write):
    target = write("t.toml", 'format = 1\nextends = "onnxruntime"\n[ops]\n"own.Op" = true')
    status, err = opt(model("g (float[2] x) => (float[2] y) { y = own.Op(x) }", own=1), "--target", target)
    assert status == 0
    assert "own.Op needs a plugin" in err.splitlines()[-1]


def test_a_model_in_memory_is_mended_and_keeps_its_metadata():
    onnx_ir = pytest.importorskip("onnx_ir")
    (original := network()).producer_name = "kept"
    result = onnx_ir.to_proto(onnxc.optimize(onnx_ir.from_proto(original), run=mock("wrong=Softplus")[len("--run=") :]))
    assert (result.producer_name, "Softplus" in ops(result)) == ("kept", False)
    assert_same_results(original, result, X)


def test_a_rule_that_is_wrong_is_not_blamed_on_the_toolchain(opt, write):
    rules = write("wrong.pat", "rewrite no_sine { match Sin(x)  => Cos(x)  check x: f32[2] }")
    status, err = opt(network(SOFTPLUS), mock(), "--patterns", rules)
    assert status == 1
    assert "differs from the original on onnxruntime too" in err


def test_edits_are_seen_through(opt, write):
    np.savez(write("data.npz", b""), **X)
    status, err = opt(network(SOFTPLUS), mock("wrong=Softplus"), "--rename=x=z", "--inputs=data.npz", "--verify")
    assert status == 0, err
    np.testing.assert_allclose(run(onnx.load("out.onnx"), {"z": X["x"]}), run(network(SOFTPLUS), X), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "faults", "status"), [("measured_it", [], 0), ("measured_it", ["wrong=Unique"], 1), ("by_hand", [], 1)]
)
def test_a_learned_condition_is_tried_before_it_refuses(opt, write, tmp_path, name, faults, status):
    write("t.pat", f'illegal {name} {{ match Unique(x) => refuse("Unique fails") }}')
    target = write("sub/t.toml", 'format = 1\nrules = ["../t.pat"]\n[ops]\nUnique = true')
    original = network("g (float[n] x) => (float[m] y) { y = Unique(x) }")
    found, err = opt(original, mock(*faults), "--target", target, "--learn=mine.toml")
    assert found == status, err
    assert ("error[target-blocker]" if status else "note[limits-waived]") in err
    if not status:
        confirmed = (tmp_path / "out.onnx").read_bytes()
        assert opt(original, "--target=mine.toml")[0] == 0
        assert (tmp_path / "out.onnx").read_bytes() == confirmed


@pytest.mark.parametrize(("entry", "status"), [("", 0), ("Shape = false", 1)])
def test_an_op_that_a_probe_did_not_list_is_tried(opt, write, entry, status):
    write("t.pat", 'illegal measured_it { match Unique(x) => refuse("Unique fails") }')
    target = write("t.toml", f'format = 1\nrules = ["t.pat"]\n[ops]\nRelu = true\n{entry}')
    original = network("g (float[n] x) => (int64[1] y) { y = Shape(x) }")
    assert opt(original, mock(), "--target", target)[0] == status
    assert status or run(onnx.load("out.onnx"), {"x": np.ones(7, np.float32)})[0].tolist() == [7]


@pytest.mark.parametrize(("faults", "stays"), [([], True), (["wrong=Softplus"], False)])
def test_a_learned_condition_is_tried_before_a_costly_detour(opt, write, faults, stays):
    detour = "Max(" * 30 + "Log(Add(Exp(x), 1))" + "".join(f", Sub(x, {n + 1}))" for n in range(30))
    write("t.pat", f"""illegal measured_softplus {{ match Softplus(x) => refuse("Softplus fails") }}
                       adapt long_way {{ match Softplus(x) => {detour} check x: f32[2] }}""")  # fmt: skip
    assert opt(network(SOFTPLUS), mock(*faults), "--target", write("t.toml", 'format = 1\nrules = ["t.pat"]'))[0] == 0
    result = onnx.load("out.onnx")
    assert ("Softplus" in ops(result)) == stays
    assert_same_results(network(SOFTPLUS), result, X)


def test_a_targets_runner_in_a_named_pipeline(onnxc_command, write, tmp_path):
    write("project/runner.py", f"import runpy\nrunpy.run_path({str(MOCK)!r})['serve'](['wrong=Softplus'])")
    write("project/t.toml", 'format = 1\nrunner = "runner.py"')
    keys = f"target = 't.toml'\ntoolchain-python = '{sys.executable}'\nlearn = 'mine.toml'"
    config = write("project/onnxc.toml", f"[pipelines.p]\n{keys}")
    source = write("in.onnx", network(SOFTPLUS))
    status, _, err = onnxc_command("opt", source, "-o", "out.onnx", "--pipeline=p", "--config", config)
    assert status == 0, err
    assert "ran on mock 1.0" in err.splitlines()[-1]
    learned = onnxc.optimize(network(SOFTPLUS), "repair,simplify,fit-target", target=tmp_path / "project/mine.toml")
    assert ops(learned) == ops(onnx.load("out.onnx")) != "Tanh Softplus Sin"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"run": mock("reject=Relu", "reject=Sigmoid", "reject=Sin").partition("=")[2]}, "bad-command"),
        ({"run": "no-such-program"}, "bad-command"),
        ({"run": ["python"]}, "bad-option"),
        ({"toolchain_python": sys.executable}, "missing-option"),
        ({"target": "tensorrt", "toolchain_python": sys.executable}, "no-runner"),
        ({"target": "onnxruntime", "toolchain_python": "no-such-python"}, "no-toolchain"),
        ({"target": "tensorrt", "learn": "new.toml"}, "no-toolchain"),
        ({"target": "onnxruntime", "learn": "mine.toml"}, "would-overwrite"),
        ({"target": "onnxruntime", "learn": "mine.onnx"}, "bad-output"),
        ({"target": "typo.toml"}, "bad-target"),
        ({"passes": "simplify", "run": "python"}, "unused-option"),
    ],
)
def test_mistakes(write, tmp_path, monkeypatch, options, code):
    monkeypatch.chdir(tmp_path)
    write("mine.toml", "format = 1")
    write("typo.toml", 'format = 1\n[[workarounds]]\nop = "Sin"\nby = "privat_copy"')
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(network(SOFTPLUS), **options)
    assert codes(error) == [code]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.toml", "typo.toml"]


def test_verify_names_the_first_wrong_value(onnxc_command, write):
    source = write("in.onnx", network())
    status, out, _ = onnxc_command("verify", source, mock())
    assert (status, "agrees with its own run" in out) == (0, True)
    status, _, err = onnxc_command("verify", source, mock("wrong=Softplus"), source)
    assert status == 1
    assert "'c' differs" in err
    assert "at g/%c (Softplus@1)" in err
    other = write("other.onnx", network(LAYERS.replace("Sin", "Cos")))
    assert "on onnxruntime too" in onnxc_command("verify", source, other, mock())[2]
    assert onnxc_command("verify", source)[0] == 2


def test_reduce_needs_no_checker(onnxc_command, write, on_mock):
    source = write("in.onnx", network())
    assert onnxc_command("reduce", source, "-o", "small.onnx", mock("pair=MatMul,Sigmoid"))[0] == 0
    small = onnx.load("small.onnx")
    assert ops(small) == "MatMul Sigmoid"
    feeds = dict(np.load("small.inputs.npz"))
    np.testing.assert_allclose(on_mock("small.onnx", feeds, "pair=MatMul,Sigmoid")[0], run(small, feeds)[0] + 1)
    assert "error[no-failure]" in onnxc_command("reduce", source, "-o", "none.onnx", mock())[2]


def test_a_duplicate_lowers_to_the_same_bytes():
    proto = model("""g (float[n] x, bool c) => (float[n] y) <float[n] a, float[1] w = {2}> { [first] a = own.f(x)
        y = If (c) <then_branch = t () => (float[n] p) { p = Mul(a, w) },
                    else_branch = e () => (float[n] p) { p = Neg(a) }> }
        <domain: "own", opset_import: ["" : 18]> f (x) => (a) { a = Relu(x) }""", own=1)  # fmt: skip
    proto.graph.input[0].doc_string = proto.graph.doc_string = proto.producer_name = "kept"
    assert lower(duplicate(lifted(proto))).SerializeToString() == proto.SerializeToString()
