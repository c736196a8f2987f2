from onnxc.patterns.legalize.workarounds.as_matrices import unrolled

adapt loop_unrolled {
  match Loop(const count, goes_on?, *state, body=body)
  => *unrolled(body, count, goes_on, *state)
  check count: 1 | 3, goes_on: none | true, state: [f32[2]], outputs: 2, body: graph(
    "g (int64 i, bool more, float[2] sum) => (bool again, float[2] next, float[2] each) {",
    "again = Identity(more) step = Cast<to=1>(i) next = Add(sum, step) each = Mul(next, next) }")
}
