from "../images.pat" import as_norm, scaled_and_shifted

rewrite scale_and_shift_as_norm {
  match scaled_and_shifted(x, times, plus)
  require nonempty(x) else "cuDNN refuses an empty tensor"
  => as_norm(x, times, plus)
  check x: f32[2,3,4,4], times: 0.5 | f32[3,1,1], plus: f32[1] | f32[1,3,1,1]
}
