"""Freeing and changing baked dims. The original, run sample by sample, or NumPy is the judge."""

import random

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.passes.interface.dims.placement import Mover
from onnxc.schema import Registry
from tests.passes.interface.reshaping import assert_batches, dims, graph, refusal, reshaped
from tests.support import assert_computes, codes, model, normal, op_types, run


def batched(n):
    """Models that hold a batch of `n` in many ways."""
    x, image = f"float[{n},4,6] x", f"float[{n},2,4,4] x"
    lstm = {"w": normal(1, 12, 6), "r": normal(1, 12, 3), "h": np.zeros((1, n, 3), "f")}
    return {
        "merged heads": graph(
            x,
            """a = Reshape(x, s)  t = Transpose <perm = [0,2,1,3]> (a)  q = Reshape(t, m)
               k = Transpose <perm = [0,2,1]> (q)  p = MatMul(q, k)  b = Add(p, bias)  y = Reshape(b, o)""",
            s=[n, 4, 2, 3], m=[2 * n, 4, 3], o=[n, 2, 4, 4], bias=np.tile(normal(2, 4, 4), (n, 1, 1)),
        ),
        "time first": graph(
            x,
            """t = Transpose <perm = [1,0,2]> (x)  f = Reshape(t, s)  g = Gemm(f, w, c)  u = Reshape(g, o)
               y = Transpose <perm = [1,0,2]> (u)""",
            s=[4 * n, 6], w=normal(6, 5), c=normal(5), o=[4, n, 5],
        ),
        "zero state": graph(
            x,
            """t = Transpose <perm = [1,0,2]> (x)  a = LSTM <hidden_size = 3> (t, w, r, , , h, h)
               b = Squeeze(a, one)  y = Transpose <perm = [1,0,2]> (b)""",
            one=[1], **lstm,
        ),
        "class token": graph(x, "y = Concat <axis = 1> (c, x)", c=np.tile(normal(1, 1, 6), (n, 1, 1))),
        "expanded token": graph(x, "c = Expand(t, s)  y = Concat <axis = 1> (c, x)", t=normal(6), s=[n, 2, 6]),
        "expand": graph(x, "u = Unsqueeze(x, a)  y = Expand(u, s)", a=[1], s=[n, 3, 4, 6]),
        "tile": graph(x, "y = Tile(x, s)", s=[1, 2, 1]),
        "resize": graph(image, 'y = Resize(x, "", "", s)', s=[n, 2, 8, 8]),
        "slice": graph(x, "y = Slice(x, b, e)", b=[0, 1], e=[n, 3]),
        "flat": graph(x, "y = Reshape(x, s)", s=[-1]),
        "computed": graph(
            x, "s = Shape <end = 1> (x)  t = Concat <axis = 0> (s, r)  z = ConstantOfShape(t)"
            " y = Concat <axis = 1> (x, z)", r=[1, 6],
        ),
        "einsum": graph(x, 'y = Einsum <equation = "...ij,...kj->...ik"> (x, x)'),
        "pad and reduce": graph(x, "p = Pad(x, s)  y = ReduceMax <keepdims = 0> (p, a)", s=[0, 1, 0] * 2, a=[-1]),
        "old opset": graph(x, "f = Reshape(x, s)  y = Softmax(f)", 9, s=[n, 2, 12]),
    }  # fmt: skip


@pytest.mark.parametrize("name", batched(1))
@pytest.mark.parametrize("n", [1, 2])
def test_frees_a_batch(n, name):
    source = batched(n)[name]
    result = reshaped(source, f"x:batch,{','.join(map(str, dims(source.graph.input[0])[1:]))}")
    assert_batches(source, result)
    assert dims(result.graph.input[0])[0] == "batch"


@pytest.mark.parametrize("name", ["merged heads", "zero state", "time first"])
@pytest.mark.parametrize("size", ["batch", "3"])
def test_frees_or_changes_the_batch_of_a_simplified_model(name, size):
    source = onnxc.optimize(batched(1)[name])
    result = reshaped(source, f"x:{size},4,6", None, verify=True)
    assert_batches(source, result)
    assert str(dims(result.graph.output[0])[0]) == size


