# Each rule computes its op at a lower rank, between Reshapes. Those of neighbouring nodes then cancel.
from onnxc.patterns.legalize.whole_graph.ranks import axes_after_join, joinable_axis, joined, padded_axes,
  pads_after_join, repeated_in_steps, shaped_as, sizes_along, transposed_in_steps

family Unary = Abs | Acos | Acosh | Asin | Asinh | Atan | Atanh | Ceil | Celu | Clip | Cos | Cosh | Elu | Erf | Exp
  | Floor | Gelu | HardSigmoid | HardSwish | IsInf | IsNaN | LeakyRelu | Log | Mish | Neg | Reciprocal | Relu | Round
  | Selu | Shrink | Sigmoid | Sign | Sin | Sinh | Softplus | Softsign | Sqrt | Tan | Tanh | ThresholdedRelu
family Arithmetic = Add | Sub | Mul | Div | Pow | Equal | Less | Greater | LessOrEqual | GreaterOrEqual | PRelu
family Reduce = ReduceL1 | ReduceL2 | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin | ReduceProd
  | ReduceSum | ReduceSumSquare

define flatter(xs, y) {
  => joined(xs, joinable_axis(xs, y), rank(y))
}

define one_flatter(x) {
  => joined([x], joinable_axis([x], x), rank(x))[0]
}

adapt unary_at_lower_rank for R in Unary {
  match y = R(x, **rest)
  => shaped_as(R(one_flatter(x), **rest), y)
  check x: f32[2,3,2,2,2]
}

adapt cast_at_lower_rank {
  match y = Cast(x, to=to, **rest)
  => shaped_as(Cast(one_flatter(x), to=to, **rest), y)
  check x: i32[2,3,2,2,2], to: f32
}

adapt not_at_lower_rank {
  match y = Not(x)
  => shaped_as(Not(one_flatter(x)), y)
  check x: bool[2,3,2,2,2]
}

adapt arithmetic_at_lower_rank for R in Arithmetic {
  match y = R(a, b)
  when known(joinable_axis([a, b], y)) => shaped_as(R(*flatter([a, b], y)), y)
  when rank(y) > 2 => R(repeated_in_steps(a, y, 1), repeated_in_steps(b, y, 1))
  check a: f32[2,3,2,2,2], b: f32[2,1,1,2,2] | f32[2] | f32[2,1,2,1,2]
}

adapt logic_at_lower_rank for R in And | Or | Xor {
  match y = R(a, b)
  => shaped_as(R(*flatter([a, b], y)), y)
  check a: bool[2,3,2,2,2], b: bool[2,1,1,2,2]
}

adapt variadic_at_lower_rank for R in Max | Min | Sum | Mean {
  match y = R(*xs)
  => shaped_as(R(*flatter(xs, y)), y)
  check xs: [f32[2,3,2,2,2], f32[2,1,1,2,2], f32[2,2]]
}

adapt where_at_lower_rank {
  match y = Where(c, a, b)
  => shaped_as(Where(*flatter([c, a, b], y)), y)
  check c: bool[2,1,1,2,2], a: f32[2,3,2,2,2], b: f32[]
}

adapt matmul_at_lower_rank {
  match y = MatMul(a, b)
  require rank(a) > 1 and rank(b) > 1 and rank(y) > 3
  let axis = joinable_axis([a, b], y, [-2, -1])
  require axis < rank(y) - 3 else "its batch axes broadcast in different ways"
  => shaped_as(MatMul(*joined([a, b], axis, rank(y))), y)
  check a: f32[2,3,2,4,5], b: f32[2,3,2,5,3] | f32[5,3] | f32[2,5,3]
}

adapt softmax_at_lower_rank for R in Softmax | LogSoftmax {
  match y = R(x, axis=along)
  let axis = joinable_axis([x], x, [along])
  => shaped_as(R(joined([x], axis, rank(x))[0], axis=axes_after_join([along], axis, rank(x))[0]), y)
  check x: f32[2,3,2,2,2], along: -1 | 0 | 2
}

