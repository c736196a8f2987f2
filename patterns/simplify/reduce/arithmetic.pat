# Identities that hold for every input, NaN and infinities included. x * 0 and x - x are not among them.
from onnxc.patterns.common.operands import adds_exactly_nothing

rewrite drop_times_one for M in Mul | Div | Pow | And {
  match M(x, const one)
  require is_filled(one, 1) and broadcasts_into(one, x) else "it is not 1, or it broadcasts"
  => x
  check x: f32[2,3] | i64[3], one: 1 | [1,1,1] | [[1]] | 2
  check x: bool[3], one: true | [[true]]
}

rewrite drop_plus_zero for A in Add | Sub | Or | Xor {
  match y = A(x, const zero)
  require is_filled(zero, 0) and broadcasts_into(zero, x) else "it is not 0, or it broadcasts"
  require adds_exactly_nothing(zero, -1 if A == "Sub" else 1, x, y) else "it changes the sign of a zero"
  => x
  check x: f32[2,3] | i64[3], zero: 0 | -0.0 | [[0]] | 2
  check x: bool[3], zero: false | [[false]]
}

rewrite drop_infinite_bound for M in Max | Min {
  match M(x, const bound)
  require is_filled(bound, -inf if M == "Max" else inf) and broadcasts_into(bound, x) else "it bounds"
  => x
  check x: f32[2,3], bound: inf | -inf | 0.0
}

rewrite cancel_twice for F in Neg | Not {
  match F(shared F(x))
  => x
  check x: f32[3] | bool[3]
}

rewrite drop_repeat for F in Relu | Abs | Ceil | Floor | Round | Sign {
  match once = shared F(x)
  match F(once)
  => once
  check x: f32[5]
}

rewrite add_negated {
  match Add(x, Neg(y))
  => Sub(x, y)
  check x: f32[2,3], y: f32[3]
}

rewrite subtract_negated {
  match Sub(x, Neg(y))
  => Add(x, y)
  check x: f32[2,3], y: f32[3]
}

# Runtimes know a normalization by its Div.
rewrite divide_by_root {
  match root = Sqrt(v)
  match Mul(x, Reciprocal(root) | Div(1.0, root) | Pow(root, -1.0))
  prefer broadcasts_into(root, x) else "it would take more divisions than the dividend has elements"
  => Div(x, root)
  check x: f32[2,3], v: within(f32[2,1], 0.5, 2)
}

rewrite pick_known_side {
  match Where(const condition, a, b)
  when is_filled(condition, 1) and broadcasts_into(condition, a) and broadcasts_into(b, a) => a
  when is_filled(condition, 0) and broadcasts_into(condition, b) and broadcasts_into(a, b) => b
  check condition: true | false | [[true], [true]] | [true, false, true], a: f32[3] | f32[], b: f32[3]
}

rewrite pick_either_side {
  match Where(condition, x, x)
  require broadcasts_into(condition, x) else "the condition broadcasts"
  => x
  check condition: bool[3] | bool[2,3], x: f32[3]
}

rewrite swap_sides {
  match Where(Not(condition), a, b)
  => Where(condition, b, a)
  check condition: bool[2,3], a: f32[3], b: f32[]
}

rewrite clip_after_relu {
  match Clip(Relu(x), min=const low?, max=const high?)
  let floor_ = 0 if low == none else max(item(low), 0)
  require high == none or item(high) >= floor_ else "the bounds cross"
  => Clip(x, min=floor_, max=high)
  check x: f32[8], low: none | -0.5 | 0.5, high: none | 0.7 | -0.2
}

rewrite relu_after_clip {
  match Relu(Clip(x, min=const low?, max=const high?))
  let floor_ = 0 if low == none else max(item(low), 0)
  require high == none or item(high) >= floor_ else "the bounds cross"
  => Clip(x, min=floor_, max=high)
  check x: f32[8], low: none | -0.5 | 0.5, high: none | 0.7 | -0.2
}

rewrite merge_clips {
  match Clip(Clip(x, min=const low, max=const high), min=const low2, max=const high2)
  let floor_, ceiling = [max(item(low), item(low2)), min(item(high), item(high2))]
  require floor_ <= ceiling else "the ranges do not overlap"
  => Clip(x, min=floor_, max=ceiling)
  check x: f32[8], low: -0.5, high: 0.5, low2: -1.0 | 0.2 | 0.7, high2: 0.9 | 0.3
}

rewrite merge_bounds for M in Min | Max {
  match M(M(x, const a), const b)
  require is_one_number(a, x) and is_one_number(b, x) and not is_const(x) else "the bounds are not plain numbers"
  => M(x, M(a, b))
  check x: f32[8], a: -0.5, b: -0.7 | [0.2] | [[0.2]]
}

rewrite clip_between_bounds {
  match Min(Max(x, const low), const high) | Max(Min(x, const high), const low)
  require dtype(x) == f32 and is_one_number(low, x) and is_one_number(high, x) else "the bounds are not plain numbers"
  require -inf < item(low) <= item(high) < inf else "the bounds cross"
  => Clip(x, min=item(low), max=item(high))
  check x: f32[8], low: -0.5 | [0.7], high: 0.5 | [[0.5]]
}
