"""What the rules claim, in full. Where sizes are given, onnxruntime confirms it."""

import pytest

from tests.analysis.shapes.claims import checked_types, infer, types, values

SIZES = [{"n": n, "m": m} for n, m in ((1, 1), (2, 6), (12, 3))]


def graph(body, inputs="float[n,m] x", constants=""):
    return f"g ({inputs}) => (y) {f'<{constants}>' if constants else ''} {{ {body} }}"


@pytest.mark.parametrize(
    ("start", "end", "step", "length"),
    [
        (0, 512, 1, "min(n,512)"),
        (1, 2**63 - 1, 1, "max(n-1,0)"),
        (0, -1, 1, "max(n-1,0)"),
        (-1, 2**31 - 1, 1, "min(n,1)"),
        (0, 2**63 - 1, 2, "(n+1)//2"),
        (-1, -(2**63) + 1, -1, "n"),
    ],
)
def test_slice(start, end, step, length):
    constants = f"int64[1] s = {{{start}}}, int64[1] e = {{{end}}}, int64[1] a = {{0}}, int64[1] t = {{{step}}}"
    found = checked_types(graph("y = Slice(x, s, e, a, t)", constants=constants), *SIZES, {"n": 0, "m": 2})
    assert found["y"] == f"f32[{length},m]"


def test_broadcast_of_two_symbols_allows_for_zero_and_one():
    text = graph("y = Add(x, z)", "float[n] x, float[m] z")
    assert checked_types(text, {"n": 0, "m": 1}, {"n": 1, "m": 5})["y"] == "f32[max(m,n)*min(m,n,1)]"


def test_expand_idiom_with_where():
    body = """s = Shape <end = 1> (x) t = Concat <axis = 0> (s, keep)
              c = Equal(t, keep) u = Where(c, one, t) y = Expand(row, u)"""
    text = graph(body, "float[n,m] x, float[1,4] row", "int64[1] keep = {-1}, int64[1] one = {1}")
    assert checked_types(text, *SIZES)["y"] == "f32[n,4]"


def test_sizes_through_floats():
    body = """s = Shape(x) f = Cast <to = 1> (s) p = Mul(f, k) q = Floor(p) t = Cast <to = 7> (q)
              y = Resize(x, "", "", t)"""
    assert checked_types(graph(body, constants="float[2] k = {1.5, 2}"), *SIZES)["y"] == "f32[n+n//2,2*m]"


def test_a_size_that_is_known_not_to_be_negative_needs_no_clamp():
    body = "c = Conv(x, w) s = Shape <start = 2> (c) e = Squeeze(s) y = Range(zero, e, one)"
    text = graph(body, "float[1,1,n] x, float[1,1,3] w", "int64 zero = {0}, int64 one = {1}")
    assert checked_types(text, {"n": 3}, {"n": 9})["y"] == "i64[n-2]"


def test_reshape_by_a_size_from_elsewhere_may_copy():
    text = graph(
        "s = Shape(z) t = Concat <axis = 0> (s, rest) y = Reshape(x, t)",
        "float[2,6] x, float[n] z",
        "int64[1] rest = {-1}",
    )
    checked_types(text, {"n": 0}, {"n": 3})
    assert all(dim.is_resolved for dim in values(infer(text))["y"].shape)


def test_reshape_by_run_time_values_knows_only_the_rank():
    text = graph("y = Reshape(x, t)", "float[n,m] x, int64[2] t")
    assert checked_types(text, {"n": 2, "m": 3, "t": [0, -1]})["y"] == "f32[y_dim0,y_dim1]"


def test_data_dependent_sizes_get_symbols_that_carry_on():
    found = checked_types(graph("a = NonZero(x) b = NonZero(x) y = Concat <axis = 1> (a, a)"), *SIZES)
    assert (found["a"], found["b"], found["y"]) == ("i64[2,a_dim1]", "i64[2,b_dim1]", "i64[2,2*a_dim1]")


