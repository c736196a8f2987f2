# Ops that only move elements, in the few such ops that every toolchain has.
from onnxc.patterns.legalize.workarounds.as_matrices import as_rows, by_table, from_rows, slice_by_gathering
from onnxc.patterns.legalize.workarounds.ranking import scatter_by_gathering
from onnxc.patterns.common.indices import from_front
from onnxc.patterns.legalize.whole_graph.ranks import shaped_as, with_shape

adapt relabelling_as_reshape for R in Flatten | Squeeze {
  match y = R(x, **_)
  => shaped_as(x, y)
  check x: f32[2,1,3]
}

adapt unsqueeze_as_reshape {
  match y = Unsqueeze(x, axes=axes)
  => shaped_as(x, y)
  check x: f32[2,3], axes: [0,-1]
}

adapt reshape_to_a_scalar {
  match y = Reshape(x, sizes, allowzero=_)
  require rank(y) == 0
  => Squeeze(x, axes=range(rank(x))) if rank(x) else x
  check x: f32[1,1] | f32[], sizes: i64([])
}

adapt scalar_by_reducing {
  match y = Reshape(x, sizes, allowzero=_)
  require rank(y) == 0 and rank(x) > 0 and dtype(x) in [f32, f16, f64, i32, i64]
  => ReduceMax(with_shape(x, [1, 1]), keepdims=0)
  check x: f32[1,1,1] | within(i32[1], -9, 9), sizes: i64([])
}

adapt scalar_by_broadcasting {
  match y = Reshape(x, sizes, allowzero=_)
  require rank(x) == 0 and rank(y) > 0 and dtype(x) in [f32, f16, f64, i32, i64]
  => Mul(x, Expand(like(x, 1), [1] * rank(y)))
  check x: f32[] | i64[], sizes: [1,1] | [-1]
}

adapt expand_at_one_rank {
  match y = Expand(x, sizes)
  require is_static(shape(y))
  let count = max(rank(y), 2)
  let whole = [1] * (count - rank(y)) + shape(y)
  when size(x) == size(y) => shaped_as(x, y)
  when rank(x) < count or not is_const(sizes) or sizes != whole
    => shaped_as(Expand(with_shape(x, [1] * (count - rank(x)) + shape(x)), whole), y)
  check x: f32[3] | f32[1], sizes: [2,1] | [3]
}

adapt expand_by_multiplying {
  match y = Expand(x, sizes)
  require is_static(shape(y)) and dtype(x) in [f32, f16, f64, i32, i64] and size(y) <= 2**17
  => Mul(x, Expand(like(x, 1), shape(y)))
  check x: f32[3,1], sizes: [2,1,4]
}

adapt gather_of_rows {
  match y = Gather(x, indices, axis=given)
  require is_static(shape(x)) and is_static(shape(y))
  let axis = given % rank(x)
  let before = prod(shape(x)[:axis])
  let after = prod(shape(x)[axis + 1:])
  let list = with_shape(indices, [size(indices)])
  require rank(indices) != 1 or rank(x) != (2 if 1 in [before, after] else 3) or (before == 1 and axis > 0)
  when before == 1 => shaped_as(Gather(with_shape(x, [dim(x, axis), after]), list, axis=0), y)
  when after == 1 => shaped_as(Gather(with_shape(x, [before, dim(x, axis)]), list, axis=1), y)
  => shaped_as(Gather(with_shape(x, [before, dim(x, axis), after]), list, axis=1), y)
  check x: f32[2,3,4], indices: 1 | within(i64[2,2], 0, 1), given: 0 | 1 | -1
  check x: f32[1,3], indices: [2,0], given: 1
}

adapt gather_by_a_matrix_of_indices {
  match y = Gather(x, indices, axis=axis)
  require rank(indices) < 2 and not is_const(indices)
  => shaped_as(Gather(x, with_shape(indices, [1, size(indices)]), axis=axis), y)
  check x: f32["n",3], indices: within(i64[4], 0, 1) | within(i64[], 0, 1), axis: 1
}

# No flat index is needed, which may be too large for a toolchain. The rows are copied, so there must be few.
adapt gather_pairs_by_rows {
  match y = GatherND(x, indices)
  require rank(x) == 2 and dim(indices, -1) == 2 and is_static(shape(x)) and is_static(shape(y))
  require size(y) <= 4 * dim(x, 0) else "it picks too many elements to copy a row for each"
  let pairs = with_shape(indices, [size(y), 2])
  let rows = Gather(x, with_shape(take(pairs, [0], 1), [size(y)]), axis=0)
  => shaped_as(GatherElements(rows, from_front(take(pairs, [1], 1), dim(x, 1)), axis=1), y)
  check x: f32[3,4], indices: within(i64[2,3,2], -3, 2) | within(i64[2], -3, 2)
}

adapt concat_in_pairs {
  match Concat(*parts, axis=axis)
  require len(parts) > 2 and len(parts) <= 256
  let half = len(parts) // 2
  => Concat(Concat(*parts[:half], axis=axis) if half > 1 else parts[0], Concat(*parts[half:], axis=axis), axis=axis)
  check parts: [f32[2], f32[1], f32[3]] | [f32[2], f32[1], f32[3], f32[1]], axis: 0
}

