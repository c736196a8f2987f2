# An elementwise op broadcasts by itself, so nothing need be expanded for it.
from onnxc.patterns.helpers.operands import broadcast_to

family Binary = Add | Sub | Mul | Div | Pow | And | Or | Xor | Equal | Less | Greater | LessOrEqual | GreaterOrEqual
  | Min | Max

rewrite skip_left_expand for B in Binary {
  match y = B(shared Expand(x, dims), other)
  require broadcast_to([x, other], y) else "the Expand decides the result's shape"
  => B(x, other)
  check x: within(f32[3], 1, 2) | bool[3], dims: [2,3], other: f32[2,1] | bool[2,1]
}

rewrite skip_right_expand for B in Sub | Div | Pow | Less | Greater | LessOrEqual | GreaterOrEqual {
  match y = B(other, shared Expand(x, dims))
  require broadcast_to([x, other], y) else "the Expand decides the result's shape"
  => B(other, x)
  check x: f32[3], dims: [2,3], other: within(f32[2,1], 1, 2) | within(f32[3], 1, 2)
}

rewrite merge_expands {
  match y = Expand(Expand(x, first), second)
  require is_static(shape(y)) else "the shape is not known"
  => Expand(x, shape(y))
  check x: f32[3], first: [2,3], second: [4,2,3] | [4,1,1]
}
