# An absent bound of Clip@6 is the largest float32, which only a float64 input can tell from Clip@11's.
define bound(x, value) {
  when abs(value) == 3.4028234663852886e38 and dtype(x) != f64 => none
  => like(x, value)
}

define by_comparison(x, low, high) {
  let raised = Max(x, low) if low else x
  => Min(raised, high) if high else raised
}

adapt clip_bounds_to_inputs {
  match Clip@6(x, min=low, max=high)
  => Clip@11(x, bound(x, low), bound(x, high))
  check x: f32[9] | f16[9], low: -0.5 | -3.4028234663852886e38, high: 0.25 | 3.4028234663852886e38
  check x: input([-1e39, 1.0]), low: -inf, high: 0.5
}

adapt clip_bounds_to_attributes {
  match Clip@11(x, low?, high?)
  # Crossed bounds give `high`, but onnxruntime rejects them as attributes.
  let ordered = not (low and high) or item(low) <= item(high)
  when is_const(low) and is_const(high) and ordered and dtype(x) != f64 => Clip@6(x, min=low, max=high)
  => by_comparison(x, low, high)
  check x: f32[9], low: none | -0.5 | 1.0 | input(-0.5), high: none | 0.25 | input(0.25)
  check x: f64[9], low: none | 0.1, high: 0.3, tolerance: 1e-15
}
