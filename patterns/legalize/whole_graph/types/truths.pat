# For toolchains without bool. A truth is held as an f32 that is 0 or 1, and cast to bool only as the last step
# of a rule. The next rule casts it back, and the two Casts cancel.

define flag(c) {
  => Cast(c, to=f32)
}

define truth(flag) {
  => Cast(flag, to=bool)
}

define is_nonzero(x) {
  => Abs(Sign(as_type(x, f64 if dtype(x) == f64 else f32)))
}

define has_no_nan(x) {
  => is_within(x, -inf, inf)
}

# Whether a - b cannot be NaN, so that its sign says which is larger.
define are_ordered(a, b) {
  => (is_finite(a) and has_no_nan(b)) or (has_no_nan(a) and is_finite(b)) or assume("ordered-comparisons")
}

# Integers compare the same in float32 if it holds one side exactly: rounding the other cannot make them equal.
define compare_as_floats(a, b) {
  let most = counting_limit() - 1
  => is_int(a) and (is_within(a, -most, most) or is_within(b, -most, most))
}

define difference(a, b) {
  when compare_as_floats(a, b) => Sub(as_type(a, f32), as_type(b, f32))
  => Sub(widened(a), widened(b))
}

# A difference of integers may wrap, but never to 0.
define exceeds(a, b) {
  when is_int(a) and not compare_as_floats(a, b) => is_nonzero(Sub(Max(a, b), b))
  when are_ordered(a, b) => as_type(Sign(Relu(difference(a, b))), f32)
}

adapt greater_as_arithmetic {
  match Greater(a, b)
  => truth(exceeds(a, b))
  check a: input([1.0, 2.0, -inf]), b: input([[2.0], [inf]]), assume: "ordered-comparisons"
  check a: Cast(i32[3], to=f32), b: [[0.0], [inf]]
  check a: i32[9], b: i32[3,1] | 1
}

adapt less_as_arithmetic {
  match Less(a, b)
  => truth(exceeds(b, a))
  check a: f32[9], b: f32[3,1], assume: "ordered-comparisons"
}

adapt at_least_as_arithmetic {
  match GreaterOrEqual(a, b)
  => truth(Sub(1.0, exceeds(b, a)))
  check a: input([1.0, 2.0, 3.0]), b: input([[2.0], [inf]]), assume: "ordered-comparisons"
}

adapt at_most_as_arithmetic {
  match LessOrEqual(a, b)
  => truth(Sub(1.0, exceeds(a, b)))
  check a: input([1.0, 2.0, 3.0]), b: input([[2.0], [inf]]), assume: "ordered-comparisons"
}

adapt equal_as_arithmetic {
  match Equal(a, b)
  when dtype(a) == bool => truth(Sub(1.0, Abs(Sub(flag(a), flag(b)))))
  when is_int(a) or (is_float(a) and are_ordered(a, b)) => truth(Sub(1.0, as_type(is_nonzero(difference(a, b)), f32)))
  check a: bool[4], b: bool[3,1]
  check a: input([1.0, 2.0, inf]), b: input([[2.0], [-inf]]), assume: "ordered-comparisons"
  check a: i32[9], b: i32[3,1] | 1
}

adapt logic_as_arithmetic for R in And | Or | Xor {
  match R(a, b)
  when R == "And" => truth(Mul(flag(a), flag(b)))
  when R == "Or" => truth(Max(flag(a), flag(b)))
  => truth(Abs(Sub(flag(a), flag(b))))
  check a: input([true, false]), b: input([[true], [false]])
}

adapt not_as_arithmetic {
  match Not(a)
  => truth(Sub(1.0, flag(a)))
  check a: bool[9]
}

adapt any_or_all_as_arithmetic for R in ReduceMax | ReduceMin {
  match R(x, **rest)
  require dtype(x) == bool and nonempty(x)
  => truth(R(flag(x), **rest))
  check x: bool[3,4], axes: [1]
}

adapt cast_to_truth {
  match Cast(x, to=bool)
  require is_int(x) or (is_float(x) and are_ordered(x, 0.0))
  => truth(is_nonzero(x))
  check x: input([0.0, -0.5, inf]) | i32[9], assume: "ordered-comparisons"
}

# Exact for NaN and infinity on either side, which a product with the flag is not.
adapt where_as_gather {
  match y = Where(c, a, b)
  require is_static(shape(y)) and size(y) > 0 else "choosing by index needs a fixed shape"
  prefer has_op("GatherElements") or not (has_no_nan(a) and has_no_nan(b)) else "extrema are cheaper"
  let row = [1, size(y)]
  let choices = Concat(Reshape(Expand(b, shape(y)), row), Reshape(Expand(a, shape(y)), row), axis=0)
  => Reshape(GatherElements(choices, Reshape(Expand(Cast(c, to=i32), shape(y)), row), axis=0), shape(y))
  check c: bool[2,1], a: input([nan, inf, 1.0]), b: input(-inf)
}

# The side that is not chosen is cut down to -inf, and the other is left as it is. A NaN on either comes through.
define by_extrema(c, a, b) {
  let bound = Mul(Sub(Cast(c, to=dtype(a)), 0.5), inf)
  => Max(Min(a, bound), Min(b, Neg(bound)))
}

# Where drops a NaN on the side not chosen, but arithmetic in its place would not. So that side is computed from 1.
adapt guarded_quotient {
  match Where(c, Div(top, x), other) | Where(d, other, Div(top, x))
  require is_float(x) and is_finite(top, x) and has_no_nan(other)
  let is_taken = Not(d) if c == none else c
  => by_extrema(is_taken, Div(top, by_extrema(is_taken, x, like(x, 1))), other)
  check c: input([false, true]), d: input([true, false]), top: [0.0, 3.0], x: Cast(input([0, 2]), to=f32), other: 0.0
}

adapt guarded_function for R in Log | Sqrt {
  match Where(c, R(x), other) | Where(d, other, R(x))
  require has_no_nan(x) and has_no_nan(other)
  let is_taken = Not(d) if c == none else c
  => by_extrema(is_taken, R(by_extrema(is_taken, x, like(x, 1))), other)
  check c: input([false, true]), d: input([true, false]), x: Cast(input([-1, 2]), to=f32), other: 0.0
}

adapt where_as_extrema {
  match Where(c, a, b)
  require is_float(a) and ((has_no_nan(a) and has_no_nan(b)) or assume("ordered-comparisons"))
    else "a NaN on the side that is not chosen would show"
  => by_extrema(c, a, b)
  check c: bool[2,1], a: input([-inf, inf, 1.0]), b: input(-inf) | f32[2,3], assume: "ordered-comparisons"
  check c: bool[2,1], a: Cast(i32[3], to=f32), b: -inf
}

adapt where_as_products {
  match Where(c, a, b)
  require is_int(a)
  let taken = Cast(c, to=dtype(a))
  => Add(Mul(a, taken), Mul(b, Sub(1, taken)))
  check c: bool[2,1], a: i32[3], b: i32[2,3]
}