adapt reduce_at_lower_rank for R in Reduce {
  match y = R(x, axes=const axes, keepdims=_)
  require len(axes) > 0
  let axis = joinable_axis([x], x, elements(axes))
  => shaped_as(R(joined([x], axis, rank(x))[0], axes=axes_after_join(axes, axis, rank(x))), y)
  check x: f32[2,3,2,2,2], axes: [-1] | [0, 2]
}

adapt concat_at_lower_rank {
  match y = Concat(*xs, axis=along)
  let axis = joinable_axis(xs, y, [along])
  => shaped_as(Concat(*joined(xs, axis, rank(y)), axis=axes_after_join([along], axis, rank(y))[0]), y)
  check xs: [f32[2,3,2,2,2], f32[2,3,2,2,2]], along: -1 | 1
}

adapt split_at_lower_rank {
  match *ys = Split(x, split=given?, axis=along, num_outputs=count?)
  let axis = joinable_axis([x], x, [along])
  let sizes = sizes_along(ys, along)
  require len(ys) > 1 and is_static(sizes)
  let moved = axes_after_join([along], axis, rank(x))[0]
  => *shaped_as(Split(joined([x], axis, rank(x))[0], split=sizes, axis=moved, outputs=len(ys)), ys)
  check x: f32[2,3,2,2,2], ys: 2, along: -1 | 0, given: [1, 1]
}

adapt slice_at_lower_rank {
  match y = Slice(x, starts, ends, const axes, steps?)
  let axis = joinable_axis([x], x, elements(axes))
  => shaped_as(Slice(joined([x], axis, rank(x))[0], starts, ends, axes_after_join(axes, axis, rank(x)), steps), y)
  check x: f32[2,3,2,2,4], starts: [1], ends: [9], axes: [-1] | [1], steps: none | [2]
}

adapt gather_at_lower_rank {
  match y = Gather(x, indices, axis=along)
  let axis = joinable_axis([x], x, [along])
  when rank(indices) > 1 => shaped_as(Gather(x, one_flatter(indices), axis=along), y)
  => shaped_as(Gather(joined([x], axis, rank(x))[0], indices, axis=axes_after_join([along], axis, rank(x))[0]), y)
  check x: f32[3,2,2,2,2], indices: 1 | [1, 0] | [[0, 1], [1, 1]], along: 0 | -2
}

adapt pad_at_lower_rank {
  match y = Pad(x, const pads, value?, mode=mode)
  let axis = joinable_axis([x], x, padded_axes(pads))
  => shaped_as(Pad(joined([x], axis, rank(x))[0], pads_after_join(pads, axis), value, mode=mode), y)
  check x: f32[2,3,2,2,2], pads: [0,0,0,1,0, 0,0,0,0,1], mode: "constant" | "edge"
}

adapt transpose_at_lower_rank {
  match Transpose(x, perm=perm)
  require rank(x) > 4
  => transposed_in_steps(x, perm)
  check x: f32[2,3,2,1,4,2], perm: [0,1,3,2,4,5] | [5,4,3,2,1,0] | [0,4,1,5,2,3]
}

adapt expand_at_lower_rank {
  match y = Expand(x, sizes)
  require rank(y) > 3
  => repeated_in_steps(x, y)
  check x: f32[2,1,2,1,2], sizes: [2,3,2,2,2]
}

adapt tile_at_lower_rank {
  match y = Tile(x, repeats)
  require rank(y) > 3
  => repeated_in_steps(x, y)
  check x: f32[2,1,2,3,2], repeats: [1,3,1,2,1]
}

adapt unit_axes_as_reshape for R in Unsqueeze | Squeeze {
  match y = R(x, axes=axes?)
  => shaped_as(x, y)
  check x: f32[2,1,2,3,2], axes: [1]
}

adapt flatten_as_reshape {
  match y = Flatten(x, axis=axis)
  => shaped_as(x, y)
  check x: f32[2,1,2,3,2], axis: 2
}