def test_shrinks_a_batch():
    source, x = batched(2)["zero state"], normal(2, 4, 6)
    assert_computes(reshaped(source, "x:1,4,6", verify=True), {"x": x[1:]}, [run(source, {"x": x})[0][1:]])


def test_a_mask_is_spread_over_merged_heads():
    body = "a = Reshape(x, s)  b = Add(a, mask)  y = Reshape(b, o)"
    source = graph("float[1,2,seq,4] x, float[1,1,4] mask", body, s=[2, -1, 4], o=[1, 2, -1, 4])
    assert_batches(source, reshaped(source, "x:batch,2,seq,4 mask:batch,1,4", verify=True), seq=5)


def test_a_transpose_that_became_a_reshape_gives_the_batch_its_axis():
    source = graph("float[1,4,6] x", "y = Reshape(x, s)", s=[4, 1, 6])
    result = reshaped(source, "x:batch,4,6", verify=True)
    assert dims(result.graph.output[0]) == [4, "batch", 6]
    assert_batches(source, result, axis=1)


@pytest.mark.parametrize("target", [[1, 8], [1, -1]])
@pytest.mark.parametrize("size", ["n", "3"])
def test_finds_a_size_that_only_the_graph_holds(target, size):
    source = graph("float[n,2,4] x", "f = Reshape(x, s)  y = MatMul(f, w)", s=target, w=normal(8, 3))
    assert_batches(source, reshaped(source, f"x:{size},2,4", verify=True), n=1)


def test_a_dim_that_is_free_already_is_left_alone():
    source = graph("float[n,k] x", "y = Softmax <axis = 0> (x)")
    result, x = reshaped(source, "x:n,2", verify=True), normal(3, 2)
    assert_computes(result, {"x": x}, run(source, {"x": x}))


@pytest.mark.parametrize("shapes", ["x:batch,4", "x:3,4 m:3,4"])
def test_an_input_that_has_the_batch_already_goes_with_it(shapes):
    source = graph("float[1,4] x, float[batch,4] m", "y = Add(x, m)")
    assert_batches(source, reshaped(source, shapes, verify=True), batch=1)


@pytest.mark.parametrize("node", ["Gemm(a, w, x)", "LayerNormalization(b, x)", "PRelu(b, x)"])
def test_an_operand_that_does_not_broadcast_is_repeated(node):
    source = graph("float[1,4] x", f"y = {node}", a=normal(1, 2), w=normal(2, 4), b=normal(1, 4, seed=9))
    assert_batches(source, reshaped(source, "x:batch,4"))


def test_a_target_that_the_model_computes_is_kept():
    body = "s = Shape <start = 1, end = 2> (x)  n = Div(s, four)  t = Concat <axis = 0> (n, rest)  y = Reshape(x, t)"
    result, x = reshaped(graph("float[1,4,6] x", body, four=[4], rest=[4, 6]), "x:1,8,6"), normal(1, 8, 6)
    assert_computes(result, {"x": x}, [x.reshape(2, 4, 6)])


def test_indices_that_pick_the_one_sample_pick_each():
    source = graph("float[1,4,6] x", "y = GatherND(x, i)", i=[[[0, 3], [0, 1]]])
    assert_batches(source, reshaped(source, "x:batch,4,6"))


def test_an_empty_result_is_verified():
    source = graph("float[2,4] x", "y = Slice(x, one, one, one)", one=[1])
    assert_batches(source, reshaped(source, "x:batch,4", verify=True))


def test_frees_onnxruntimes_fused_encoder():
    source = model(
        """g (int32[1,3] ids, int32[1,3] mask) => (float[1,3,4] y) {
            e, lengths = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", gain, gain, mask)
            y = com.microsoft.Attention <num_heads = 2> (e, w, b, lengths) }""",
        com_microsoft=1,
    )
    for name, shape in {"words": (9, 4), "places": (5, 4), "gain": (4,), "w": (4, 12), "b": (12,)}.items():
        source.graph.initializer.append(onnx.numpy_helper.from_array(normal(*shape), name))
    feeds = {"ids": np.int32([[1, 2, 3], [7, 5, 0]]), "mask": np.int32([[1, 1, 1], [1, 1, 0]])}
    expected = [run(source, {name: data[[row]] for name, data in feeds.items()})[0][0] for row in range(2)]
    assert_computes(reshaped(source, "ids:batch,3 mask:batch,3"), feeds, [expected])


