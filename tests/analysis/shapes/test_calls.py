import pytest
from onnx import helper

from tests.analysis.shapes.claims import checked_types, infer, types, values
from tests.support import model


def with_function(main, function):
    return f"""<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
    g (float[n,3] x, float[m,3] z) => (y) {{ {main} }}
    <domain: "local", opset_import: ["" : 18]> {function}"""


def test_each_call_has_its_own_shapes_and_the_body_what_they_share():
    text = with_function("y = local.F(x, x) w = local.F(z, z)", "F (a, b) => (r) { r = Concat <axis = 0> (a, b) }")
    found = checked_types(text, {"n": 2, "m": 5})
    assert (found["y"], found["w"]) == ("f32[2*n,3]", "f32[2*m,3]")
    assert (found["b"], found["r"]) == ("f32[a_dim0,3]", "f32[2*a_dim0,3]")


def test_two_calls_do_not_share_a_data_dependent_size():
    text = with_function("y, p = local.F(x) w, q = local.F(x)", "F (a) => (r, s) { r = NonZero(a) s = Neg(r) }")
    assert [types(text)[name] for name in "ypwq"] == ["i64[2,y_dim1]"] * 2 + ["i64[2,w_dim1]"] * 2


def test_attributes_are_bound_for_each_call():
    text = with_function(
        "y = local.F <along = 0, kind = 7> (x) w = local.F <kind = 7> (x)",
        "F <kind, along: int = 1> (a) => (r) { c = Concat <axis: int = @along> (a, a) r = Cast <to: int = @kind> (c) }",
    )
    found = checked_types(text, {"n": 2, "m": 1})
    assert (found["y"], found["w"], found["r"]) == ("i64[2*n,3]", "i64[n,6]", "i64[...]")


def test_an_input_that_one_call_leaves_out():
    text = with_function(
        "one = Constant <value_ints = [1]> () y = local.F(x, one) w = local.F(x)",
        "F (a, axes) => (r) { r = ReduceSum(a, axes) }",
    )
    found = values(infer(text))
    assert [str(found[name].type) for name in "ywr"] == ["f32[n,1]", "f32[1,1]", "f32[r_dim0,r_dim1]"]
    assert found["axes"].optional and found["axes"].data is None


def test_elements_pass_in_and_out_but_do_not_stay():
    text = with_function(
        "s = Shape(x) t = Shape(z) u = local.F(s) v = local.F(t) y = ConstantOfShape(u)",
        "F (a) => (r) { r = Add(a, a) }",
    )
    inference = infer(text)
    assert str(values(inference)["y"].type) == "f32[2*n,6]"
    assert inference.elements(values(inference)["r"]) is None


def test_inferring_one_call_again_leaves_the_body_as_it_was():
    inference = infer(with_function("y = local.F(x) w = local.F(z) t = Transpose(x)", "F (a) => (r) { r = Neg(a) }"))
    found = values(inference)
    found["y"].producer.set_input(0, found["t"])
    inference.node(found["y"].producer)
    assert (str(found["y"].type), str(found["r"].type)) == ("f32[3,n]", "f32[a_dim0,3]")


def test_a_contradiction_within_a_call_is_found():
    text = with_function("y = local.F(x)", "F (a) => (r) { k = Constant <value_floats = [1.0, 2.0]> () r = Add(a, k) }")
    assert [problem.code for problem in infer(text).problems] == ["shape-mismatch"]


def chain(depth, calls, last):
    proto = model('<ir_version: 10, opset_import: ["" : 18, "l" : 1]> g (float[n] x) => (y) { y = l.F0(x) }')
    for level in range(depth):
        callee, domain = (f"F{level + 1}", "l") if level + 1 < depth else last
        nodes = [helper.make_node(callee, [f"v{i}"], [f"v{i + 1}"], domain=domain) for i in range(calls)]
        proto.functions.append(helper.make_function("l", f"F{level}", ["v0"], [f"v{calls}"], nodes, proto.opset_import))
    return proto


@pytest.mark.parametrize(("depth", "calls"), [(1500, 1), (60, 2)])
def test_deep_and_doubling_nests_take_neither_recursion_nor_exponential_time(depth, calls):
    assert types(chain(depth, calls, ("Relu", "")))["y"] == "f32[n]"


def test_recursion_does_not_hang():
    assert types(chain(3, 1, ("F0", "l")))["y"] == "None"
