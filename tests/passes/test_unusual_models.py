"""Valid models with unusual parts go through every pass, and through the default pipeline."""

import numpy as np
import onnx
import pytest
from onnx import helper

import onnxc
from onnxc.ir import DType, limits
from onnxc.pipeline.catalog import PASSES
from onnxc.serde import wire
from tests.support import NEED_SETTINGS, codes, model, normal, op_types, run

PIPELINES = {name: {"passes": [name]} for name in PASSES if name not in {*NEED_SETTINGS, "remove-zipmap"}}
PIPELINES |= {"default": {}, "up": {"opset": 22}, "decompose": {"passes": "decompose{without-ops=Gelu}"}}
X = normal(2, 2)
PLAIN = "g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> { h = MatMul(x, w) y = Relu(h) }"


def spelt_out():
    proto = model(PLAIN)
    for entry in (*proto.opset_import, *proto.graph.node):
        entry.domain = "ai.onnx"
    return proto


def negative_dims():
    proto = model(PLAIN)
    for info in (*proto.graph.input, *proto.graph.output):
        info.type.tensor_type.shape.dim[0].dim_value = -1
    return proto


def sparse():
    proto = model(PLAIN)
    del proto.graph.initializer[:]
    values, indices = helper.make_tensor("w", 1, [2], [3, 5]), helper.make_tensor("i", 7, [2], [0, 3])
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 2]))
    return proto


def stored_as(dtype):
    proto = model("g (float[2,2] x) => (float[2,2] y) { v = Cast <to = 1> (w) y = Add(x, v) }", 21, 10)
    proto.graph.initializer.append(helper.make_tensor("w", dtype, [2, 2], [1, 2, 3, -4]))
    return proto


def renamed(name):
    data = model(PLAIN.replace(" h ", " QQQQ ").replace("(h)", "(QQQQ)").replace(" w", " QQQQw")).SerializeToString()
    return onnx.ModelProto.FromString(data.replace(b"QQQQ", name))


def nested(depth):
    body = "r0 = Neg(x)"
    for level in range(depth):
        taken = f"t{level} () => (float[2,2] r{level}) {{ {body} }}"
        other = f"e{level} () => (float[2,2] a{level}) {{ a{level} = Abs(x) }}"
        body = f"r{level + 1} = If(c) <then_branch = {taken}, else_branch = {other}>"
    condition = "m = ReduceMax <keepdims = 0> (x) c = Equal(m, m)"
    return model(f"g (float[2,2] x) => (float[2,2] r{depth}) {{ {condition} {body} }}")


MODELS = {
    "ai.onnx": spelt_out(),
    "dims of -1": negative_dims(),
    "IR version 3": model(PLAIN.replace(" x)", " x, float[2,2] w)", 1), 7, 3),
    "sparse": sparse(),
    "sequence": model("g (float[2,2] x) => (seq(float[2,2]) y) { r = Relu(x) y = SequenceConstruct(r, x) }"),
    "optional": model("g (float[2,2] x) => (optional(float[2,2]) y) { r = Relu(x) y = Optional(r) }"),
    "map": model(
        "g (float[2,2] x) => (seq(map(int64, float)) y) { y = ai.onnx.ml.ZipMap <classlabels_int64s = [3, 4]> (x) }",
        ai_onnx_ml=1,
    ),
    "string": model(
        'g (float[2,2] x) => (string[2,1] y) <string[2] s = {"a", "ü"}> { i = ArgMax <axis = 1> (x) y = Gather(s, i) }'
    ),
    **{dtype.name: stored_as(dtype) for dtype in (DType.bf16, DType.f8e4m3fn, DType.i4)},
    "empty": model("g (float[2,2] x) => (float[2,2] y) <float[0,2] e = {}> { y = Concat <axis = 0> (e, x) }"),
    "not ASCII": renamed("öß".encode()),
    "not UTF-8": renamed(b"\xff\xfe\xc3\x28"),
    "onnxruntime's op": model(
        "g (float[2,2] x) => (float[2,2] y) <float[2] s = {1, 2}> { y = SimplifiedLayerNormalization(x, s) }"
    ),
    "deep If": nested(31),
}
CHECKER_REJECTS = ("sparse", "not UTF-8", "onnxruntime's op")


@pytest.fixture(scope="module")
def context():
    with onnxc.Context() as opened:
        yield opened


