# An absent bound is the largest finite number: of float32 for Clip@6, and of the input's type for Clip@11.
define largest(x) {
  when dtype(x) == f16 => 65504.0
  when dtype(x) == f64 => 1.7976931348623157e308
  => 3.4028234663852886e38
}

define bound(x, value) {
  when abs(value) == largest(x) => none
  => like(x, value)
}

adapt clip_bounds_to_inputs {
  match Clip@6(x, min=low, max=high)
  => Clip@11(x, bound(x, low), bound(x, high))
  check x: f32[9] | f16[9] | input([-inf, inf]), low: -0.5 | -3.4028234663852886e38, high: 0.25 | 3.4028234663852886e38
}

adapt clip_bounds_to_attributes {
  match Clip@11(x, low?, high?)
  let least = low or like(x, -largest(x))
  let most = high or like(x, largest(x))
  # Crossed bounds give `high`, but onnxruntime rejects them as attributes.
  when dtype(x) != f64 and item(least) <= item(most) => Clip@6(x, min=least, max=most)
  => Min(Max(x, least), most)
  check x: f32[9] | input([-inf, inf]), low: none | -0.5 | 1.0 | input(-0.5), high: none | 0.25 | input(0.25)
  check x: f64[9], low: none | 0.1, high: 0.3, tolerance: 1e-15, target: 8
}
