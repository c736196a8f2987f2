from onnxc.patterns.common.variadic import folded

define is_number(x) {
  => Or(Less(x, 1.0), Greater(x, 0.0))
}

adapt greater_or_equal {
  match GreaterOrEqual(a, b)
  when is_int(a) => Not(Less(a, b))
  => Or(Greater(a, b), Equal(a, b))
  check a: input([1.0, 2.0, nan, inf]), b: input([[2.0], [nan], [inf]]), target: 9 | 11
  check a: i32[9], b: i32[3,1], target: 8
}

adapt less_or_equal {
  match LessOrEqual(a, b)
  when is_int(a) => Not(Greater(a, b))
  => Or(Less(a, b), Equal(a, b))
  check a: input([1.0, 2.0, nan, inf]), b: input([[2.0], [nan], [inf]]), target: 9 | 11
  check a: i64[9], b: i64[3,1], target: 9
}

adapt is_nan {
  match IsNaN(x)
  => Not(is_number(widened(x)))
  check x: input([-inf, 0.0, 0.5, 1.0, inf, nan]), target: 8
}

adapt is_inf {
  match IsInf(x, detect_negative=negative, detect_positive=positive)
  let wide = widened(x)
  # Where float32 is computed in float16, its own largest number would be infinite too.
  let single = 65504.0 if counting_limit() == 2048 else 3.4028234663852886e38
  let largest = 1.7976931348623157e308 if dtype(x) == f64 else single
  when negative and positive => Greater(Abs(wide), largest)
  when negative => Less(wide, -largest)
  when positive => Greater(wide, largest)
  => Less(wide, wide)
  check x: input([-inf, -3.4e38, 0.0, inf, nan]) | input(f64([-inf, 1e308, inf])), negative: 0 | 1, positive: 0 | 1,
    target: 9
}

adapt sign {
  match Sign(x)
  let wide = widened(x)
  let sign = Sub(rounded_like(Greater(wide, 0), wide), rounded_like(Less(wide, 0), wide))
  # The second term is NaN where x is, and 0 elsewhere. The Clip keeps inf * 0 from making one.
  when is_float(x) => rounded_like(Add(sign, Mul(Clip(wide, -1.0, 1.0), 0.0)), x)
  => sign
  check x: input([-inf, -1e-30, 0.0, 2.0, nan]) | i32[9], target: 8
}

# Runtimes take a vector of one number too, which must not give a scalar an axis.
private define bound_of(x, bound) {
  => Squeeze(bound) if known(rank(bound)) and rank(bound) > 0 and maybe(rank(x) == 0) else bound
}

adapt clip {
  match Clip(x, min=low?, max=high?)
  let raised = x if low == none else Max(x, bound_of(x, low))
  => raised if high == none else Min(raised, bound_of(x, high))
  check x: i64[], low: [-2], high: none, target: 11
  check x: i64[9], low: none | -2 | input(3), high: none | 2, target: 11
}

adapt extremum_of_many for R in Max | Min {
  match R(*xs)
  require len(xs) != 2
  => folded(R, xs)
  check xs: [i64[9]] | [i64[9], i64[2,1], i64[]], target: 11
}

adapt extremum for R in Max | Min {
  match R(a, b)
  let takes_first = Greater(a, b) if R == "Max" else Less(a, b)
  when is_int(a) => Where(takes_first, a, b)
  => Where(Or(takes_first, Not(is_number(a))), a, b)
  check a: input([9007199254740993, -5]), b: input([[9007199254740992], [-9]]), target: 11
  check a: input([1.0, nan, -inf]), b: input([[2.0], [nan]])
}

adapt cast_like {
  match CastLike(x, other, **rest)
  when dtype(x) == dtype(other) => x
  => Cast(x, to=dtype(other), **rest)
  check x: f32[4], other: f32[] | i32[2] | f16[1], target: 13
}
