# Tracing `mask[batch_index, key_index]` leaves a Gather that takes every element in its order.

rewrite gather_of_everything {
  match y = Gather(x, const indices, axis=axis)
  require size(indices) == dim(x, axis) and size(indices) > 1 and elements(indices) == range(size(indices))
  when rank(indices) == 1 => x
  when is_static(shape(y)) and 0 not in shape(y) => Reshape(x, shape(y))
  check x: f32[2,4], indices: [0,1,2,3] | [[0,1], [2,3]] | [1,0,2,3], axis: 1
}

rewrite gather_nd_of_everything {
  match y = GatherND(x, const indices)
  require is_static(shape(x)) and size(y) == size(x) and size(x) > 0 and dim(indices, -1) == 2
  let pairs = elements(indices)
  require pairs[0::2] == elements(array(range(len(pairs) // 2)) // dim(x, 1))
  require pairs[1::2] == elements(array(range(len(pairs) // 2)) % dim(x, 1))
  => Reshape(x, shape(y))
  check x: f32[2,2] | f32[2,2,3], indices: [[[0,0], [0,1], [1,0], [1,1]]] | [[[0,0], [1,0], [0,1], [1,1]]]
}
