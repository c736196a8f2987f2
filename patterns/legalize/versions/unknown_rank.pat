# Before opset 11 an axis counts from the front, which takes a known rank. Merging all dims but the last few gives one.
from onnxc.patterns.legalize.versions.unknown_rank import merge_leading_dims, restore_leading_dims
from "shape_math.pat" import shaped_like

adapt softmax_of_unknown_rank for R in Softmax | LogSoftmax | Hardmax {
  match R@11(x, axis=a)
  require not known(rank(x))
  => shaped_like(R@1(Flatten(x, axis=a), axis=1), x)
  check x: unranked(f32[2,3,4]), a: -1 | -2
}

adapt last_axes_of_unknown_rank for R in ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean
  | ReduceMin | ReduceProd | ReduceSum | ReduceSumSquare | Squeeze {
  match R@11(x, axes=a, **rest)
  require not known(rank(x)) and a and max(a) < 0
  => restore_leading_dims(R@11(merge_leading_dims(x, -min(a)), axes=a, **rest), x, -min(a))
  check x: unranked(within(f32[2,3,1,4], 0.5, 2)), a: [-2], target: 9
}

adapt last_axis_of_unknown_rank for R in ArgMax | ArgMin {
  match R@11(x, axis=a, **rest)
  require not known(rank(x)) and a < 0
  => restore_leading_dims(R@11(merge_leading_dims(x, -a), axis=a, **rest), x, -a)
  check x: unranked(f32[2,3]), a: -1 | -2, keepdims: 0 | 1, target: 7
}

adapt unsqueeze_of_unknown_rank {
  match Unsqueeze@11(x, axes=a)
  require not known(rank(x)) and max(a) < 0
  let kept = -min(a) - len(a)
  => restore_leading_dims(Unsqueeze(merge_leading_dims(x, kept), axes=a), x, kept)
  check x: unranked(f32[2,3]) | unranked(f32[0,3]), a: [-1] | [-1,-3] | [-3], target: 9
}

adapt slice_of_unknown_rank {
  match Slice@11(x, s, e, const a, steps?)
  require not known(rank(x)) and a and max(a) < 0
  => restore_leading_dims(Slice(merge_leading_dims(x, -min(a)), s, e, a, steps), x, -min(a))
  check x: unranked(f32[2,3,4]), s: [1], e: [3], a: [-1] | [-3], target: 10
}

adapt concat_of_unknown_rank {
  match Concat@11(*xs, axis=a)
  require not known(rank(xs[0])) and a < 0
  => restore_leading_dims(Concat(*merge_leading_dims(xs, -a), axis=a), xs[0], -a)
  check xs: [unranked(f32[2,3,4]), unranked(f32[2,3,1])], a: -1, target: 9
}

adapt split_of_unknown_rank {
  match *ys = Split@11(x, axis=a, **rest)
  require not known(rank(x)) and a < 0
  => *restore_leading_dims(Split@11(merge_leading_dims(x, -a), axis=a, outputs=len(ys), **rest), x, -a)
  check x: unranked(f32[2,3,4]), a: -1, ys: 2, split: none | [1,3], target: 9
}
