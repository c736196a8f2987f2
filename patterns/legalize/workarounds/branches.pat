from onnxc.patterns.legalize.workarounds.branches import results_of

adapt if_as_where {
  match If(condition, then_branch=yes, else_branch=no)
  let firsts = results_of(yes)
  let seconds = results_of(no)
  require all([is_static(shape(a)) and shape(a) == shape(b) for a, b in firsts, seconds])
    else "its branches give different shapes"
  => *[Where(Reshape(condition, [1] * rank(a)) if rank(a) else Squeeze(condition), a, b) for a, b in firsts, seconds]
  check condition: input(true) | input([false]), outputs: 2,
    yes: graph("g () => (float[2] a, float b) { a = Constant<value=float[2] {1, 2}>() b = ReduceMax<keepdims=0>(a) }"),
    no: graph("g () => (float[2] c, float d) { c = Constant<value=float[2] {3, 4}>() d = ReduceMin<keepdims=0>(c) }")
}
