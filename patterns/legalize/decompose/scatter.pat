from onnxc.patterns.common.indices import extent
from onnxc.patterns.legalize.decompose.scatter import scatter_elements, scatter_tuples

adapt scatter_elements_by_rows {
  match ScatterElements(x, indices, updates, axis=axis, reduction=reduction)
  require known(rank(x)) else "the rank of the data is not known"
  => scatter_elements(x, indices, updates, axis, reduction)
  check x: f32[3,"n"], indices: input([[1,-1],[1,0],[1,1]]) | [[0,0],[0,-2],[1,0]], updates: f32[3,2], axis: 0 | 1,
    reduction: "add" | "max", target: 9 | 13
  check x: i64[2,3], indices: input([[1,1,1,-2]]), updates: i64[1,4], axis: -1, reduction: "mul" | "min", target: 11
  check x: f32[2,3], indices: input([[1,-1]]) | [[2,0]], updates: f32[1,2], axis: 1, reduction: "none", target: 7
}

adapt scatter_nd_by_rows {
  match ScatterND(x, indices, updates, reduction=reduction)
  require known(rank(x)) and is_static(dim(indices, -1)) else "the rank or the length of the index tuples is not known"
  => scatter_tuples(x, indices, updates, dim(indices, -1), reduction)
  check x: f32[3,"n",2], indices: input([[1,0],[-2,0],[0,-1],[1,0]]) | [[0,0],[0,0],[1,1],[2,0]], updates: f32[4,2],
    reduction: "add" | "min", target: 9 | 13
  check x: i32[3,2], indices: input([[[2]],[[-3]]]), updates: i32[2,1,2], reduction: "none", target: 8 | 10
  check x: f32[3,2], indices: i64[0,1], updates: f32[0,2], reduction: "mul", target: 11
}

adapt tensor_scatter {
  match TensorScatter(cache, update, starts?, axis=given, mode=mode)
  require known(rank(cache)) else "the rank of the cache is not known"
  let axis = given % rank(cache)
  let others = range(1, rank(cache))
  let steps = Unsqueeze(iota(extent(update, axis)), axes=[0])
  let linear = Add(Unsqueeze(starts, axes=[1]), steps) if starts else steps
  let length = [max(dim(cache, axis), 1)] if is_static(dim(cache, axis))
    else Add(extent(cache, axis), Cast(Equal(extent(cache, axis), [0]), to=i64))
  let positions = Mod@13(linear, length) if mode == "circular" else linear
  let spread = Unsqueeze(positions, axes=[*others[:axis - 1], *others[axis:]]) if rank(cache) > 2 else positions
  => ScatterElements(cache, Expand(spread, Shape(update)), update, axis=axis)
  check cache: f32[2,"h",4,3], update: f32[2,"h",2,3], starts: none | input([1,2]), given: -2, mode: "linear",
    target: 9 | 18
  check cache: i32[2,4], update: i32[2,3], starts: input([3,6]), given: 1, mode: "circular", target: 13
}
