# Ways around what forms.pat rules out.
from onnxc.patterns.common.neighbours import is_input
from onnxc.patterns.common.operands import highest
from onnxc.patterns.targets.ncnn.lookups import gather_by_sampling, gather_elements_by_sampling
from onnxc.patterns.targets.ncnn.slicing import gathered_by_slices, strided_by_reshaping

adapt ncnn_gather_by_slices {
  match Gather(x, const indices, axis=axis)
  => gathered_by_slices(x, indices, axis)
  check x: f32[2,5,3], indices: [0,0,1,2,-1] | [[2,1], [1,2]] | 1, axis: 1 | -1
}

adapt ncnn_steps_by_reshaping {
  match Slice(x, const starts, const ends, const axes, const steps)
  require min(steps) > 0 and max(steps) > 1
  => strided_by_reshaping(x, starts, ends, axes, steps)
  check x: f32[1,2,6,7], starts: [0,0] | [1,-6], ends: [99,99] | [5,-1], axes: [2,-1], steps: [2,2] | [1,3]
}

adapt ncnn_bias_as_a_vector {
  match Add(x, const bias)
  require 1 < rank(bias) <= rank(x) and size(bias) == dim(bias, -1) > 0
  => Add(x, like(bias, elements(bias)))
  check x: f32[2,3,4], bias: f32[1,4] | f32[1,1,1]
}

# pnnx loses the axes of a ReduceSum. A mean would leave whole numbers slightly off, so those take a MatMul.
adapt ncnn_sum_by_mean {
  match y = ReduceSum(x, **rest)
  require not is_whole(x) and is_static(size(x)) and size(x) > 0
  => Mul(ReduceMean(x, **rest), size(x) // size(y))
  check x: f32[2,3,4], axes: none | [1] | [0,-1], keepdims: 0 | 1
}

adapt ncnn_extremum_by_axis for R in ReduceMax | ReduceMin {
  match R(x, axes=axes, keepdims=1)
  require len(axes) > 1
  => R(R(x, axes=axes[:1], keepdims=1), axes=axes[1:], keepdims=1)
  check x: f32[2,3,4], axes: [1,2] | [0,2,1]
}

# A negative index still finds its row, since the table is repeated whole.
adapt ncnn_longer_table {
  match Gather(const table, indices, axis=0)
  require rank(table) == 2 and 0 < dim(table, 0) < 16 and is_input(indices)
  => Gather(Tile(table, [16, 1]), indices, axis=0)
  check table: f32[2,3], indices: within(i64[1,5], -2, 1)
}

adapt ncnn_table_as_a_matrix {
  match y = Gather(const table, indices, axis=0)
  require rank(table) != 2 and size(y) > 0 and is_input(indices)
  => Reshape(Gather(Reshape(table, [dim(table, 0), -1]), indices, axis=0), shape(y))
  check table: f32[4] | f32[4,2,3], indices: within(i64[1,5], -4, 3)
}

adapt ncnn_gather_by_sampling {
  match Gather(x, indices, axis=axis)
  require dtype(x) == f32 and not is_const(indices) and not (is_input(indices) and is_const(x) and axis == 0)
  => gather_by_sampling(x, indices, axis)
  check x: f32[3,4,3] | f32[3] | input([[nan, inf, 1.0]] * 3), indices: within(i64[2,2], -3, 2) | input(1), axis: 0 | -1
  check x: f32[2,1,3], indices: input([0, -1]), axis: 1
}

adapt ncnn_gather_elements_by_sampling {
  match GatherElements(x, indices, axis=axis)
  require dtype(x) == f32 and not is_const(indices)
  => gather_elements_by_sampling(x, indices, axis)
  check x: f32[3,3,3], indices: within(i64[3,3,3], -3, 2), axis: 0 | 1 | -1
  check x: input([[nan, inf, 1.0], [2.0, -inf, 3.0]]), indices: within(i64[2,5], -3, 2), axis: 1
}

# A table is the only way to read integers, so an input looks its numbers up. First its Cast moves to the input.
rewrite ncnn_cast_before_unsqueezing {
  match Cast(shared Unsqueeze(x, axes=axes), to=to)
  require is_int(x) and not is_const(x) and dtype(to) in [bool, f32]
  => Unsqueeze(Cast(x, to=to), axes=axes)
  check x: i64[1,4], axes: [1], to: f32
}

rewrite ncnn_cast_before_reshaping for R in Reshape | Expand {
  match Cast(shared R(x, sizes, **rest), to=to)
  require is_int(x) and not is_const(x) and dtype(to) in [bool, f32]
  => R(Cast(x, to=to), sizes, **rest)
  check x: i64[1,4], sizes: [1,1,4], to: f32
}

# pnnx tries the first 16 rows, and ncnn reads a negative index as 0.
define looked_up(x) {
  require dtype(x) in [i32, i64]
  require is_within(x, 0, 2**16)
    else "ncnn reads integers only through a table, which needs an --input-range within 0 and 65536"
  => Squeeze(Gather(f32(array(range(max(highest(x) + 1, 16)))[:, none]), x, axis=0), axes=[rank(x)])
}

adapt ncnn_cast_by_lookup {
  match Cast(x, to=to)
  require dtype(to) in [bool, f32]
  => as_type(looked_up(x), dtype(to))
  check x: Cast(u8[1,6], to=i64), to: bool | f32
}

adapt ncnn_concat_of_the_number_twice {
  match y = Concat(a, b, axis=axis)
  when is_const(a) and size(a) == 1 => Slice(Concat(Concat(a, a, axis=axis), b, axis=axis), [1], [size(y) + 1], [axis])
  when is_const(b) and size(b) == 1 => Slice(Concat(a, Concat(b, b, axis=axis), axis=axis), [0], [size(y)], [axis])
  check a: const f32[1,1], b: f32[1,3], axis: 1 | -1
  check a: f32[1,3], b: const f32[1,1], axis: 1
}

# A linear Resize ignores its nearest_mode.
adapt ncnn_linear_resize {
  match Resize(x, mode="linear", nearest_mode=rounding, **rest)
  require rounding != "floor"
  => Resize(x, mode="linear", nearest_mode="floor", **rest)
  check x: f32[1,2,3,4], sizes: [1,2,5,3], rounding: "round_prefer_floor" | "ceil"
}
