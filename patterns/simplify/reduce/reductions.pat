from onnxc.patterns.simplify.reduce.data_movement import from_front, permuted, with_units

rewrite mean_of_sum {
  match total = ReduceSum(x, axes=const axes, keepdims=keepdims, noop_with_empty_axes=_)
  match Mul(total, const factor) | Div(total, const count)
  require axes and dtype(x) == f32 and is_one_number(factor or count, total) else "it is not a plain float32 scaling"
  require near(prod(permuted(shape(x), axes)), 1 / item(factor) if factor else item(count), 1e-6)
    else "it is not the count"
  => ReduceMean(x, axes=elements(axes), keepdims=keepdims)
  check x: f32[2,4,3], axes: [1] | [0,-1], keepdims: 0 | 1, factor: 0.25, count: 6.0
}

family Reduce = ReduceMean | ReduceSum | ReduceMax | ReduceMin | ReduceL2

rewrite keep_reduced_dims for R in Reduce {
  match reduced = R(x, axes=const axes, keepdims=0, noop_with_empty_axes=_)
  match y = Unsqueeze(reduced, axes=back) | Reshape(reduced, target, **rest)
  require axes and shape(y) == with_units(shape(x), axes) else "other axes are put back"
  => R(x, axes=elements(axes), keepdims=1)
  check x: f32[2,3,4], axes: [1] | [-1], back: [1], target: [2,3,1]
}

rewrite drop_reduced_dims for R in Reduce {
  match Squeeze(R(x, axes=const axes, keepdims=1, noop_with_empty_axes=_), axes=const gone)
  require axes and from_front(axes, rank(x)) == from_front(gone, rank(x)) else "other axes are removed"
  => R(x, axes=elements(axes), keepdims=0)
  check x: f32[1,3,4], axes: [1] | [-1], gone: [2] | [0]
}