def test_frees_through_functions_and_a_zipmap():
    source = model(
        """<ir_version: 8, opset_import: ["" : 18, "f" : 1, "ai.onnx.ml" : 1]>
        g (float[1,1,2] x) => (seq(map(int64, float)) y) { p = f.Flat(x)
            y = ai.onnx.ml.ZipMap <classlabels_int64s = [5, 6]> (p) }
        <domain: "f", opset_import: ["" : 18]> Flat (a) => (b) {
            s = Constant <value_ints = [1, 2]> () b = Reshape(a, s) }"""
    )
    feeds = {"x": np.float32([[[1, 2]], [[3, 4]]])}
    assert run(reshaped(source, "x:batch,1,2", verify=True), feeds) == [[{5: 1, 6: 2}, {5: 3, 6: 4}]]


@pytest.mark.parametrize(
    ("n", "body", "arrays", "op"),
    [
        (1, "y = Softmax <axis = 0> (x)", {}, "Softmax"),
        (1, "y = ReduceMean(x)", {}, "ReduceMean"),
        (1, "t = Transpose(x)  y = MatMul(x, t)", {}, "MatMul"),
        (1, "t = Transpose(x)  y = Add(x, t)", {}, "Add"),
        (1, "y = Concat <axis = 0> (x, x)", {}, "Concat"),
        (1, "y = Gather(x, i)", {"i": 0}, "Gather"),
        (1, "y, s, z = DynamicQuantizeLinear(x)", {}, "DynamicQuantizeLinear"),
        (1, "y = Shape(x)", {}, "Shape"),
        (2, "y = Slice(x, b, e, a, s)", {"b": [-1], "e": [-9], "a": [0], "s": [-1]}, "Slice"),
        (2, "y = Add(x, w)", {"w": normal(2, 6)}, "Add"),
        (2, "y = Reshape(x, s)", {"s": [3, 4]}, "Reshape"),
        (2, "t = Transpose(x)  a = Reshape(t, s)  b = Reshape(x, s)  y = Add(a, b)", {"s": [12]}, "Add"),
    ],
)
def test_refuses_to_mix_samples(n, body, arrays, op):
    assert f"({op}@" in refusal(graph(f"float[{n},6] x", body, **arrays), "x:batch,6")


def test_verify_sees_samples_that_are_mixed(monkeypatch):
    monkeypatch.setattr(Mover, "_swapped", lambda self, build, x, *rest: x)
    with pytest.raises(onnxc.OnnxcError) as error:
        reshaped(graph("float[1,4,6] x", "y = Reshape(x, s)", s=[4, 1, 6]), "x:batch,4,6", verify=True)
    assert codes(error) == ["mismatch"]


@pytest.mark.parametrize("seed", range(60))
def test_random_layouts_keep_each_sample(seed):
    """The Reshapes may put the sample's axis anywhere, and the last one brings it back."""
    rng, shape, lines, arrays = random.Random(seed), [1, 2, 3, 4], [], {"last": [1, -1]}
    for step in range(6):
        old, new, axis = f"v{step}", f"v{step + 1}", rng.randrange(len(shape))
        match rng.choice(["reshape", "reshape", "transpose", "softmax", "bias", "skip"]):
            case "reshape":
                shape = [1] * rng.randint(2, 4)
                for factor in (2, 2, 2, 3):
                    shape[rng.randrange(len(shape))] *= factor
                arrays[f"c{step}"] = shape
                lines.append(f"{new} = Reshape({old}, c{step})")
            case "transpose":
                perm = rng.sample(range(len(shape)), len(shape))
                shape = [shape[index] for index in perm]
                lines.append(f"{new} = Transpose <perm = {perm}> ({old})")
            case "softmax" if shape[axis] > 1:
                lines.append(f"{new} = Softmax <axis = {axis}> ({old})")
            case "skip":
                arrays[f"c{step}"] = shape
                lines.append(f"s{step} = Reshape(v0, c{step})  {new} = Mul({old}, s{step})")
            case _:
                arrays[f"c{step}"] = normal(*shape[axis:])
                lines.append(f"{new} = Add({old}, c{step})")
    source = graph("float[1,2,3,4] v0", " ".join([*lines, "y = Reshape(v6, last)"]), **arrays)
    assert_batches(source, reshaped(source, "v0:batch,2,3,4"))