@pytest.mark.parametrize(("opset", "size"), [(19, "y_dim2"), (22, "6")])
def test_a_late_pooling_window_is_dropped_only_where_all_agree(opset, size):
    text = graph("y = MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)", "float[1,1,12] x")
    assert checked_types(text, {}, opset=opset, ir_version=10)["y"] == f"f32[1,1,{size}]"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Squeeze(x)", "f32[...]"),
        ("y = Flatten(u)", "f32[y_dim0,y_dim1]"),
        ("y = ReduceSum <keepdims = 0> (u)", "f32[]"),
        ("y = Transpose <perm = [1, 0]> (u)", "f32[u_dim1,u_dim0]"),
        ("y = Cast <to = 10> (u)", "f16[...]"),
        ("y = Equal(u, x)", "bool[...]"),
        ("y = Concat <axis = 0> (u, x)", "f32[y_dim0,m]"),
        ("y = Shape(u)", "i64[y_dim0]"),
    ],
)
def test_unknown_ranks(body, expected):
    assert types(graph(body, "float[n,m] x, float[] u"))["y"] == expected


@pytest.mark.parametrize(
    ("opset", "body", "expected"),
    [
        (6, "y = Add <broadcast = 1, axis = 0> (x, v)", "f32[n,m]"),
        (1, "y = Reshape <shape = [0, 1, -1]> (x)", "f32[n,1,m]"),
        (1, "y = Pad <paddings = [1, 0, 1, 0]> (x)", "f32[n+2,m]"),
        (1, 'y = Cast <to = "INT32"> (x)', "i32[n,m]"),
        (7, "y = Upsample <scales = [1.0, 2.0]> (x)", "f32[n,2*m]"),
        (9, "y = Slice <starts = [0], ends = [3], axes = [1]> (x)", "f32[n,min(m,3)]"),
        (9, "z, y = TopK <k = 2> (x)", "i64[n,2]"),
        (11, "z, y = Split <axis = 1> (x)", "f32[n,m//2]"),
        (18, "z, y = Split <axis = 1, num_outputs = 2> (x)", "f32[n,m-(m+1)//2]"),
        (18, 'y = Einsum <equation = "...j,kj"> (x, x)', "f32[n,n]"),
    ],
)
def test_forms_of_other_opsets(opset, body, expected):
    assert types(graph(body, "float[n,m] x, float[n] v"), opset=opset)["y"] == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("s = SplitToSequence <keepdims = 0> (x) y = ConcatFromSequence <axis = 1, new_axis = 1> (s)", "f32[m,n]"),
        ("s = SplitToSequence(x) k = SequenceLength(s) y = Range(zero, k, one)", "i64[n]"),
        (
            "t = Transpose(x) s = SequenceConstruct(x, t, x) e = SequenceErase(s, zero) y = SequenceAt(e, zero)",
            "f32[m,n]",
        ),
        ("e = SequenceEmpty() s = SequenceInsert(e, x) y = SequenceAt(s, zero)", "f32[n,m]"),
        ("o = Optional(x) y = OptionalGetElement(o)", "f32[n,m]"),
    ],
)
def test_sequences(body, expected):
    assert checked_types(graph(body, constants="int64 zero = {0}, int64 one = {1}"), *SIZES)["y"] == expected


def test_items_of_an_input_sequence_may_differ_despite_a_symbol():
    text = graph(
        "y = SequenceAt(s, zero) z = SequenceAt(s, one)", "seq(float[N,3]) s", "int64 zero = {0}, int64 one = {1}"
    )
    assert [types(text)[name] for name in "yz"] == ["f32[y_dim0,3]", "f32[z_dim0,3]"]