@pytest.mark.parametrize("name", MODELS)
def test_results_stay(name, context, write, tmp_path):
    source, target = write("in.onnx", MODELS[name]), tmp_path / "out.onnx"
    (expected,) = run(source, {"x": X})
    for pipeline, options in PIPELINES.items():
        context.compile_file(source, target, **options)
        if name not in CHECKER_REJECTS:
            onnx.checker.check_model(target, full_check=True)
        (got,) = run(target, {"x": X})
        if name == "string":
            assert got.tolist() == expected.tolist(), pipeline
        else:
            got, wanted = ([list(row.values()) for row in rows] if name == "map" else rows for rows in (got, expected))
            np.testing.assert_allclose(got, wanted, 1e-2 if "fp16" in pipeline else 1e-6, 1e-6, err_msg=pipeline)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_custom_ops_named_like_standard_ones_stay(pipeline, context):
    text = """g (float[2] x) => (float[2] y) <float[2] a, float[2] b, float[2] k> {
        a = my.Identity(x) b = my.Identity(x) k = my.Constant <value_float = 1.0> () y = my.Add(a, b, k)
    }"""
    result = context.optimize(model(text, my=1), **PIPELINES[pipeline])
    assert result.graph.node == model(text, my=1).graph.node


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_metadata_survives_at_every_level(pipeline, context):
    proto = model(
        """g (float[2,2] x, bool c) => (float[2,1] y) <float[2,2] w = {1, 2, 3, 4}, float[2,2] h> {
            [product] h = MatMul(x, w)
            [choice] i = If(c) <then_branch = t () => (float[2,2] a) { [call] a = local.F(h) },
                                else_branch = e () => (float[2,2] b) { [abs] b = Abs(h) }>
            [mean] y = ReduceMean <axes = [1]> (i)
        }
        <domain: "local", opset_import: ["" : 17]> F (v) => (r) { [elu] r = Elu <alpha = 2.0> (v) }""",
        17,
        10,
        local=1,
    )
    graph, function = proto.graph, proto.functions[0]
    branch = graph.node[1].attribute[1].g
    parts = [proto, graph, *graph.node, *graph.input, *graph.output, branch, *branch.node, *function.node]
    parts += [function] * (pipeline not in ("inline-functions", "convert-fp16", "quantize"))
    parts += [*graph.initializer, *graph.value_info]
    marks = []
    for number, part in enumerate(parts):
        marks += [f"<{kind} of {type(part).__name__} {number}>" for kind in ("doc", "property", "unknown")]
        part.doc_string = marks[-3]
        part.metadata_props.add(key="k", value=marks[-2])
        part.MergeFromString(wire.delimited(999, marks[-1].encode()))
    graph.input[0].type.denotation = graph.output[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.quantization_annotation.add(tensor_name="x").quant_parameter_tensor_names.add(key="<scale>", value="x")
    data = context.optimize(proto, **PIPELINES[pipeline]).SerializeToString()
    assert [mark for mark in (*marks, "<scale>") if mark.encode() not in data] == []
    assert data.count(b"DATA_BATCH") == 2


def test_a_40_gb_constant_is_left_alone():
    text = """g (float x) => (float[100000,100000] y) <int64[2] s = {100000, 100000}> {
        c = ConstantOfShape <value = float[1] {2}> (s) y = Add(x, c)
    }"""
    result = onnxc.optimize(model(text))
    assert result.ByteSize() < 1000
    assert {"ConstantOfShape", "Expand"} & set(op_types(result))


def too_deep():
    proto = model(PLAIN)
    graph = proto.graph
    for _ in range(limits.GRAPH_NESTING + 300):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
    return proto


RECURSIVE = '<domain: "local", opset_import: ["" : 18, "local" : 1]> F (v) => (r) { r = local.F(v) }'
HOPELESS = {
    "cycle": model("g (float x) => (float y) { a = Add(x, y) y = Neg(a) }"),
    "recursive-function": model("g (float x) => (float y) { y = local.F(x) }" + RECURSIVE, local=1),
    "undefined-value": model("g (float x) => (float y) { y = Add(x, missing) }"),
    "opset-too-new": model("g (float x) => (float y) { y = Neg(x) }", 999),
    "past-limit": too_deep(),
}


@pytest.mark.parametrize("code", HOPELESS)
def test_a_hopeless_model_is_refused(code):
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(HOPELESS[code])
    assert codes(error) == [code]
