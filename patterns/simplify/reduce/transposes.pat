from onnxc.patterns.simplify.reduce.data_movement import constant_target, keeps_order, permutation, permuted,
  unflattened_perm

define transposed(x, perm) {
  when perm == range(len(perm)) => x
  => Transpose(x, perm=perm)
}

# One order for both, since either `perm` may be absent.
define composed(x, first, second) {
  let count = len(first or second) if first or second else rank(x)
  => permuted(permutation(first, count), permutation(second, count))
}

rewrite drop_transpose {
  match Transpose(x, perm=perm?)
  when perm == none and rank(x) <= 1 => x
  when perm != none and perm == range(len(perm)) => x
  check x: f32[3], perm: none | [0]
  check x: f32[2,2], perm: none | [0,1] | [1,0]
}

rewrite cancel_transposes {
  match Transpose(shared Transpose(x, perm=first?), perm=second?)
  let perm = composed(x, first, second)
  require perm == range(len(perm)) else "they do not cancel"
  => x
  check x: f32[2,2,2], first: none | [1,2,0], second: none | [2,0,1] | [1,2,0]
}

rewrite merge_transposes {
  match Transpose(Transpose(x, perm=first?), perm=second?)
  => transposed(x, composed(x, first, second))
  check x: f32[2,3,4], first: none | [1,2,0], second: none | [0,2,1] | [1,2,0]
}

# How exporters swap the last two axes of a tensor whose rank they do not know.
rewrite transpose_unflattened {
  match flat = Reshape(x, first, **inner)
  match y = Reshape(Transpose(flat, perm=perm), second, **outer)
  let whole = unflattened_perm(x, flat, perm, y)
  require whole != none else "the Reshapes do more than merge and split leading axes"
  => Transpose(x, perm=whole)
  check x: f32[2,3,4,5], first: [6,4,5] | [6,5,4], perm: [0,2,1], second: [2,3,5,4] | [3,2,5,4]
}

rewrite reshape_after_idle_transpose {
  match moved = Transpose(x, perm=perm)
  match y = Reshape(moved, target, **rest) | Flatten(moved, **rest) | Squeeze(moved, **rest)
  require keeps_order(shape(x), perm) else "the Transpose moves elements"
  let dims = constant_target(x, y)
  when dims != none => Reshape(x, dims)
  check x: f32[2,3,1] | f32[2,1,3], perm: [2,0,1], target: [6]
}

rewrite idle_transpose_after_reshape {
  match inner = Reshape(x, target, **rest) | Unsqueeze(x, axes=axes)
  match y = Transpose(inner, perm=perm)
  require keeps_order(shape(inner), perm) else "the Transpose moves elements"
  let dims = constant_target(x, y)
  when dims != none => Reshape(x, dims)
  check x: f32[2,3], target: [3,1,2], axes: [1], perm: [1,0,2] | [2,1,0]
}

family Unary = Abs | Clip | Elu | Erf | Exp | Gelu | HardSigmoid | HardSwish | LeakyRelu | Log | Neg | Relu
  | Sigmoid | Softplus | Sqrt | Tanh

rewrite transpose_across_unary for F in Unary {
  match Transpose(F(Transpose(x, perm=first), **rest), perm=second)
  => transposed(F(x, **rest), permuted(first, second))
  check x: within(f32[2,3,4], 0.5, 2), first: [1,2,0], second: [2,0,1]
}

rewrite transpose_after_binary for B in Add | Sub | Mul | Div {
  match B(Transpose(x, perm=perm), Transpose(y, perm=perm))
  => Transpose(B(x, y), perm=perm)
  check x: f32[2,3,4], y: f32[2,1,4], perm: [1,2,0]
}
