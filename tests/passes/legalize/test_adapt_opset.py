import numpy as np
import onnx
import pytest

import onnxc
from tests.support import assert_computes, codes, model, normal, op_types, run

WITH_FUNCTIONS = '<ir_version: 10, opset_import: ["" : {0}, "local" : 1]>\n'
FUNCTION = '<domain: "local", opset_import: ["" : {0}, "local" : 1]>\n'


def adapted(proto, opset=None, **options):
    return onnxc.optimize(proto, passes=["adapt-opset"], opset=opset, **options)


def refusal(proto, opset, **options):
    with pytest.raises(onnxc.OnnxcError) as error:
        adapted(proto, opset, **options)
    return error.value.diagnostics


def with_functions(opset, graph, *functions):
    return model(WITH_FUNCTIONS.format(opset) + graph + "".join(FUNCTION.format(opset) + f for f in functions))


def imports(proto):
    return {entry.domain: entry.version for entry in proto.opset_import}


def assert_same(result, source, feeds):
    assert_computes(result, feeds, run(source, feeds))


class TestRefusals:
    STRINGS = """g (string[2] s, float[2] x, bool c) => (string[2] t, bool[2] m, int32[2] i) {
      u = StringConcat(s, s)
      t = If(c) <then_branch = a () => (string[2] v) { v = StringConcat(u, s) },
                 else_branch = b () => (string[2] w) { w = Identity(u) }>
      m = RegexFullMatch <pattern = "a"> (s)
      i = BitCast <to = 6> (x) }"""

    def test_all_blockers_are_reported_by_op(self):
        concat, regex, bit_cast = refusal(model(self.STRINGS, 26), 13)
        assert "StringConcat@20" in concat.message
        assert "2 nodes" in concat.message
        assert "then_branch/%v" in concat.excerpt
        assert "RegexFullMatch" in regex.path
        assert all("use opset 26, the lowest" in found.remedy for found in (concat, regex, bit_cast))
        assert "alone works at 20" in regex.remedy

    def test_the_opset_advised_is_the_lowest_that_works(self):
        source = model("g (double[2] x) => (double[2] y) { y = Gelu(x) }", 20)
        (found,) = refusal(source, 7)
        assert "it would need Erf" in found.message
        assert "use opset 9," in found.remedy
        onnx.checker.check_model(adapted(source, 9), full_check=True)
        assert refusal(source, 8)

    def test_many_nodes_make_a_short_report(self):
        nodes = "\n".join(f"s{i + 1} = StringConcat(s{i}, s0)" for i in range(50))
        (found,) = refusal(model(f"g (string[1] s0) => (string[1] s50) {{ {nodes} }}", 20), 19)
        assert found.excerpt.splitlines()[-1] == "and 41 more"

    @pytest.mark.parametrize(
        ("type_", "since"), [("bfloat16[2]", 13), ("float8e5m2[2]", 19), ("int4[2]", 21), ("seq(float[2])", 11)]
    )
    def test_an_interface_type_that_the_target_lacks(self, type_, since):
        source = model(f"g ({type_} unused, float x) => (float y) {{ y = Neg(x) }}", 21, 10)
        (found,) = refusal(source, since - 1)
        assert found.code == "type-too-new"
        assert f"use opset {since}," in found.remedy
        onnx.checker.check_model(adapted(source, since), full_check=True)

    @pytest.mark.parametrize("options", [{"opset": 6}, {"opset": 99}, {"domain_opsets": {"com.absent": 1}}])
    def test_a_target_that_does_not_exist(self, options):
        with pytest.raises(onnxc.OnnxcError) as error:
            adapted(model("g (float x) => (float y) { y = Neg(x) }"), **options)
        assert codes(error) == ["bad-opset"]


class TestNewerWeights:
    def test_int4_weights_become_bytes(self):
        text = """g (float s) => (float[4] y) <int4[4] w = {-8, -1, 0, 7}, float8e5m2[1] unused = {0}> {
          y = DequantizeLinear(w, s) }"""
        source = model(text, 21, 10)
        weight = onnx.helper.make_tensor("w", onnx.TensorProto.INT4, [4], [-8, -1, 0, 7])
        source.graph.initializer[0].CopyFrom(weight)
        result = adapted(source, 13)
        assert op_types(result) == ["DequantizeLinear"]
        assert [tensor.data_type for tensor in result.graph.initializer] == [onnx.TensorProto.INT8]
        assert_computes(result, {"s": np.array(0.5, np.float32)}, [[-4, -0.5, 0, 3.5]])

    def test_bfloat16_weights_behind_a_cast_are_converted(self):
        source = model("g (float[2] x) => (float[2] y) { v = Cast <to = 1> (w) y = Add(x, v) }", 13)
        source.graph.initializer.append(onnx.helper.make_tensor("w", onnx.TensorProto.BFLOAT16, [2], [1.5, -2]))
        assert_computes(adapted(source, 11), {"x": np.float32([1, 1])}, [[2.5, -1]])