SVM = 'kernel_type = "LINEAR", kernel_params = [0.0, 0.0, 0.0]'


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (
            "l, y = LinearClassifier <classlabels_ints = [0, 1], coefficients = [1.0, 2.0], intercepts = [0.0]> (x)",
            "f32[n,2]",
        ),
        ("y = LinearRegressor <coefficients = [1.0, 2.0], intercepts = [0.0]> (x)", "f32[n,1]"),
        (f"y = SVMRegressor <{SVM}, coefficients = [1.0, 2.0], rho = [0.0]> (x)", "f32[n,1]"),
        (
            f"""l, y = SVMClassifier <{SVM}, classlabels_ints = [0, 1, 2, 3], vectors_per_class = [1, 1, 1, 1],
            support_vectors = {[1.0] * 8}, coefficients = {[1.0] * 12}, rho = {[0.0] * 6}> (x)""",
            "f32[n,6]",
        ),
        ("y = OneHotEncoder <cats_int64s = [0, 1, 2]> (x)", "f32[n,2,3]"),
        ('y = LabelEncoder <keys_floats = [1.0], values_strings = ["a"]> (x)', "string[n,2]"),
        ("y = FeatureVectorizer <inputdimensions = [2, 2]> (x, x)", "f32[n,4]"),
        ("y = ArrayFeatureExtractor(x, i)", "f32[n,3]"),
        ("y = Normalizer(x)", "f32[n,2]"),
    ],
)
def test_ml_ops(call, expected):
    text = graph(call.replace("y = ", "y = ai.onnx.ml.", 1), "float[n,2] x, int64[3] i")
    assert checked_types(text, {"n": 3}, ai_onnx_ml=3)["y"] == expected


QUANTIZED = "uint8[n,4,m] q, float s, uint8 z"
CACHE = "float[n,2,p,2] k, float[n,2,p,2] v"


@pytest.mark.parametrize(
    ("inputs", "call", "expected"),
    [
        ("float[12,8] w, float[12] b", "y = FusedMatMul <transB = 1> (x, w)", "f32[n,m,12]"),
        ("float[8,12] w, float[12] b", "y = Attention <num_heads = 2> (x, w, b)", "f32[n,m,4]"),
        (
            "float[8,12] w, float[12] b, float[2,n,2,p,2] c",
            'o, y = Attention <num_heads = 2> (x, w, b, "", c)',
            "f32[2,n,2,m+p,2]",
        ),
        ("float[n,p,8] k, float[n,p,4] v", "y = MultiHeadAttention <num_heads = 2> (x, k, v)", "f32[n,m,4]"),
        (
            f"float[n,m,4] u, {CACHE}",
            'o, y, w = MultiHeadAttention <num_heads = 2> (u, u, u, "", "", "", k, v)',
            "f32[n,2,m+p,2]",
        ),
        ("float[8] g", 'o, "", "", y = SkipLayerNormalization(x, x, g)', "f32[n,m,8]"),
        (
            "int32[n,m] i, float[9,8] e, float[8] g",
            'y, k = EmbedLayerNormalization(i, "", e, e, "", g, g)',
            "f32[n,m,8]",
        ),
        (
            "uint8[5,1,8] w, float[5] s",
            "y = MatMulNBits <K = 8, N = 5, bits = 4, block_size = 16> (x, w, s)",
            "f32[n,m,5]",
        ),
        ("uint8[8,3] w, float s", "y = DynamicQuantizeMatMul(x, w, s)", "f32[n,m,3]"),
        (QUANTIZED, "y = QLinearConcat <axis = 1> (s, z, q, s, z, q, s, z)", "u8[n,8,m]"),
        (QUANTIZED, "y = QLinearAdd(q, s, z, z, s, z, s, z)", "u8[n,4,m]"),
        (QUANTIZED, "y = QLinearGlobalAveragePool <channels_last = 1> (q, s, z, s, z)", "u8[n,1,m]"),
        ("uint8[n,4] q, uint8[3,4] w, float s, uint8 z", "y = QGemm <transB = 1> (q, s, z, w, s, z)", "f32[n,3]"),
        ("uint8[4,8] w, int64[n] i, float[4,1] s", "y = GatherBlockQuantized <block_size = 16> (w, i, s)", "f32[n,16]"),
    ],
)
def test_microsoft_ops(inputs, call, expected):
    text = graph(call.replace(" = ", " = com.microsoft.", 1), f"float[n,m,8] x, {inputs}")
    assert checked_types(text, {"n": 2, "m": 3, "p": 5}, com_microsoft=1)["y"] == expected


def test_group_query_attention():
    inputs = "float[1,m,32] x, float[1,1,p,8] k, int32[1] lengths, int32 total"
    call = """y, a, b = com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1>
              (x, "", "", k, k, lengths, total)"""
    found = checked_types(graph(call, inputs), {"m": 1, "p": 4, "lengths": [4], "total": 5}, com_microsoft=1)
    assert (found["y"], found["a"]) == ("f32[1,m,16]", "f32[1,1,a_dim2,8]")
