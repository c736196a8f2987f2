from onnxc.patterns.common.operands import holds_exactly

rewrite drop_cast {
  match Cast(x, to=to, **rest)
  require dtype(x) == dtype(to) else "the type changes"
  => x
  check x: f32[2] | i64[2], to: f32
}

# The second operand gives only its type, and may be all that keeps its producer alive.
rewrite cast_like_known_type {
  match CastLike(x, other, **rest)
  when dtype(x) == dtype(other) => x
  => Cast(x, to=dtype(other), **rest)
  check x: f32[2] | i64[2], other: f32[3]
}

# The first Cast must lose nothing. Out of range, integers wrap and floats do not, so an integer is not taken
# past a float to another integer.
rewrite merge_casts {
  match Cast(shared Cast(x, to=middle), to=to)
  require holds_exactly(dtype(x), dtype(middle)) else "the first Cast loses values"
  when dtype(x) == dtype(to) => x
  when dtype(to) in [f16, f32, f64, bool] or (is_int(to) and is_float(x) == is_float(middle)) => Cast(x, to=to)
  check x: f16[4] | i32[4] | bool[4] | f32[4], middle: f32 | i64 | f16, to: f16 | i32 | bool
}
