import pytest

from tests.analysis.shapes.claims import checked_types, infer, types


def branches(condition, then, otherwise):
    return f"""g (float[n,3] x, bool c) => (y) <int64 two = {{2}}, bool yes = {{1}}> {{
      s = Shape <end = 1> (x)  small = Less(s, two)
      y = If({condition}) <then_branch = t () => (float[?,?] a) {{ a = {then} }},
                           else_branch = e () => (float[?,?] b) {{ b = {otherwise} }}>
    }}"""


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("c", "f32[y_dim0,3]"), ("yes", "f32[2*n,3]"), ("small", "f32[min(max(2-n,0),1)*n+n,3]")],
)
def test_if(condition, expected):
    text = branches(condition, "Concat <axis = 0> (x, x)", "Neg(x)")
    assert checked_types(text, {"n": 1, "c": True}, {"n": 4, "c": False})["y"] == expected


def test_a_contradiction_in_a_branch_is_no_error():
    text = branches("c", "MatMul(x, x)", "Neg(x)").replace("[n,3]", "[2,3]")
    assert infer(text).problems == []
    assert types(text)["y"] == "f32[...]"


def loop(body, limit="k", condition='""', scanned="Identity(x)"):
    return f"""g (float[n,3] x, int64 count) => (y, ys) {{
      s = Shape <end = 1> (x)  k = Squeeze(s)
      y, ys = Loop({limit}, {condition}, x) <body = b (int64 i, bool c, float[?,?] v) => (bool d, float[?,?] w, z) {{
        d = Identity(c)  {body}  z = {scanned}
      }}>
    }}"""


RUNS = [{"n": 1, "count": 2}, {"n": 4, "count": 3}]


def test_a_carried_value_that_keeps_its_shape():
    found = checked_types(loop("w = Add(v, x)", limit="count"), *RUNS)
    assert (found["v"], found["y"], found["ys"]) == ("f32[n,3]", "f32[n,3]", "f32[ys_dim0,n,3]")


def test_a_carried_value_that_grows_evenly():
    found = checked_types(loop("w = Concat <axis = 0> (v, x)"), *RUNS)
    assert (found["v"], found["y"], found["ys"]) == ("f32[v_dim0,3]", "f32[n*n+n,3]", "f32[n,n,3]")


def test_a_carried_value_that_doubles():
    assert checked_types(loop("w = Concat <axis = 0> (v, v)"), *RUNS)["y"] == "f32[y_dim0,3]"


def test_a_carried_value_that_changes_rank():
    assert types(loop("zero = Constant <value_ints = [0]> () w = Unsqueeze(v, zero)"))["y"] == "f32[...]"


def test_a_symbol_of_one_iteration_does_not_outlive_it():
    found = types(loop("p = NonZero(v) q = Cast <to = 1> (p) w = Transpose(q)", scanned="Neg(q)"))
    assert (found["w"], found["v"]) == ("f32[p_dim1,2]", "f32[v_dim0,v_dim1]")
    assert found["ys"] == "f32[n,2,ys_dim2]"


def test_a_condition_that_can_end_the_loop_hides_the_trip_count():
    text = loop("w = Neg(v)").replace("d = Identity(c)", "d = Less(i, count)")
    assert types(text)["ys"] == "f32[ys_dim0,n,3]"


def test_a_sequence_that_a_loop_fills():
    text = """g (float[n,3] x) => (y) {
      s = Shape <end = 1> (x)  k = Squeeze(s)  e = SequenceEmpty()
      rows = Loop(k, "", e) <body = b (int64 i, bool c, seq(float[]) v) => (bool d, seq(float[]) w) {
        d = Identity(c)  row = Gather(x, i)  w = SequenceInsert(v, row)
      }>
      y = ConcatFromSequence <axis = 1, new_axis = 1> (rows)
    }"""
    assert checked_types(text, {"n": 2})["y"] == "f32[3,n]"


def test_scan():
    text = """g (float[b] first, float[b,t] x) => (y, ys) {
      y, ys = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
        body = f (float[] s, float[] e) => (float[] s2, float[] o) { s2 = Add(s, e)  o = Concat <axis = 0> (s, e) }>
    }"""
    found = checked_types(text, {"b": 2, "t": 3})
    assert (found["y"], found["ys"]) == ("f32[b]", "f32[2*b,t]")


def nest(depth, start, grow, carried):
    """Each loop starts from `start`, and its body runs the next loop before it does `grow`."""
    inner = ""
    for i in range(depth):
        given = start.format(outer="x" if i == depth - 1 else f"v{i + 1}")
        inner = f"""s{i} = {given}
          y{i} = Loop(count, "", s{i}) <body = b{i} (int64 i{i}, bool c{i}, {carried} v{i}) => (bool d{i}, w{i}) {{
            d{i} = Identity(c{i})  {inner}  w{i} = {grow.format(f"v{i}")}
          }}>"""
    return f"g (float[n,3] x, int64 count) => (y{depth - 1}) {{ {inner} }}"


def test_deep_loops_keep_the_dims_that_do_not_vary():
    text = nest(18, "Neg({outer})", "Concat <axis = 0> ({}, x)", "float[?,?]")
    assert types(text)["w0"] == "f32[n+v0_dim0,3]"
    assert infer(text).state.nested_work < 4000


def test_deep_loops_that_fill_sequences_take_little_work():
    text = nest(18, "SequenceEmpty()", "SequenceInsert({}, x)", "seq(float[])")
    assert types(text)["y17"] == "seq<f32[n,3]>"
    assert infer(text).state.nested_work < 15_000
