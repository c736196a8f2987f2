# An elementwise op broadcasts by itself, so nothing need be expanded for it.
from onnxc.patterns.common.operands import broadcast_to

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

# The number that a ConstantOfShape repeats.
define scalar(fill) {
  => 0.0 if fill == none else item(fill)
}

rewrite skip_fill for B in Add | Mul | Min | Max | And | Or | Equal {
  match y = B(shared ConstantOfShape(dims, value=fill?), other)
  require broadcast_to([other], y) else "the ConstantOfShape decides the result's shape"
  => B(like(other, scalar(fill)), other)
  check dims: [2,3], fill: f32([0.5]) | bool([true]), other: f32[2,3] | bool[2,3]
}

# The other operands must give the shape by themselves.
rewrite skip_broadcast_in_where {
  match y = Where(shared Expand(small, dims), a, b) | Where(condition, shared Expand(left, dims), b)
    | Where(condition, a, shared Expand(right, dims))
  let operands = [condition if small == none else small, a if left == none else left, b if right == none else right]
  require broadcast_to(operands, y) else "the Expand decides the result's shape"
  => Where(*operands)
  check small: bool[3], condition: bool[2,1], a: f32[2,3] | f32[], b: f32[], left: f32[3], right: f32[], dims: [2,3]
}

rewrite skip_fill_in_where {
  match filled = shared ConstantOfShape(dims, value=fill?)
  match y = Where(condition, filled, b) | Where(condition, a, filled)
  require broadcast_to([condition, b if a == none else a], y) else "the ConstantOfShape decides the result's shape"
  when a == none => Where(condition, scalar(fill), b)
  => Where(condition, a, scalar(fill))
  check condition: bool[2,1], a: f32[3] | f32[], b: f32[3], dims: [2,3], fill: none | f32([0.5])
}

# The Cast is applied to the one number, and folded.
rewrite cast_fill {
  match Cast(ConstantOfShape(dims, value=fill?), to=to)
  => ConstantOfShape(dims, value=Cast(like(fill, [item(fill)]) if fill else f32([0]), to=to))
  check dims: input([2,3]), fill: none | f32([2.5]) | i64([3]), to: i32 | f16
}

# How exporters write `x.masked_fill(mask.expand_as(x), fill)`. It needs no shape to be known.
rewrite skip_expand_to_operand {
  match wide = Expand(condition, shared Shape(x))
  match Where(wide, x, other) | Where(wide, fill, x)
  => Where(condition, x, other) if fill == none else Where(condition, fill, x)
  check condition: unranked(bool[2,1]), x: f32[2,3], other: 0.5, fill: -1.0
}