def windows(h, w):
    body = """f = Reshape(x, flat)  t = Transpose <perm = [0,2,1]> (f)  p = Softmax <axis = 1> (t)
              u = Transpose <perm = [0,2,1]> (p)  i = Reshape(u, image)  r = Resize(i, "", "", twice)
              y = Add(r, zeros)"""
    sizes = {"flat": [1, 4, h * w], "image": [1, 4, h, w], "twice": [1, 4, 2 * h, 2 * w]}
    return graph(f"float[1,4,{h},{w}] x", body, zeros=np.ones((4, 2 * h, 2 * w), "f"), **sizes)


def causal(n):
    body = """e = Gather(table, ids)  a = Add(x, e)  h = Reshape(a, heads)  q = Transpose <perm = [0,2,1,3]> (h)
              k = Transpose <perm = [0,2,3,1]> (h)  s = MatMul(q, k)  m = Add(s, mask)  y = Softmax(m)"""
    mask = np.triu(np.full((1, n, n), -1e9, "f"), 1)
    return graph(f"float[1,{n},4] x", body, table=normal(16, 4), ids=[range(2, n + 2)], heads=[1, n, 2, 2], mask=mask)


@pytest.mark.parametrize(
    ("build", "old", "new", "shapes"),
    [
        (windows, (4, 4), (3, 5), "x:1,4,h,w"),
        (windows, (4, 4), (3, 5), "x:1,4,3,5"),
        (windows, (2, 3), (3, 2), "x:batch,4,h,w"),
        (causal, (4,), (7,), "x:1,seq,4"),
        (causal, (4,), (3,), "x:1,3,4"),
        (causal, (2,), (5,), "x:batch,seq,4"),
    ],
)
def test_other_dims_give_the_model_that_an_export_at_that_size_would(build, old, new, shapes):
    result = reshaped(build(*old), shapes, None, verify=True)
    assert_batches(build(*new), result, count=2 if "batch" in shapes else 1)


@pytest.mark.parametrize(
    ("body", "arrays", "op"),
    [
        ("y = Add(x, w)", {"w": normal(4, 6)}, "Add"),
        ("y = Reshape(x, s)", {"s": [1, 2, 2, 6]}, "Reshape"),
        ("f = Reshape(x, s)  y = MatMul(f, w)", {"s": [-1, 24], "w": normal(24, 2)}, "MatMul"),
        ("y = Gather <axis = 1> (x, i)", {"i": 3}, "Gather"),
        ("y = Slice(x, b, e, a)", {"b": [0], "e": [3], "a": [1]}, "Slice"),
        ('y = Resize(x, "", "", s)', {"s": [1, 3, 6]}, "Resize"),
        ("y = Gather <axis = 1> (x, i)", {"i": np.arange(100) % 4}, "Gather"),
        ("y = GatherND(x, i)", {"i": [[0, 3]]}, "GatherND"),
        ("t = Transpose <perm = [0,2,1]> (x)  y = AveragePool <kernel_shape = [4]> (t)", {}, "AveragePool"),
        ("y = RotaryEmbedding <num_heads = 1> (x, c, c)", {"c": normal(1, 4, 3)}, "RotaryEmbedding"),
    ],
)
def test_refuses_a_length_that_has_no_one_meaning(body, arrays, op):
    assert f"({op}@" in refusal(graph("float[1,4,6] x", body, 23, **arrays), "x:1,seq,6")


def test_a_minus_one_says_which_part_grows():
    result, x = reshaped(graph("float[1,4,6] x", "y = Reshape(x, s)", s=[1, -1, 2, 6]), "x:1,seq,6"), normal(1, 6, 6)
    assert_computes(result, {"x": x}, [x.reshape(1, 3, 2, 6)])
    assert op_types(result) == ["Reshape"]


def test_batch_axes_name_real_parameters():
    registry = Registry()
    for domain, dialect in registry.dialects.items():
        for name, facts in dialect.ops.items():
            versions = [registry.version(domain, name, v) for v in registry.versions(domain, name) if facts.batch_axes]
            assert set(facts.batch_axes) <= {p.name for op in versions for p in (*op.inputs, *op.outputs)}, name
