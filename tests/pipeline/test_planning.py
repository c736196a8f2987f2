"""Pass options, and the passes that settings bring in."""

import pytest

import onnxc
from onnxc.pipeline.catalog import PASSES, pass_class
from onnxc.pipeline.keywords import Keywords
from onnxc.pipeline.options import SETTINGS, Options
from onnxc.pipeline.planning import plan_pipeline
from tests.support import assert_same_results, codes, model, normal, op_types

GELU = "g (float[n,4] x) => (float[n,4] y) { y = Gelu(x) }"


def planned(passes=None, has_user_rules=False, **options):
    return plan_pipeline(passes, Options.of(options), has_user_rules=has_user_rules)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "repair simplify adapt-opset"),
        ({"opset": 13, "allow_lossy": True, "tolerance": 0.1, "inputs": "x.npz"}, "repair simplify adapt-opset"),
        ({"without_ops": "Gelu"}, "repair simplify adapt-opset decompose"),
        ({"dtype": "f16", "provider": "cpu"}, "repair simplify adapt-opset fit-kernels convert-fp16"),
        ({"dims": "n=1"}, "repair simplify adapt-opset"),
        ({"dims": "n=1", "verify": True}, "repair simplify adapt-opset"),
        ({"dims": "n=1", "fp16_io": True}, "repair simplify adapt-opset convert-fp16"),
        ({"target": "mnn", "pins": "n=1", "opset": 13}, "repair set-shapes simplify fit-target tune confirm"),
        ({"target": "mnn", "precision": "bf16"}, "repair simplify fit-target convert-fp16 tune confirm"),
        ({"precision": "f32"}, "repair convert-fp32 simplify adapt-opset"),
        ({"has_user_rules": True}, "repair simplify apply-patterns adapt-opset"),
    ],
)
def test_a_setting_brings_in_its_pass(options, names):
    assert [step.name for step in planned(**options)] == names.split()


@pytest.mark.parametrize("options", [{"provider": "cuda"}, {"opset": 13}, {"dtype": "bf16"}, {"pins": "n=1"}])
def test_with_given_passes_a_setting_that_none_reads_is_an_error(options):
    with pytest.raises(onnxc.UsageError) as error:
        planned("simplify", **options)
    assert codes(error) == ["unused-option"]


def test_settings_are_defaults_that_a_pass_may_override():
    first, second = planned("adapt-opset{opset=11},adapt-opset", opset=17, allow_lossy=True)
    assert (first.opset, first.allow_lossy, second.opset) == (11, True, 17)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("decompose{without-ops=Gelu,Erf allow-lossy}", {"without_ops": ("Gelu", "Erf"), "allow_lossy": True}),
        ("decompose{without_ops=Gelu, allow-lossy=false}", {"without_ops": ("Gelu",), "allow_lossy": False}),
        (" adapt-opset { domain-opset=ai.onnx.ml=3,opset=13 } ", {"domain_opsets": {"ai.onnx.ml": 3}, "opset": 13}),
        ("set-shapes{pin=batch=1,seq=8}", {"pins": {"batch": 1, "seq": 8}}),
        ("set-shapes{input-shape=x:0:1,n,3 input-shape=y:2}", {"input_shapes": {"x:0": (1, "n", 3), "y": (2,)}}),
        ("convert-fp16{inputs='my {data}.npz' dtype=bf16}", {"inputs": ("my {data}.npz",), "dtype": "bf16"}),
    ],
)
def test_options_are_read_as_their_settings_are(text, wanted):
    (step,) = planned(text)
    assert {name: getattr(step, name) for name in wanted} == wanted


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("adapt-opset{opst=13}", "did you mean 'opset'"),
        ("adapt-opset{opset=new}", "whole number"),
        ("adapt-opset{opset}", "needs a value"),
        ("adapt-opset{opset=11 opset=13}", "given twice"),
        ("adapt-opset{opset=13", "cannot read"),
        ("{opset=13}", "cannot read"),
        ("simplify{opset=13}", "takes no options"),
        ("decompose{allow-lossy=maybe}", "true or false"),
    ],
)
def test_mistakes_in_a_pipeline(text, words):
    with pytest.raises(onnxc.UsageError, match=words):
        planned(text)


def test_the_catalog_the_settings_and_the_typed_keywords_agree():
    assert Keywords.__annotations__.keys() == SETTINGS.keys()
    for name in PASSES:
        assert pass_class(name).name == name
        assert set(pass_class(name).option_names()) <= SETTINGS.keys()


@pytest.mark.parametrize(
    "passes", [None, "decompose,simplify", "simplify,decompose,simplify,adapt-opset{opset=23},simplify"]
)
def test_an_op_that_is_ruled_out_stays_out(passes):
    source = model(GELU, 20, 9)
    result = onnxc.optimize(source, passes, without_ops="Gelu")
    assert "Gelu" not in op_types(result)
    assert_same_results(source, result, {"x": normal(2, 4)})


def test_a_later_opset_change_keeps_an_earlier_ban():
    source = model(GELU, 20, 9)
    result = onnxc.optimize(source, "decompose{without-ops=Erf},adapt-opset{opset=13}")
    assert {"Gelu", "Erf"}.isdisjoint(op_types(result))
    assert_same_results(source, result, {"x": normal(2, 4)})


def test_the_verifier_holds_the_result_to_the_target():
    source = model("g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }")
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(source, "decompose{without-ops=Cast},convert-fp16")
    assert set(codes(error)) == {"illegal-node"}


def test_a_pass_that_is_only_to_come_keeps_simplify_from_fusing():
    written_out = onnxc.optimize(model(GELU, 20, 9), "decompose{without-ops=Gelu}")
    assert op_types(onnxc.optimize(written_out, "simplify")) == ["Gelu"]
    for later in ("adapt-opset{opset=13}", "decompose{without-ops=Gelu}"):
        seen = []
        onnxc.optimize(written_out, ["simplify", lambda e, seen=seen: seen.extend(n.op.key for n in e.nodes()), later])
        assert "Erf" in seen


REDUNDANT = """g (float[2] x) => (float[2] y) <float[2] k = {1, 2}> {
    twice = Add(k, k)  a = Mul(x, twice)  b = Mul(x, twice)  unread = Neg(x)  y = Sub(a, b) }"""


@pytest.mark.parametrize(
    ("name", "left"), [("fold", "Mul Mul Neg Sub"), ("cse", "Add Mul Neg Sub"), ("dce", "Add Mul Mul Sub")]
)
def test_each_clean_up_does_only_its_own_work(name, left):
    result = onnxc.optimize(model(REDUNDANT), name)
    assert op_types(result) == left.split()
    assert_same_results(model(REDUNDANT), result, {"x": normal(2)})


def test_compile_file_takes_target_only_as_a_toolchain(write, tmp_path):
    source, npu = write("m.onnx", model(GELU, 20, 9)), write("npu.toml", "format = 1\nopset = 13")
    assert onnxc.compile_file(source, tmp_path / "a.onnx", target=npu).opsets_after[""] == 13
    with pytest.raises(TypeError, match="output"):
        onnxc.compile_file(source, target=tmp_path / "b.onnx")
    assert not (tmp_path / "b.onnx").exists()
