"""Any name can be given to a flag, bare or in quotes."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.passes.interface.reshaping import dims
from tests.support import assert_computes, model, normal

X = normal(1, 2, 3)


def named(**new):
    proto = model("g (float[n,2,3] x, float[1] k) => (float[n,2,3] y) { t = Mul(x, k)  y = Neg(t) }")
    for node in proto.graph.node:
        node.input[:], node.output[:] = ([new.get(name, name) for name in names] for names in (node.input, node.output))
    for info in (*proto.graph.input, *proto.graph.output):
        info.name = new.get(info.name, info.name)
        first = info.type.tensor_type.shape.dim[0]
        if first.dim_param:
            first.dim_param = new.get("n", "n")
    return proto


@pytest.fixture(params=["{},b", "{}=b", "{}:0", "f({}, 1)", "{}:1,2=3", ' {}"q" ', ",{},"])
def name(request):
    return request.param.format


@pytest.fixture(params=[str, lambda name: '"' + name.replace('"', '""') + '"'], ids=["bare", "quoted"])
def spelt(request, name):
    return lambda stem: request.param(name(stem))


def test_every_edit_flag(onnxc_command, write, name, spelt):
    source = write("in.onnx", named(**{stem: name(stem) for stem in "xkty"}))
    flags = {
        "input-shape": f"{spelt('x')}:1,2,3",
        "fix-input": f"{spelt('k')}=[2]",
        "expose": spelt("t"),
        "io-type": f"{spelt('x')}:f64,{spelt('t')}:f64",
        "input-range": f"{spelt('x')}:-1,1",
        "channels-last": f"{spelt('y')},{spelt('t')}",
        "rename": f"{spelt('y')}=out",
    }
    status, _, err = onnxc_command(
        "opt", source, "-o", "out.onnx", "--verify", *(f"--{k}={v}" for k, v in flags.items())
    )
    assert status == 0, err
    result = onnx.load("out.onnx")
    assert [info.name for info in result.graph.output] == ["out", name("t")]
    assert_computes(result, {name("x"): np.float64(X)}, [-2 * X.swapaxes(1, 2), 2 * X.swapaxes(1, 2)])


def test_dims_extraction_and_connections(name, spelt):
    source = named(**{stem: name(stem) for stem in "xktyn"})
    part = onnxc.optimize(source, pins=f"{spelt('n')}=1", extract_from=[spelt("t")], extract_to=spelt("y"))
    assert [(info.name, dims(info)) for info in part.graph.input] == [(name("t"), [1, 2, 3])]
    joined = onnxc.compose(source, part, f"{spelt('y')}={spelt('t')}")
    assert_computes(joined, {name("x"): X, name("k"): np.float32([3])}, [3 * X])


@pytest.mark.parametrize(
    ("given", "new"), [("x=a,b", "a,b"), ("x=a=b", "a=b"), ("x=a,b,k=k2", "a,b"), ('x="a,k=b"', "a,k=b")]
)
def test_a_new_name(given, new):
    assert onnxc.optimize(named(), rename=given).graph.input[0].name == new


def test_the_longest_name_wins_unless_the_flag_is_repeated():
    source = named(t="x,k")
    assert [info.name for info in onnxc.optimize(source, extract_from="x,k").graph.input] == ["x,k"]
    assert [info.name for info in onnxc.optimize(source, extract_from=["x", "k"]).graph.input] == ["x", "k"]


def test_among_the_options_of_a_pass():
    result = onnxc.optimize(named(x="a,b"), 'set-shapes{input-shape="a,b:5,2,3"}')
    assert dims(result.graph.input[0]) == [5, 2, 3]
