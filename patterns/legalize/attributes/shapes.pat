# Reshaping and indexing, with sizes and positions that need no interpretation.
from onnxc.patterns.legalize.whole_graph.ranks import sizes_along

adapt reshape_to_stated_sizes {
  match y = Reshape(x, sizes, allowzero=literal)
  require is_static(shape(y)) and 0 not in shape(y)
  require literal or not is_const(sizes) or sizes != shape(y)
  => Reshape(x, i64(shape(y)))
  check x: f32[2,3,4], sizes: [0,-1] | [4,6] | [-1], literal: 0 | 1
}

adapt reshape_without_copied_dims {
  match Reshape(x, const sizes, allowzero=0)
  require 0 in sizes
  let zeros = 1 - (abs(array(sizes)) > 0)
  => Reshape(x, Add(Mul(Gather(Shape(x), elements(array(range(len(sizes))) * zeros)), elements(zeros)), sizes))
  check x: f32["n","m",4], sizes: [0,0,2,2] | [0,-1]
}

adapt split_with_sizes {
  match *ys = Split(x, split=none, axis=axis, num_outputs=_)
  let sizes = sizes_along(ys, axis)
  require is_static(sizes)
  => Split(x, split=sizes, axis=axis)
  check x: f32[2,6], axis: -1, ys: 3, opset: 13
}

adapt gather_from_front {
  match Gather(x, const indices, axis=axis)
  require size(indices) > 0 and min(elements(indices)) < 0 and is_static(dim(x, axis))
  => Gather(x, like(indices, array(indices) % dim(x, axis)), axis=axis)
  check x: f32[3,4], indices: -1 | [[0, -2]] | i32([-3]), axis: 0 | 1
}

adapt tile_of_a_scalar {
  match Tile(x, repeats)
  require rank(x) == 0
  => x
  check x: input(2.0), repeats: [], expect: 2.0
}
