# A product of two activations may overflow where their mean, or a sum with cancellation, would not.
repair fp16_dot_product for R in ReduceSum | ReduceMean {
  match R(Mul(a, b), **_)
  require not is_const(a) and not is_const(b) else "one factor is a constant"
  => computed_in(f32)
  check a: input(f16([300, 300])), b: input(f16([300, -300])), axes: [-1], expect: f16([0])
}

# Exporters write positions times frequencies as such a MatMul. It has no sums, so float16 would save little time.
repair fp16_outer_product {
  match MatMul(a, b)
  require dim(a, -1) == 1 else "it is no outer product"
  => computed_in(f32)
  check a: f16[4,1], b: f16[1,3]
}

# Any number of updates may meet in one element. onnxruntime on CPU also refuses to run these in float16.
repair fp16_scatter_reduction for S in ScatterElements | ScatterND {
  match S(data, indices, updates, reduction=how, **_)
  require how != "none" else "it only copies"
  => computed_in(f32)
  check data: f16[1,1], indices: [[0], [0]], updates: f16[2,1], how: "add" | "max"
}

# The sums of Winograd's convolution cancel, which leaves float16 too few digits.
repair fp16_winograd {
  match spread = Reshape(MatMul(const to_points, Reshape(Gather(rows, const table, axis=1), tiled)), by_point)
  match MatMul(Gather(spread, const point, axis=1), const weights)
  => computed_in(f32)
  check rows: f16[1,4,2], table: [[0,1],[2,3]], tiled: [0,2,-1], to_points: f16[2,2], by_point: [0,2,2,2], point: 1,
    weights: f16[2,3]
}

repair fp16_winograd_outputs {
  match Reshape(MatMul(const from_points, Reshape(Concat(MatMul(part, const weights), *others, axis=1), by_point)),
    by_row)
  => computed_in(f32)
  check part: f16[1,2,2], weights: f16[2,3], others: [f16[1,2,3]], by_point: [0,2,-1], from_points: f16[2,2],
    by_row: [0,-1,3]
}
