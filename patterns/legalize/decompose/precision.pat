# A decomposition rounds at each op, where a kernel rounds once. So narrow floats are computed in float32.

define as_type(x, type) {
  when dtype(x) == type => x
  => Cast(x, to=type)
}

define widened(x) {
  when is_float(x) and dtype(x) != f64 => as_type(x, f32)
  => x
}

define rounded_like(y, x) {
  => as_type(y, dtype(x))
}
