from "shape_math.pat" import typed

# OneHot@9 should give an all-off row for a negative index, but runtimes count from the end as for OneHot@11.
# Going up follows the runtimes. Going down leaves no index negative, which is right on either reading.
adapt one_hot_negative_indices {
  match y = OneHot@11(indices, depth, values, axis=a)
  let axis = a + rank(y) if a < -1 else a
  let given = typed(indices, i64)
  let count = Reshape(typed(depth, i64), [])
  let counted = Where(Less(given, Neg(count)), count, Where(Less(given, 0), Add(given, count), given))
  when not (is_signed(indices) or is_float(indices)) or min(elements(indices) + [0]) == 0 =>
    OneHot@9(indices, depth, values, axis=axis)
  # onnxruntime has kernels for few combinations of types, so keep the usual ones.
  => OneHot@9(typed(counted, dtype(indices)) if dtype(indices) in [f32, i32] else counted, depth, values, axis=axis)
  check indices: [0,2] | i64[4,4] | input([-4.0, -1.0, 2.0]), depth: 3 | [3.0], values: [0.0, 1.0], a: -1 | -2
}
