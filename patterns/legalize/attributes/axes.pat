# Axes that count from the front, and are stated.
from onnxc.patterns.legalize.versions.axis_lists import swapped

family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSum | ReduceSumSquare

define from_front(axes, count) {
  => elements(array(axes) % count)
}

adapt axis_from_front for R in ArgMax | ArgMin | Hardmax | LogSoftmax | LpNormalization | Softmax {
  match R(x, axis=axis, **rest)
  require axis < 0
  => R(x, axis=axis + rank(x), **rest)
  check x: f32[2,3,4], axis: -1 | -3
}

adapt flatten_axis_from_front {
  match Flatten(x, axis=axis)
  require axis < 0
  => Flatten(x, axis=axis + rank(x))
  check x: f32[2,3,4], axis: -1 | -3
}

adapt indexed_axis_from_front for R in Gather | GatherElements {
  match R(x, indices, axis=axis)
  require axis < 0
  => R(x, indices, axis=axis + rank(x))
  check x: f32[2,3], indices: within(i64[2,3], -2, 1), axis: -1 | -2
}

adapt scatter_axis_from_front {
  match ScatterElements(x, axis=axis, **rest)
  require axis < 0
  => ScatterElements(x, axis=axis + rank(x), **rest)
  check x: f32[2,3], indices: [[1, 0]], updates: f32[1,2], axis: -1 | -2
}

adapt top_k_axis_from_front {
  match TopK(x, axis=axis, **rest)
  require axis < 0
  => TopK(x, axis=axis + rank(x), **rest)
  check x: f32[2,3], K: [2], axis: -1 | -2, outputs: 2
}

adapt norm_axis_from_front for R in LayerNormalization | RMSNormalization {
  match R(x, scale, axis=axis, **rest)
  require axis < 0
  => R(x, scale, axis=axis + rank(x), **rest)
  check x: f32[2,3,4], scale: f32[3,4], axis: -2
}

adapt concat_axis_from_front {
  match Concat(*xs, axis=axis)
  require axis < 0
  => Concat(*xs, axis=axis + rank(xs[0]))
  check xs: [f32[2,3], f32[2,3]], axis: -1 | -2
}

adapt split_axis_from_front {
  match Split(x, axis=axis, **rest)
  require axis < 0
  => Split(x, axis=axis + rank(x), **rest)
  check x: f32[3,3], split: [1,2], axis: -1 | -2, outputs: 2
}

adapt cum_sum_axis_from_front {
  match CumSum(x, const axis, **rest)
  require item(axis) < 0
  => CumSum(x, item(axis) + rank(x), **rest)
  check x: f32[2,3], axis: -1 | -2, reverse: 1
}

adapt slice_axes_from_front {
  match Slice(x, starts, ends, axes?, steps?)
  require axes == none or min(axes) < 0
  => Slice(x, starts, ends, like(starts, range(len(starts)) if axes == none else from_front(axes, rank(x))), steps)
  check x: f32[3,4], starts: [1,0] | input([1,0]), ends: [3,-1], axes: none | [-1,0], steps: none | [1,2]
}

adapt squeeze_axes_from_front {
  match Squeeze(x, axes=axes)
  require len(axes) and axes != sorted(from_front(axes, rank(x)))
  => Squeeze(x, axes=sorted(from_front(axes, rank(x))))
  check x: f32[1,3,1], axes: [-1] | [2,0]
}

adapt unsqueeze_axes_from_front {
  match Unsqueeze(x, axes=axes)
  let plain = sorted(from_front(axes, rank(x) + size(axes)))
  require size(axes) and axes != plain
  => Unsqueeze(x, axes=plain)
  check x: f32[2,3], axes: [-1] | [3,0]
}

adapt reduce_axes_from_front for R in Reduce {
  match R(x, axes=axes?, noop_with_empty_axes=0, **rest)
  require rank(x) > 0
  let plain = sorted(from_front(axes, rank(x))) if axes else range(rank(x))
  require not axes or axes != plain
  => R(x, axes=plain, **rest)
  check x: within(f32[2,3,4], 1, 2), axes: none | [-1] | [2,0], keepdims: 0 | 1
}

# With no axes an op such as ReduceL1 still takes its Abs, so a new axis of 1 is reduced.
adapt reduce_without_no_op for R in Reduce {
  match R(x, axes=axes?, noop_with_empty_axes=1, keepdims=keep)
  when axes == none or len(axes) == 0 => R(Unsqueeze(x, axes=[0]), axes=[0], keepdims=0)
  when len(axes) > 0 => R(x, axes=axes, keepdims=keep)
  check x: within(f32[2,3], 0.5, 2), axes: none | [] | [-1], keep: 0 | 1
}

adapt reduce_keeping_dims for R in Reduce {
  match R(x, axes=axes, keepdims=0, noop_with_empty_axes=_)
  require len(axes) > 0
  => Squeeze(R(x, axes=axes), axes=axes)
  check x: within(f32[2,3,4], 1, 2), axes: [1] | [0,2]
}

adapt arg_keeping_dims for R in ArgMax | ArgMin {
  match R(x, axis=axis, keepdims=0, **rest)
  => Squeeze(R(x, axis=axis, **rest), axes=[axis])
  check x: f32[2,3,4], axis: 1 | -1
}

# Ties go to the first, so look from the other end.
adapt arg_of_first_index for R in ArgMax | ArgMin {
  match R(x, axis=axis, select_last_index=1, **rest)
  require is_static(dim(x, axis))
  => Sub(dim(x, axis) - 1, R(Gather(x, range(dim(x, axis) - 1, -1, -1), axis=axis), axis=axis, **rest))
  check x: within(i32[4,5], 0, 1), axis: 0 | -1, keepdims: 0 | 1
}

adapt normalize_last_axis for R in Softmax | LogSoftmax | Hardmax | LpNormalization {
  match R(x, axis=axis, **rest)
  let last = rank(x) - 1
  require axis % rank(x) != last
  let perm = swapped(rank(x), axis, last)
  => Transpose(R(Transpose(x, perm=perm), axis=last, **rest), perm=perm)
  check x: f32[2,3,4], axis: 0 | -2
}

adapt transpose_with_perm {
  match Transpose(x, perm=none)
  require rank(x) > 0
  => Transpose(x, perm=range(rank(x) - 1, -1, -1))
  check x: f32[2,3,4]
}
