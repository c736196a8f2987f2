adapt split_up {
  match *ys = Split@13(x, split=s?, **rest)
  when s => Split@18(x, split=s, **rest)
  => Split@18(x, num_outputs=len(ys), **rest)
  check x: f32[6,6], ys: 3, s: none | [1,2,3], axis: 0 | -1
}