adapt concat_of_matrices {
  match y = Concat(a, b, axis=given)
  let axis = given % rank(y)
  require is_static(shape(a)) and is_static(shape(b)) and not (rank(y) == 2 and axis == 1)
  let rows = prod(shape(y)[:axis])
  => shaped_as(Concat(with_shape(a, [rows, size(a) // rows]), with_shape(b, [rows, size(b) // rows]), axis=1), y)
  check a: f32[2,3,2], b: f32[2,3,2], given: 0 | -2
}

# Some toolchains cannot concatenate a constant, but can add one. -0.0 may lose its sign.
adapt concat_of_a_constant {
  match Concat(a, b, axis=given)
  require is_const(a) != is_const(b) and dtype(a) in [f32, f16, f64, i32, i64]
  require is_static(shape(a)) and is_static(shape(b))
  let marks = array([0] * (given % rank(a)) + [1] + [0] * ((-1 - given) % rank(a)))
  let first = Pad(a, [0] * rank(a) + elements(marks * dim(b, given)))
  let second = Pad(b, elements(marks * dim(a, given)) + [0] * rank(a))
  => Add(second, first) if is_const(a) else Add(first, second)
  check a: const f32[2,3], b: f32[2,3], given: 0 | -1
  check a: f32[2,3], b: const f32[2,1], given: 1
}

adapt depth_to_space_by_transposing {
  match y = DepthToSpace(x, blocksize=block, mode=mode)
  let n, c, h, w = shape(x)
  let blocks = [n, block, block, c // block**2, h, w] if mode == "DCR" else [n, c // block**2, block, block, h, w]
  => shaped_as(Transpose(with_shape(x, blocks), perm=[0,3,4,1,5,2] if mode == "DCR" else [0,1,4,2,5,3]), y)
  check x: f32[2,8,2,3], block: 2, mode: "DCR" | "CRD"
}

adapt space_to_depth_by_transposing {
  match y = SpaceToDepth(x, blocksize=block)
  let n, c, h, w = shape(x)
  => shaped_as(Transpose(with_shape(x, [n, c, h // block, block, w // block, block]), perm=[0,3,5,1,2,4]), y)
  check x: f32[2,3,4,6], block: 2
}

adapt tile_by_gathering {
  match Tile(x, const repeats)
  let axis = max([-1, *elements((array(range(rank(x))) + 1) * (array(repeats) > 1) - 1)])
  require axis >= 0 and is_static(dim(x, axis)) and dim(x, axis) * repeats[axis] <= 2**17
  let longer = take(x, range(dim(x, axis)) * repeats[axis], axis)
  let others = repeats[:axis] + [1] + repeats[axis + 1:]
  => longer if others == [1] * rank(x) else Tile(longer, others)
  check x: f32[2,3,2], repeats: [2,1,3] | [1,2,1]
}

adapt slice_by_table {
  match y = Slice(x, **_)
  => by_table(y, x)
  check x: f32[3,4], starts: [2,-1], ends: [0,-9], steps: [-1,-2]
}

adapt slice_by_axis_tables {
  match y = Slice(x, const starts, const ends, const axes?, const steps)
  require min(steps) < 0 and maybe(size(y) > 0)
  => slice_by_gathering(x, starts, ends, axes, steps)
  check x: f32[3,4] | f32[400,400], starts: [2,-1] | [0,-999], ends: [3,-999], axes: none | [0,-1], steps: [1,-2]
}

adapt transpose_by_table {
  match y = Transpose(x, **_)
  => by_table(y, x)
  check x: f32[2,3,4], perm: [2,0,1]
}

adapt repetition_by_table for R in Expand | Tile {
  match y = R(x, const counts)
  => by_table(y, x)
  check x: i8[2,1], counts: [2,3]
}

adapt gathering_by_table for R in GatherElements | GatherND {
  match y = R(x, const indices, **_)
  => by_table(y, x)
  check x: f32[2,3], indices: [[1, -1], [0, 0]]
}

adapt scatter_by_table for R in ScatterElements | ScatterND {
  match y = R(x, const indices, updates, reduction="none", **_)
  => by_table(y, x, updates)
  check x: f32[3,1], indices: [[2], [-3]], updates: f32[2,1]
}

adapt scatter_by_comparing {
  match ScatterElements(x, indices, updates, axis=given, reduction="none")
  let axis = given % rank(x)
  require dtype(x) == f32 and size(indices) * dim(x, axis) == size(x) * dim(indices, axis)
  let places = as_rows(indices if is_within(indices, 0, inf) else from_front(indices, dim(x, axis)), [axis])
  => from_rows(scatter_by_gathering(as_rows(x, [axis]), places, as_rows(updates, [axis])), axis, x)
  check x: f32[2,3], indices: input([[2, 0], [-1, 1]]), updates: input([[nan, 1.0], [inf, 2.0]]), given: -1
  check x: f32[3,2], indices: input([[2, 0]]), updates: f32[1,2], given: 0
}

adapt choice_by_table {
  match y = Where(const condition, a, b)
  => by_table(y, a, b)
  check condition: bool[1,3], a: f32[2,3] | f32[], b: f32[2,1]
}
