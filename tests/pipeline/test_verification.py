import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import onnxc
from tests.support import codes, model, normal

TANH = "g (float[n,8] x) => (float[n,8] y) { a = Abs(x) t = Tanh(a) y = Neg(t) }"
SWAP = "{} swap {{\n match Tanh(x)\n => Sigmoid(x)\n}}"


@pytest.fixture
def compiled(tmp_path):
    def run(proto, passes, rule=None, **options):
        onnx.save(proto, tmp_path / "in.onnx")
        if rule:
            (tmp_path / "rule.pat").write_text(rule)
            options["patterns"] = [tmp_path / "rule.pat"]
        report = onnxc.compile_file(tmp_path / "in.onnx", tmp_path / "out.onnx", passes, verify=True, **options)
        return {found.code: found.message for found in report.diagnostics}

    return run


def bad_group(body):
    proto = model(f"g (float[1,2,5] x) => (float[1,2,5] y) {{ c = Conv<group = -2>(x, w) y = {body}(c) }}")
    proto.graph.initializer.append(numpy_helper.from_array(normal(2, 1, 1), "w"))
    return proto


def test_a_right_result_is_noted(compiled):
    said = compiled(model(TANH, 12), ["adapt-opset"], opset=18)
    assert "agrees with the original on 2 seeded input sets" in said["verified"]


def test_a_wrong_rewrite_is_refused_and_nothing_is_written(compiled, tmp_path):
    with pytest.raises(onnxc.OnnxcError, match="after apply-patterns, output 'y' differs") as error:
        compiled(model(TANH, 12), ["apply-patterns", "adapt-opset"], SWAP.format("rewrite"), opset=18)
    assert codes(error) == ["mismatch", "diverges"] and "'t' is the first" in str(error.value)
    assert not (tmp_path / "out.onnx").exists()


def test_a_repair_may_change_results_with_a_warning(compiled):
    said = compiled(model(TANH), ["apply-patterns"], SWAP.format("repair"))
    assert "apply-patterns changed the results on purpose" in said["verify-repaired"] and "verified" not in said
    with pytest.raises(onnxc.OnnxcError):
        compiled(model(TANH), ["apply-patterns"], SWAP.format("repair"), werror=True)


def test_an_original_that_cannot_run_is_said_to(compiled):
    assert "the original cannot run" in compiled(bad_group("Tanh"), ["fix-conv-group"])["verified-runs"]


def test_passes_after_a_repair_are_held_to_the_repaired_model(compiled):
    with pytest.raises(onnxc.OnnxcError, match="after apply-patterns"):
        compiled(bad_group("Tanh"), ["fix-conv-group", "apply-patterns"], SWAP.format("rewrite"))
    right = "rewrite negate {\n match Neg(x)\n => Mul(x, -1.0)\n}"
    said = compiled(bad_group("Neg"), ["fix-conv-group", "apply-patterns"], right)
    assert "agrees with the model after fix-conv-group" in said["verified"]


def test_a_result_that_cannot_run_is_refused(compiled):
    with pytest.raises(onnxc.OnnxcError, match="cannot load the result"):
        compiled(model("g (float[2] x) => (float[2] y) { y = my.Op(x) }", my=1), ["adapt-opset"])


def test_a_missing_kernel_is_named(compiled):
    with pytest.raises(onnxc.OnnxcError, match="no kernel for Tan") as error:
        compiled(model("g (double[2] x) => (double[2] y) { y = Tan(x) }"), ["adapt-opset"])
    assert codes(error) == ["cannot-run", "no-kernel"]


def test_fix_fp16_is_held_to_the_original_in_float32(compiled):
    proto = model(
        """g (float16[1,4] x) => (float16[1,4] y) {
        eps = Constant<value = float16 {168}>()
        m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) s = Mul(d, d) v = ReduceMean<axes = [-1]>(s)
        e = Add(v, eps) r = Sqrt(e) y = Div(d, r) }""",
        17,
    )
    said = compiled(proto, ["fix-fp16"], inputs={"x": np.array([[900, -900, 5, 300]], np.float16)})
    assert "agrees with the original computed in float32" in said["verified"]


def test_a_decomposition_lets_the_original_run(compiled):
    function = onnx.parser.parse_function('<domain: "my", opset_import: ["" : 18]> Twice (x) => (y) { y = Add(x, x) }')
    proto = model("g (float[2] x) => (float[2] y) { y = my.Twice(x) }", 18, my=1)
    assert "agrees with the original" in compiled(proto, [], decompositions={"my.Twice": function})["verified"]


