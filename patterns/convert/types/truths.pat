# For toolchains without bool. A truth is carried as an f32 that is 0 or 1, and cast to bool only as the last step
# of a rule. The next rule casts it back, and the two Casts cancel.

private define flag(c) {
  => Cast(c, to=f32)
}

private define truth(flag) {
  => Cast(flag, to=bool)
}

private define is_nonzero(x) {
  => Abs(Sign(as_type(x, f64 if dtype(x) == f64 else f32)))
}

# A difference of integers may wrap, but never to 0.
private define exceeds(a, b) {
  when is_int(a) => is_nonzero(Sub(Max(a, b), b))
  when assume("ordered-comparisons") => as_type(Sign(Relu(Sub(widened(a), widened(b)))), f32)
}

adapt greater_as_arithmetic {
  match Greater(a, b)
  => truth(exceeds(a, b))
  check a: input([1.0, 2.0, -inf]), b: input([[2.0], [inf]]), assume: "ordered-comparisons"
  check a: i32[9], b: i32[3,1]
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
  when is_int(a) or (is_float(a) and assume("ordered-comparisons"))
    => truth(Sub(1.0, as_type(is_nonzero(Sub(widened(a), widened(b))), f32)))
  check a: bool[4], b: bool[3,1]
  check a: input([1.0, 2.0, inf]), b: input([[2.0], [-inf]]), assume: "ordered-comparisons"
  check a: i32[9], b: i32[3,1]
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
  require (is_float(x) and assume("ordered-comparisons")) or is_int(x)
  => truth(is_nonzero(x))
  check x: input([0.0, -0.5, inf]) | i32[9], assume: "ordered-comparisons"
}

# Exact for NaN and infinity on either side, which a product with the flag is not.
adapt where_as_gather {
  match y = Where(c, a, b)
  require is_static(shape(y)) and size(y) > 0 else "choosing by index needs a fixed shape"
  let row = [1, size(y)]
  let choices = Concat(Reshape(Expand(b, shape(y)), row), Reshape(Expand(a, shape(y)), row), axis=0)
  => Reshape(GatherElements(choices, Reshape(Expand(Cast(c, to=i32), shape(y)), row), axis=0), shape(y))
  check c: bool[2,1], a: input([nan, inf, 1.0]), b: input(-inf)
}

# The side that is not chosen is cut down to -inf, and the other is left as it is.
adapt where_as_extrema {
  match Where(c, a, b)
  require is_float(a) and assume("ordered-comparisons") else "a NaN on the side that is not chosen would show"
  let bound = Mul(Sub(Cast(c, to=dtype(a)), 0.5), inf)
  => Max(Min(a, bound), Min(b, Neg(bound)))
  check c: bool[2,1], a: input([-inf, inf, 1.0]), b: input(-inf) | f32[2,3], assume: "ordered-comparisons"
}

adapt where_as_products {
  match Where(c, a, b)
  require is_int(a)
  let taken = Cast(c, to=dtype(a))
  => Add(Mul(a, taken), Mul(b, Sub(1, taken)))
  check c: bool[2,1], a: i32[3], b: i32[2,3]
}
