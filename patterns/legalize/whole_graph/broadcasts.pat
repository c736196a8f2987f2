# For toolchains whose operands must all have one shape.

family Binary = Add | Sub | Mul | Div | Pow | Max | Min | Equal | Less | Greater | LessOrEqual | GreaterOrEqual

define spread(x, y, other) {
  when same_shape(x, y) => x
  when is_static(shape(y)) => Expand(x, shape(y))
  => Expand(x, Shape(other))
}

adapt broadcast_explicitly for R in Binary {
  match y = R(a, b)
  require not same_shape(a, b)
  => R(spread(a, y, b), spread(b, y, a))
  check a: f32[2,1,3] | f32["n",4,3], b: f32[4,1] | f32[]
}

adapt broadcast_logic_explicitly for R in And | Or | Xor {
  match y = R(a, b)
  require not same_shape(a, b)
  => R(spread(a, y, b), spread(b, y, a))
  check a: bool[2,1,3], b: bool[4,1]
}

adapt broadcast_where_explicitly {
  match y = Where(c, a, b)
  require not (same_shape(c, a) and same_shape(a, b))
  let whole = spread(spread(a, y, b), y, c)
  => Where(spread(c, y, whole), whole, spread(b, y, whole))
  check c: bool[4,1], a: f32[2,1,3] | f32["n",1,3], b: f32[]
}
