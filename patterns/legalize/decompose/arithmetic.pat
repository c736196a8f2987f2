from onnxc.patterns.common.variadic import folded
from onnxc.patterns.legalize.decompose.loops import exact_fmod

define differ_in_sign(a, b) {
  => Or(And(Less(a, 0), Greater(b, 0)), And(Greater(a, 0), Less(b, 0)))
}

adapt round {
  match Round(x)
  let wide = widened(x)
  let below = Floor(wide)
  let fraction = Sub(wide, below)
  let half = Mul(below, 0.5)
  let up = Or(Greater(fraction, 0.5), And(Not(Less(fraction, 0.5)), Greater(half, Floor(half))))
  => rounded_like(Add(below, rounded_like(up, wide)), x)
  check x: f32[32] | input([-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 8388609.0, inf, nan]), target: 7
}

adapt mod_down {
  match Mod@28(a, b, fmod=truncates)
  let rest = Mod@13(a, b, fmod=1)
  let floored = Where(differ_in_sign(rest, b), Add(rest, b), rest)
  when truncates or is_int(a) => Mod@13(a, b, fmod=truncates)
  # Even a zero takes the divisor's sign.
  => Mul(Abs(floored), Where(Less(b, 0), like(b, -1), like(b, 1)))
  check a: input([-7.5, -4.0, 0.0, 7.5, inf]), b: input([[-2.0], [2.0], [inf], [0.0]]), truncates: 0 | 1
  check a: i32[9], b: i32([3]), truncates: 0
}

adapt mod_integers {
  match Mod(a, b, fmod=truncates)
  require is_int(a)
  let type = dtype(a) if dtype(a) in [i64, u64] else i64 if dtype(a) == u32 else i32
  let dividend = as_type(a, type)
  let divisor = as_type(b, type)
  # Dividing the least integer by -1 traps. Dividing by 1 leaves the same remainder.
  let safe = Add(divisor, Mul(Cast(Equal(divisor, -1), to=type), 2)) if is_signed(a) else divisor
  let rest = Sub(dividend, Mul(Div(dividend, safe), safe))
  when truncates or (is_within(a, 0, inf) and is_within(b, 0, inf)) => rounded_like(rest, a)
  => rounded_like(Add(rest, Mul(Cast(differ_in_sign(rest, divisor), to=type), divisor)), a)
  check a: i64[16], b: input([[3], [-3], [-1]]), truncates: 0 | 1, opset: 28, target: 9
  check a: input(u8([0, 200, 255])), b: input(u8([7])), truncates: 0, opset: 28, target: 7
}

adapt mod_floats {
  match Mod(a, b, fmod=1)
  require is_float(a)
  => rounded_like(exact_fmod(widened(a), widened(b)), a)
  check a: input([-7.5, 0.1, 3e38, inf]), b: input([[-2.0], [0.3], [1e-30], [inf], [0.0]]), opset: 28, target: 9,
    tolerance: 1e-9
  check a: f64[9], b: within(f64[3,1], 0.01, 1), opset: 28, target: 9, tolerance: 1e-15
}

adapt pow_of_small_constant {
  match Pow(x, const y)
  require size(y) == 1 and rank(y) <= rank(x) and item(y) in [1, 2, 3, 4] + ([-1, 0.5, -0.5] if is_float(x) else [])
  let n = item(y)
  let square = Mul(x, x)
  when n >= 1 => x if n == 1 else square if n == 2 else Mul(square, x if n == 3 else square)
  # The root of -0 is -0, whose reciprocal is -inf.
  => Sqrt(x) if n > 0 else Reciprocal(x if n == -1 else Abs(Sqrt(x)))
  check x: within(f32[4], 0.1, 3) | input([-0.0]), y: 1.0 | 2.0 | 3.0 | 4.0 | -1.0 | 0.5 | -0.5
}

define power_in_doubles(x, y) {
  => rounded_like(Pow@7(as_type(x, f64), as_type(y, f64)), x)
}

adapt pow_of_mixed_types {
  match Pow@12(x, y)
  require dtype(x) != dtype(y) or is_int(x)
  let whole = as_type(y, i64)
  let half = Div(whole, 2)
  let root = power_in_doubles(x, half)
  let odd_factor = Where(Equal(Add(half, half), whole), like(x, 1), x)
  # A double holds the square root of any int64 result, though not the result.
  when dtype(x) == i64 and is_int(y) => Where(Less(whole, 0), power_in_doubles(x, y), Mul(Mul(root, root), odd_factor))
  => power_in_doubles(x, y)
  check x: f32[4] | i32[4], y: input([0, 1, 2, 3])
  check x: input([3, -1, 2, 9007199254740993]), y: input([39, -3, -1, 1]),
    expect: [4052555153018976267, -1, 0, 9007199254740993]
}

adapt reciprocal {
  match Reciprocal(x)
  => Div(1.0, x)
  check x: f32[8]
}

adapt neg {
  match Neg(x)
  => Mul(x, -1)
  check x: f32[8] | i32[8]
}

adapt abs {
  match Abs(x)
  when is_float(x) or is_signed(x) => Max(x, Neg(x))
  => x
  check x: f32[8] | i32[8] | u8[8]
}

adapt sum_by_add {
  match Sum(*xs)
  => folded("Add", xs)
  check xs: [f32[3]] | [f32[3], f32[2,1], f32[]]
}

adapt mean_by_add {
  match Mean(*xs)
  => Div(folded("Add", xs), len(xs))
  check xs: [f32[3]] | [f32[3], f32[3], f32[3]]
}

# The schema's body gives 1 with probability 1 - p, against its own text.
adapt bernoulli {
  match y = Bernoulli(p, seed=seed?, dtype=_)
  let wide = widened(p)
  => rounded_like(Less(RandomUniformLike(wide, seed=seed), wide), y)
  check p: input([0.0, 1.0, 1.0]), seed: none | 3.0, dtype: none | 7, target: 13, expect: [0, 1, 1]
}
