"""--share-weights on one model."""

import numpy as np
import onnx
import onnxruntime
import pytest

import onnxc
from tests.passes.interface.reshaping import graph
from tests.support import assert_same_results, model, normal, op_types

TABLE, IDS = normal(300, 32), {"ids": np.int64([[1, 5, 299]])}


def tied(middle="h = Tanh(e)", head=TABLE.T, **arrays):
    return graph(
        "int64[1,n] ids", f"e = Gather(table, ids)  {middle}  y = MatMul(h, head)", head=head, table=TABLE, **arrays
    )


def weights(proto):
    """How many tables it stores, wherever they lie."""
    return proto.ByteSize() // TABLE.nbytes


def shared(source, **options):
    return onnxc.optimize(source, share_weights=True, **options)


def kernels(proto, folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
    return op_types(onnx.load(options.optimized_model_filepath))


@pytest.mark.parametrize("options", [{}, {"passes": "share-weights"}, {"target": "onnxruntime"}, {"opset": 11}])
def test_a_transposed_twin_goes_and_onnxruntime_runs_the_same_kernels(options, tmp_path):
    result = shared(tied(), **options)
    assert [tuple(tensor.dims) for tensor in result.graph.initializer] == [TABLE.shape]
    assert_same_results(tied(), result, IDS)
    assert kernels(result, tmp_path) == kernels(tied(), tmp_path)


@pytest.mark.parametrize("options", [{}, {"target": "onnxruntime"}, {"precision": "f16"}])
def test_compiling_again_keeps_one(options):
    assert weights(onnxc.optimize(shared(tied()), **options)) <= (0 if "precision" in options else 1)


def test_no_scale_moves_into_a_twin():
    source = tied(
        "t = Tanh(e)  p = MatMul(t, head)  q = Mul(p, k)  r = Tanh(q)  h = MatMul(r, table)", k=np.float32(0.3)
    )
    result = shared(source)
    assert weights(result) == 1
    assert_same_results(source, result, IDS, 1e-4)


@pytest.mark.parametrize("place", [(0, 0), (17, 200), (31, 299)])
@pytest.mark.parametrize("on_disk", [False, True])
def test_one_other_bit_makes_another_weight(place, on_disk, write, tmp_path):
    head = TABLE.T.copy()
    head[place] = np.nextafter(head[place], np.float32(9))
    if on_disk:
        onnxc.compile_file(write("in.onnx", tied(head=head)), tmp_path / "out.onnx", share_weights=True)
    assert weights(onnx.load(tmp_path / "out.onnx") if on_disk else shared(tied(head=head))) == 2


@pytest.mark.parametrize(
    ("shape", "make"),
    [
        ((40, 40), np.transpose),
        ((10, 10, 16), lambda w: w.transpose(1, 2, 0)),
        ((10, 10, 16), lambda w: w.transpose(1, 0, 2)),
        ((50, 1, 32), lambda w: w.transpose(2, 1, 0)),
        ((50, 32, 1, 1), lambda w: w[:, :, 0, 0].T),
        ((1600,), lambda w: w[None]),
    ],
)
def test_any_order_of_axes(shape, make):
    weight = normal(*shape)
    weight.flat[3] = np.nan
    body = "p = Mul(x, a)  q = Add(x, b)  r = Reshape(p, flat)  s = Reshape(q, flat)  y = Concat <axis = 0> (r, s)"
    source = graph("float[1] x", body, a=weight, b=make(weight), flat=[-1])
    result = shared(source, passes="share-weights")
    assert result.ByteSize() < 1.2 * weight.nbytes
    assert_same_results(source, result, {"x": np.float32([3])})


def test_twins_in_branches_constants_and_functions():
    source = model(
        """g (float[1,32] x, bool c) => (float[1,n] y) {
            y = If <then_branch = t () => (float[1,300] a) { a = MatMul(x, w) },
                    else_branch = e () => (float[1,32] b) { k = Constant <value = float {0}> ()
                                                            p = local.F(x)  b = MatMul(p, k) }> (c) }
        <domain: "local", opset_import: ["" : 18]>
        F (x) => (y) { w = Constant <value = float {0}> ()  y = MatMul(x, w) }""",
        local=1,
    )
    first, second = (attribute.g for attribute in source.graph.node[0].attribute)
    first.initializer.append(onnx.numpy_helper.from_array(TABLE.T, "w"))
    second.node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(TABLE))
    source.functions[0].node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(TABLE.T))
    result = shared(source, passes="share-weights")
    assert (weights(source), weights(result)) == (3, 1)
    for condition in (True, False):
        assert_same_results(source, result, {"x": normal(1, 32), "c": np.array(condition)}, 1e-4)


def test_a_default_of_an_input_is_no_weight():
    source = tied()
    source.graph.input.append(onnx.helper.make_tensor_value_info("head", onnx.TensorProto.FLOAT, [32, 300]))
    assert weights(shared(source)) == 2
    source.ir_version, source.opset_import[0].version = 3, 8
    source.graph.input.append(onnx.helper.make_tensor_value_info("table", onnx.TensorProto.FLOAT, [300, 32]))
    assert weights(shared(source)) == 1


def test_a_twin_stays_where_transpose_is_ruled_out(write, tmp_path):
    source = write("in.onnx", tied())
    report = onnxc.compile_file(source, tmp_path / "out.onnx", share_weights=True, without_ops="Transpose")
    assert "weight-not-shared" in [found.code for found in report.diagnostics]
    assert op_types(onnx.load(tmp_path / "out.onnx")) == ["Gather", "Tanh", "MatMul"]
