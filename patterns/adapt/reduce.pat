family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSumSquare

adapt reduce_up for R in Reduce {
  match R@13(x, axes=a?, **rest)
  => R@18(x, axes=a, **rest)
  check x: within(f32[2,3,4], 0.5, 2), a: none | [1] | [-1,0], keepdims: 0 | 1
}

adapt reduce_down for R in Reduce {
  match R@18(x, axes=const a?, noop_with_empty_axes=noop, **rest)
  when a or not noop => R@13(x, axes=a or none, **rest)
  # "No-op" still applies abs or square, so reduce over a fresh unit axis.
  => R@13(Unsqueeze(x, axes=[0]), axes=[0], keepdims=0)
  check x: f32[2,3] | f32[], a: none | [] | [-1], noop: 0 | 1, keepdims: 0 | 1
}

adapt reduce_sum_up {
  match ReduceSum@11(x, axes=a?, **rest)
  => ReduceSum@13(x, axes=a, **rest)
  check x: f32[2,3,4], a: none | [1] | [-1,0], keepdims: 0 | 1
}