class TestFunctions:
    def test_a_function_stays_one(self):
        source = with_functions(
            20,
            "g (float[2,3] x) => (float[2,3] y) { t = local.F(x) y = local.F(t) }",
            "F (a) => (b) { c = local.G(a) b = Gelu(c) }",
            "G (a) => (b) { b = Softmax <axis = 0> (a) }",
        )
        result = adapted(source, 11)
        assert [function.name for function in result.functions] == ["F", "G"]
        assert_same(result, source, {"x": normal(2, 3)})

    def test_only_the_function_that_depends_on_its_caller_is_inlined(self):
        source = with_functions(
            13,
            "g (float[2,3,4] x) => (float[2,3,4] y) { y = local.F(x) }",
            "F (a) => (b) { c = local.G <k = 0> (a) b = local.G <k = 1> (c) }",
            "G <k> (a) => (b) { b = Softmax <axis: int = @k> (a) }",
        )
        result = adapted(source, 11)
        assert [function.name for function in result.functions] == ["F"]
        assert_same(result, source, {"x": normal(2, 3, 4)})

    def test_a_function_called_with_a_type_that_the_target_lacks(self):
        source = with_functions(
            14,
            "g (float[2] x, int8[2] i) => (float[2] y, int8[2] j) { y = local.F(x) j = local.F(i) }",
            "F (a) => (b) { b = Add(a, a) }",
        )
        assert_same(adapted(source, 13), source, {"x": normal(2), "i": np.int8([100, 1])})

    def test_integer_constants_cannot_stay_in_a_function_below_opset_9(self):
        source = with_functions(
            13,
            "g (float[2,3] x) => (float[6] y) { y = local.F(x) }",
            "F (a) => (b) { s = Constant <value_ints = [6]> () b = Reshape(a, s) }",
        )
        assert_same(adapted(source, 8), source, {"x": normal(2, 3)})


class TestOtherDomains:
    ENCODER = model(
        """g (float[3] x) => (int64[3] y) {
          y = ai.onnx.ml.LabelEncoder <keys_floats = [1.5, 2.0], values_tensor = int64[2] {5, 6},
            default_tensor = int64[1] {7}> (x) }""",
        20,
        9,
        ai_onnx_ml=4,
    )

    @pytest.mark.parametrize(("opset", "ml"), [(9, None), (13, 2), (17, 3), (23, 4)])
    def test_ml_follows_the_default_domain_down(self, opset, ml):
        result = adapted(self.ENCODER, opset)
        assert imports(result) == {"": opset} | ({"ai.onnx.ml": ml} if ml else {})
        assert_computes(result, {"x": np.float32([2, 1.5, 9])}, [[6, 5, 7]])

    def test_ml_stays_where_it_must_unless_a_version_is_asked_for(self):
        text = """g (double[1,1] x) => (double[1,1] y) {
          y = ai.onnx.ml.TreeEnsemble <n_targets = 1, tree_roots = [0], nodes_modes = uint8[1] {0},
            nodes_featureids = [0], nodes_splits = double[1] {0.1}, nodes_trueleafs = [1], nodes_truenodeids = [0],
            nodes_falseleafs = [1], nodes_falsenodeids = [1], leaf_targetids = [0, 0],
            leaf_weights = double[2] {0.1, 0.2}> (x) }"""
        source = model(text, 21, 10, ai_onnx_ml=5)
        assert imports(adapted(source, 13)) == {"": 13, "ai.onnx.ml": 5}
        assert [found.code for found in refusal(source, 13, werror=True)] == ["ml-opset-kept"]
        (found,) = refusal(source, None, domain_opsets={"ai.onnx.ml": 3})
        assert "ai.onnx.ml opset 3" in found.message

    def test_the_default_domain_is_imported_when_a_rule_needs_it(self):
        source = model("""<ir_version: 9, opset_import: ["ai.onnx.ml" : 2]>
          g (int64[2] x) => (int64[2] y) {
            y = ai.onnx.ml.LabelEncoder <keys_int64s = [1, 2], values_int64s = [5, 6]> (x) }""")
        assert imports(adapted(source)) == {"ai.onnx.ml": 2}
        assert_computes(adapted(source, domain_opsets={"ai.onnx.ml": 1}), {"x": np.int64([2, 9])}, [[6, -1]])


@pytest.mark.parametrize("opset", [9, 22])
def test_a_shape_that_only_old_inference_gives_is_corrected(opset):
    pool = "MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)"
    source = model(f"g (float[1,1,5] x) => (float[1,1,4] y) {{ y = {pool} }}", 12)
    assert_computes(adapted(source, opset), {"x": np.float32([[[1, 2, 3, 4, 5]]])}, [[[[1, 3, 5]]]])
