from onnxc.patterns.legalize.versions.control_flow import carrying_a_flag, counted_from_front, give_same_shapes, run_if,
  scan_as_batch_of_one, scan_each_in_batch

adapt if_with_one_shape {
  match If@11(c, then_branch=yes, else_branch=no)
  let flag = Reshape(c, [])
  when give_same_shapes(yes, no) => If@1(c, then_branch=yes, else_branch=no)
  => *run_if(Not(flag), no, run_if(flag, yes))
  check c: input(true) | input([false]),
    yes: graph("g () => (float[2] a) { a = Constant <value = float[2] {1, 2}> () }"),
    no: graph("g () => (float[2] b) { b = Constant <value = float[2] {3, 4}> () }")
    | graph("g () => (float[1,1] b) { b = Constant <value = float[1,1] {5}> () }")
}

adapt loop_without_carried_values {
  match *ys = Loop@11(trips?, going?, body=body)
  let results = Loop@1(trips, going, false, body=carrying_a_flag(body), outputs=len(ys) + 1)
  => *results[1:]
  check trips: input(3), going: true, ys: 1,
    body: graph("g (int64 i, bool go) => (bool on, int64 y) { on = Identity(go) y = Add(i, i) }")
}

adapt scan_negative_axes {
  match *ys = Scan@11(*xs, scan_input_axes=inward?, scan_output_axes=outward?, **rest)
  => Scan@9(*xs, scan_input_axes=counted_from_front(inward, xs), scan_output_axes=counted_from_front(outward, ys),
    **rest)
  check xs: [f32[2], f32[2,3]], ys: 2, num_scan_inputs: 1, inward: [-1] | [1], outward: none | [-1],
    body: graph("g (float[?] s, float[?] x) => (float[?] t, float[?] y) { t = Add(s, x) y = Neg(t) }")
}

adapt scan_without_batch_axis {
  match Scan@8(lengths?, *xs, body=body, num_scan_inputs=count, directions=directions?)
  require lengths == none or all([known(rank(x)) for x in xs]) else "it has lengths, and a rank is not known"
  require lengths == none or maybe(rank(lengths) == 1) else "its lengths are no vector"
  => *scan_each_in_batch(lengths, xs, body, count, directions)
  check lengths: none | input([3,1]), xs: [f32[2,2], f32[2,3,2]], count: 1, directions: none | [1], outputs: 2,
    body: graph("g (float[?] s, float[?] x) => (float[?] t, float[?] y) { t = Add(s, x) y = Neg(t) }"), target: 11
  check lengths: none, xs: [f32[2,0,2]], count: 1, outputs: 1,
    body: graph("g (float[2] x) => (float[2] y) { y = Neg(x) }"), target: 11
  check lengths: none | input([2]), xs: [f32[1,2], f32[1,3,2]], count: 1, directions: [1], outputs: 2,
    body: graph("g (float[?] s, float[?] x) => (float[?] t, float[?] y) { t = Add(s, x) y = Neg(t) }"), target: 11
}

adapt scan_with_batch_axis {
  match Scan@9(*xs, body=body, num_scan_inputs=count, scan_input_axes=in_axes?, scan_input_directions=in_ways?,
    scan_output_axes=out_axes?, scan_output_directions=out_ways?)
  # With a known rank, the rule for Scan@8 sees the batch of 1. Otherwise the two could nest Scans without end.
  require opset() == 8 and known(rank(xs[0]))
  => *scan_as_batch_of_one(xs, body, count, in_axes, in_ways, out_axes, out_ways)
  check xs: [f32[2], f32[2,2]], count: 1, in_axes: none | [1], in_ways: none | [1], out_axes: none | [1],
    out_ways: none | [1], outputs: 2, target: 8,
    body: graph("g (float[?] s, float[?] x) => (float[?] t, float[?] y) { t = Add(s, x) y = Neg(t) }")
}
