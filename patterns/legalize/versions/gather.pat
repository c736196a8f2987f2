from onnxc.patterns.common.indices import extent, from_front

adapt gather_down {
  match Gather@11(x, indices, axis=axis)
  => Gather@1(x, from_front(indices, extent(x, axis)), axis=axis)
  check x: f32[3,4] | f32["n","m"] | unranked(f32[3,4]), axis: 0 | -1,
    indices: 1 | [-1,0] | input(i32([[-3,2],[0,-1]])), target: 10
  check x: f32["n",4], indices: input([-1,2]), axis: 0, target: 7
}

adapt gather_nd_int32_down {
  match GatherND@29(x, indices, **rest)
  require dtype(indices) == i32
  => GatherND@13(x, Cast(indices, to=i64), **rest)
  check x: f32[3,4], indices: input(i32([[0,1],[-1,2]]))
}
