"""Random nodes, taken across many versions at once, compute what onnxruntime does with the original."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxc
from tests import support

BIG = 2**63 - 1


class Case:
    """One node on a float input. Dims are symbolic, and operands fed at run time, by chance."""

    def __init__(self, rng, shape):
        self.rng, self.shape = rng, shape
        dims = [f"d{axis}" if rng.random() < 0.4 else size for axis, size in enumerate(shape)]
        self.inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, dims)]
        self.feeds = {"x": support.normal(*shape)}
        self.initializers = []

    def operand(self, data):
        name, array = f"v{len(self.inputs) + len(self.initializers)}", np.array(data, np.int64)
        if self.rng.random() < 0.5:
            self.initializers.append(numpy_helper.from_array(array, name))
        else:
            self.inputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.INT64, array.shape))
            self.feeds[name] = array
        return name

    def axes(self, rank):
        chosen = self.rng.sample(range(rank), self.rng.randint(1, rank))
        return [axis - self.rng.choice((0, rank)) for axis in chosen]

    def model(self, op, operands=(), count=1, opset=22, **attributes):
        node = helper.make_node(op, ["x", *map(self.operand, operands)], [f"y{i}" for i in range(count)], **attributes)
        graph = helper.make_graph([node], "g", self.inputs, [], self.initializers)
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.output)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
        self.expected = support.run(model, self.feeds)
        for info, array in zip(model.graph.output, self.expected):
            info.type.CopyFrom(
                helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim)
            )
        return model, self


def some_shape(rng, least=1):
    return [rng.randint(least, 4) for _ in range(rng.randint(1, 3))]


def pool(rng):
    op, count = rng.choice(["MaxPool", "AveragePool", "LpPool"]), rng.randint(1, 2)
    kernel = [rng.randint(1, 3) for _ in range(count)]
    attributes = {"strides": [rng.randint(1, 3) for _ in kernel], "ceil_mode": rng.randint(0, 1)}
    attributes["pads"] = [rng.randrange(size) for size in kernel * 2]
    if rng.random() < 0.4:
        attributes["dilations"] = [rng.randint(1, 2) for _ in kernel]
    if op == "AveragePool":
        attributes["count_include_pad"] = rng.randint(0, 1)
    return Case(rng, [2, 2, *(rng.randint(5, 8) for _ in kernel)]).model(op, kernel_shape=kernel, **attributes)


def reduce(rng):
    case = Case(rng, some_shape(rng))
    op = rng.choice(["ReduceSum", "ReduceMax", "ReduceMean", "ReduceL2", "ReduceLogSumExp"])
    return case.model(op, [case.axes(len(case.shape))], keepdims=rng.randint(0, 1))


def slice_(rng):
    case = Case(rng, some_shape(rng))
    axes = case.axes(len(case.shape))
    steps = [rng.choice((1, 1, 2, -1, -2)) for _ in axes]
    starts = [rng.randint(-6, 6) for _ in axes]
    ends = [rng.choice((rng.randint(-6, 6), BIG if step > 0 else -BIG)) for step in steps]
    return case.model("Slice", [starts, ends, axes, steps])


def reshape(rng):
    case = Case(rng, some_shape(rng, least=0))
    shape = [*case.shape, 1]
    rng.shuffle(shape)
    return case.model("Reshape", [shape], allowzero=1)


def unsqueeze(rng):
    case = Case(rng, some_shape(rng, least=0))
    rank = len(case.shape) + 2
    return case.model("Unsqueeze", [[axis - rng.choice((0, rank)) for axis in rng.sample(range(rank), 2)]])


def squeeze(rng):
    axes = rng.sample(range(4), rng.randint(1, 3))
    case = Case(rng, [1 if axis in axes else rng.randint(0, 3) for axis in range(4)])
    return case.model("Squeeze", [[axis - rng.choice((0, 4)) for axis in axes]])


def split(rng):
    case, axis = Case(rng, [rng.choice((5, 6, 8)), rng.choice((3, 7))]), rng.randint(-2, 1)
    if rng.random() < 0.5:
        return case.model("Split", count=3, num_outputs=3, axis=axis)
    first = rng.randint(0, 3)
    return case.model("Split", [[first, case.shape[axis] - first]], count=2, axis=axis)


def softmax(rng):
    case = Case(rng, some_shape(rng))
    op, axis = rng.choice(["Softmax", "LogSoftmax", "Hardmax"]), case.axes(len(case.shape))[0]
    return case.model(op, opset=rng.choice((11, 13)), axis=axis)


def arg_max(rng):
    case = Case(rng, some_shape(rng))
    case.feeds["x"] = np.sign(case.feeds["x"])
    return case.model("ArgMax", axis=case.axes(len(case.shape))[0], keepdims=rng.randint(0, 1), select_last_index=1)


@pytest.mark.parametrize("make", [pool, reduce, slice_, reshape, squeeze, unsqueeze, split, softmax, arg_max])
def test_results_stay_the_same(make):
    with onnxc.Context() as context:
        for seed in range(20):
            rng = random.Random(seed)
            model, case = make(rng)
            target = rng.choice((7, 8, 9, 10, 11, 12, 13, 17, 21))
            print(f"to opset {target}:", onnx.printer.to_text(model))
            support.assert_computes(context.optimize(model, ["adapt-opset"], opset=target), case.feeds, case.expected)


@pytest.mark.parametrize(
    ("dims", "sizes", "needs_copy"),
    [
        ("a,b,6", "a,b,2,3", False),
        ("a,b,6", "ab,6", False),
        ("a,2,3,b", "a,6,b", False),
        ("a,6,b", "a,2,3,b", False),
        ("2,3,a,4,b", "6,a,2,2,b", False),
        ("a,b,6", "b,a,6", True),
    ],
)
def test_allowzero_goes_without_a_copy_where_the_dims_allow(dims, sizes, needs_copy):
    dims, sizes = dims.split(","), sizes.split(",")
    nodes = [f"{name} = Shape <start = {dims.index(name)}, end = {dims.index(name) + 1}> (x)" for name in "ab"]
    nodes += ["ab = Mul(a, b)", *(f"n{n} = Constant <value_ints = [{n}]> ()" for n in (2, 3, 6))]
    nodes += [f"s = Concat <axis = 0> ({', '.join(size if size.isalpha() else 'n' + size for size in sizes)})"]
    interface = f"(float[{','.join(dims)}] x) => (float[{','.join('?' * len(sizes))}] y)"
    model = support.model(f"g {interface} {{ {' '.join(nodes)} y = Reshape <allowzero = 1> (x, s) }}")
    adapted = onnxc.optimize(model, ["adapt-opset"], opset=13)
    assert ("Tile" in support.op_types(adapted)) == needs_copy
    for a, b in [(2, 5), (0, 5), (2, 0), (0, 0)]:
        known = {"a": a, "b": b, "ab": a * b}
        x = support.normal(*(int(known.get(dim, dim)) for dim in dims))
        support.assert_computes(adapted, {"x": x}, [x.reshape([int(known.get(size, size)) for size in sizes])])


@pytest.mark.parametrize(
    ("passes", "options"), [(["decompose"], {"without_ops": ["Scan"]}), (["adapt-opset"], {"opset": 7})]
)
def test_scan_with_a_batch_axis_can_go_altogether(passes, options):
    model = support.model(
        """g (float[n,2] s, float[n,t,2] x) => (float[n,2] total, float[n,t,2] sums) {
          total, sums = Scan <num_scan_inputs = 1,
            body = b (float[2] p, float[2] e) => (float[2] q, float[2] r) { q = Add(p, e) r = Identity(q) }> ("", s, x)
        }""",
        opset=8,
    )
    result = onnxc.optimize(model, passes, **options)
    assert "Scan " not in onnx.printer.to_text(result)
    s, x = support.normal(3, 2), support.normal(3, 4, 2)
    support.assert_computes(result, {"s": s, "x": x}, [s + x.sum(1), s[:, None] + x.cumsum(1)])


@pytest.mark.parametrize(
    ("opset", "target", "text", "why"),
    [
        (10, 12, "(float[2] x) => (bool[2] m) { y, m = Dropout(x) }", "runtimes disagree"),
        (13, 11, '(float[2] x, bool t) => (float[2] y) { y = Dropout(x, "", t) }', "training may be on"),
        (6, 7, "(float[2] x) => (float[2] y) { y = Dropout(x) }", "is_test=0 asks for training"),
        (13, 12, "(float[1,2] x) => (float[] y) <int64[0] a = {}> { y = Squeeze(x, a) }", "runtimes differ"),
    ],
)
def test_what_has_no_one_meaning_is_refused(opset, target, text, why):
    with pytest.raises(onnxc.OnnxcError, match=why):
        onnxc.optimize(support.model(f"g {text}", opset), ["adapt-opset"], opset=target)
