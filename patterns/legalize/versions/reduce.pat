from "shape_math.pat" import dims, named, unless

family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSumSquare

adapt reduce_up for R in Reduce {
  match R@13(x, axes=a?, **rest)
  => R@18(x, axes=a, **rest)
  check x: within(f32[2,3,4], 0.5, 2), a: none | [-1,0], keepdims: 0 | 1
}

adapt reduce_down for R in Reduce {
  match R@18(x, axes=a?, noop_with_empty_axes=noop, **rest)
  require not a or is_const(a)
  when a or not noop => R@13(x, axes=a or none, **rest)
  when R in ["ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd"] => x
  # "No-op" still applies abs or square, so reduce over a fresh unit axis.
  => R@13(Unsqueeze(x, axes=[0]), axes=[0], keepdims=0)
  check x: within(f32[2,3], 0.5, 2), a: none | [-1], noop: 0 | 1, keepdims: 0
  check x: f32[], a: [], noop: 1
}

adapt reduce_sum_up {
  match ReduceSum@11(x, axes=a?, **rest)
  => ReduceSum@13(x, axes=a, **rest)
  check x: f32[2,3,4], a: none | [1] | [-1,0], keepdims: 0 | 1
}

adapt reduce_sum_down {
  match ReduceSum@13(x, axes=a?, noop_with_empty_axes=noop, **rest)
  require not a or is_const(a)
  when a or not noop => ReduceSum@11(x, axes=a or none, **rest)
  => x
  check x: f32[2,3], a: none | [] | [-1], noop: 0 | 1, keepdims: 0 | 1
}

# With no elements, the result is the largest or the smallest float, which Cast would read as true.
adapt reduce_booleans for R in ReduceMax | ReduceMin {
  match R@20(x, **rest)
  require dtype(x) == bool
  => Greater(R@18(Cast(x, to=f32), **rest), 0)
  check x: bool[8,2], axes: [1]
  check x: bool[1,0], axes: [1], expect: [[R == "ReduceMin"]]
}

# Each dim d becomes two: (1, d) if it is reduced and (d, 1) if not. The odd axes are then the ones to reduce.
adapt reduce_run_time_axes for R in ReduceSum@13 | ReduceL1@18 | ReduceL2@18 | ReduceLogSum@18 | ReduceLogSumExp@18
  | ReduceMax@18 | ReduceMean@18 | ReduceMin@18 | ReduceProd@18 | ReduceSumSquare@18 {
  match R(x, axes=a, keepdims=keep, noop_with_empty_axes=noop)
  require a and not is_const(a)
  let r = rank(x)
  let marks = named(a, r)
  let all_if_none = Cast(Equal(Size(a), 0), to=i64)
  let reduced = marks if noop or (known(size(a)) and is_static(size(a))) else Add(marks, all_if_none)
  let moved = Mul(reduced, Sub(dims(x), 1))
  let kept = Sub(dims(x), moved)
  let pairs = Concat(Unsqueeze(kept, axes=[1]), Unsqueeze(Add(moved, 1), axes=[1]), axis=1)
  let y = R(Reshape(x, Reshape(pairs, [2 * r]), allowzero=1), axes=range(1, 2 * r, 2), keepdims=0)
  when keep => y
  => Reshape(y, unless(reduced, kept), allowzero=1)
  check x: within(f32[2,"n",4], 0.5, 2), a: input([-1,0]), keep: 0 | 1, noop: 0, target: 11
}
