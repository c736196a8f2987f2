# For toolchains that hold integers as floats, and so convert only numbers that are whole already.

define is_small(x) {
  => is_within(x, -counting_limit(), counting_limit())
}

# The assumption speaks of 24 bits, which a toolchain that computes in float16 does not have.
define must_be_small(x) {
  require is_small(x) or counting_limit() >= 2**24 else "the toolchain's floats may not hold its integers"
  require is_small(x) or assume("small-integers")
    else "a float may not hold its integers without --input-range or --assume=small-integers"
  => true
}

define real(x) {
  require is_int(x)
  require is_small(x) or not is_const(x) else "a constant is too large for a float"
  require must_be_small(x)
  => Cast(x, to=f32)
}

define truncated(x) {
  => Mul(Sign(x), Floor(Abs(x)))
}

adapt cast_after_truncating {
  match Cast(x, to=to)
  require is_float(x) and is_int(dtype(to)) and not is_whole(x)
  => Cast(truncated(x), to=to)
  check x: f32[8], to: i64
}

# The half keeps the result right where a toolchain multiplies by the reciprocal.
adapt natural_quotient_as_floats {
  match Div(a, b)
  require dtype(a) in [i32, i64] and is_within(a, 0, counting_limit() // 8) and is_within(b, 1, counting_limit())
  => rounded_like(Floor(Div(Add(real(a), 0.5), real(b))), a)
  check a: Cast(u8[40], to=i64), b: i64([3]) | i64([41])
}

adapt arithmetic_as_floats for R in Add | Sub | Mul | Div | Max | Min {
  match y = R(a, b)
  require dtype(a) in [i32, i64]
  require must_be_small(y)
  => rounded_like(truncated(R(real(a), real(b))) if R == "Div" else R(real(a), real(b)), a)
  check a: within(i64[8], -20, 20), b: i64([3]) | i64([-4]), assume: "small-integers"
  check a: Cast(i8[8], to=i64), b: i64([3])
}

adapt comparison_as_floats for R in Equal | Less | Greater | LessOrEqual | GreaterOrEqual {
  match R(a, b)
  => R(real(a), real(b))
  check a: within(i64[8], 0, 2), b: 1, assume: "small-integers"
}

adapt choice_as_floats {
  match Where(c, a, b)
  => rounded_like(Where(c, real(a), real(b)), a)
  check c: bool[4], a: within(i64[4], -20, 20), b: 1, assume: "small-integers"
}

adapt concat_as_floats {
  match Concat(a, b, axis=axis)
  => rounded_like(Concat(real(a), real(b), axis=axis), a)
  check a: within(i64[4], -20, 20), b: [1], axis: 0, assume: "small-integers"
}

adapt lookup_in_32_bits {
  match Gather(x, indices, axis=axis)
  require dtype(x) == i64 and not is_small(x) and is_within(x, -2**31, 2**31 - 1)
  prefer not is_const(x) or size(x) <= 2**17 else "it would copy a large table"
  => Cast(Gather(Cast(x, to=i32), indices, axis=axis), to=i64)
  check x: [2**30 + 1, -7], indices: input([1, 0]), axis: 0
}

adapt lookup_as_floats {
  match Gather(x, indices, axis=axis)
  prefer not is_const(x) or size(x) <= 2**17 else "it would copy a large table"
  => rounded_like(Gather(real(x), indices, axis=axis), x)
  check x: within(i64[4], -20, 20), indices: [1], axis: 0, assume: "small-integers"
}