def test_inputs_take_the_dims_that_a_pass_pinned(compiled):
    assert "agrees with the original" in compiled(model(TANH), ["set-shapes{pin=n=5}"])["verified"]


@pytest.mark.parametrize("passes", [["convert-fp16"], ["simplify"]])
def test_lack_of_memory_is_reported_as_that(compiled, passes):
    text = """g (float[1] x) => (float y) {
        size = Shape(x) many = Constant<value_ints = [1000000000000000]>() shape = Mul(size, many)
        zero = Cast<to = 7>(x) none = Sub(zero, zero) hidden = Add(shape, none)
        wide = Expand(x, hidden) y = ReduceMax<keepdims = 0>(wide) }"""
    with pytest.raises(onnxc.OnnxcError) as error:
        compiled(model(text), passes)
    assert codes(error) == ["out-of-memory"]


@pytest.mark.parametrize(("passes", "inputs"), [(["simplify"], "absent.npz"), (["fix-fp16{inputs=absent.npz}"], None)])
def test_a_missing_file_of_inputs_is_an_error_though_nothing_reads_it(passes, inputs):
    with pytest.raises(onnxc.OnnxcError, match="absent"):
        onnxc.optimize(model(TANH), passes, inputs=inputs)


def test_float16_is_measured_after_a_dim_is_pinned(compiled):
    assert {"converted", "verified"} <= compiled(model(TANH), ["infer-shapes", "convert-fp16"], dims={"n": 3}).keys()


def lookup():
    proto = model("g (int64[n,8] ids) => (float[n,8] y) { y = Gather(table, ids) }")
    proto.graph.initializer.append(numpy_helper.from_array(normal(40000), "table"))
    return proto


@pytest.mark.parametrize("inputs", [None, {"ids": np.full((1, 8), 39000)}])
def test_a_type_that_wraps_the_ids_is_not_verified(compiled, inputs):
    with pytest.raises(onnxc.OnnxcError, match="'ids' is now i16, which cannot hold"):
        compiled(lookup(), None, io_types="ids:i16", inputs=inputs)


def test_a_narrow_type_is_verified_on_the_range_that_the_user_gives(compiled):
    said = compiled(lookup(), ["set-io-types"], io_types="ids:i16", input_ranges="ids:0,30000")
    assert "the model after set-io-types agrees with the one before it on 2 seeded" in said["verified"]


def test_an_output_that_wraps_is_not_verified(compiled):
    with pytest.raises(onnxc.OnnxcError, match="'y' is now u8, which cannot hold"):
        compiled(model("g (int64[n,8] x) => (int64[n,8] y) { y = Mul(x, x) }"), None, io_types="y:u8")


def test_seeded_inputs_never_stand_in_for_given_ones(compiled):
    with pytest.raises(onnxc.OnnxcError, match="fails on the given inputs"):
        compiled(model(TANH), None, pins="n=1", inputs={"x": normal(4, 8)})
    with pytest.raises(onnxc.OnnxcError, match="given inputs do not suit the model after set-shapes"):
        compiled(model(TANH.replace("n,8", "2,8")), None, input_shapes="x:2,9", inputs={"x": normal(2, 8)})


def test_a_model_is_not_verified_against_itself(compiled):
    said = compiled(model(TANH.replace("n,8", "2,8")), ["set-shapes"], input_shapes="x:2,9")
    assert {"edit-unverified", "verified-runs"} <= said.keys() and "verified" not in said


def test_a_freed_length_is_said_to_be_compared_at_its_old_size(compiled):
    said = compiled(model(TANH.replace("n,8", "2,8")), ["set-shapes"], input_shapes="x:2,length")
    assert said["verified"].endswith("at the old sizes only")


def test_a_range_follows_an_input_that_is_renamed(compiled):
    rule = "rewrite positive {\n match Abs(x)\n => x\n}"
    said = compiled(model(TANH), ["rename", "apply-patterns"], rule, rename="x=z", input_ranges="x:1,2")
    assert "the result agrees with the model after rename" in said["verified"]


def test_nothing_is_verified_on_nan_alone(compiled):
    said = compiled(model("g (float[2] x) => (float[2] y) { y = Sqrt(x) }"), ["simplify"], inputs={"x": -np.ones(2)})
    assert "verified" not in said and {"verified-runs", "verify-weak"} <= said.keys()
