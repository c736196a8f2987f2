# What PyTorch's exporter leaves as ATen nodes, with the meaning that PyTorch documents.
from "mmlab.pat" import sampled

define or_filled(given, x, dims, value) {
  when given == none => ConstantOfShape(i64(dims), value=like(x, [value]))
  => given
}

adapt aten_layer_norm {
  match leftover.aten.layer_norm(x, const dims, weight?, bias?, const eps, _)
  => LayerNormalization(x, or_filled(weight, x, elements(dims), 1), bias, axis=-size(dims), epsilon=item(eps))
  check x: input([[1.0, 3.0]]), dims: [2], weight: [2.0, 3.0], bias: [0.0, 1.0], eps: 0.0, expect: [[-2, 4]]
  check x: input([[1.0], [3.0]]), dims: [2,1], weight: none, bias: none, eps: 3.0, expect: [[-0.5], [0.5]]
}

define is_for_channels(given, x) {
  when given == none => true
  => rank(given) == 1 and not (is_static([len(given), dim(x, 1)]) and len(given) != dim(x, 1))
}

adapt aten_group_norm {
  match leftover.aten.group_norm(x, const groups, weight?, bias?, const eps, _)
  require is_for_channels(weight, x) and is_for_channels(bias, x)
  let scale = weight or or_filled(none, x, [dim(x, 1)], 1)
  => GroupNormalization@21(x, scale, bias or Mul(scale, 0), num_groups=item(groups), epsilon=item(eps),
    stash_type=f64 if dtype(x) == f64 else none)
  check x: input([[[1.0], [3.0], [0.0], [8.0]]]), groups: 2, weight: [1.0, 2.0, 3.0, 4.0], bias: none, eps: 0.0,
    expect: [[[-1], [2], [-3], [4]]]
}

adapt aten_grid_sampler {
  match leftover.aten.grid_sampler(x, grid, const mode, const padding, const corners)
  => sampled(x, grid, item(mode), item(padding), int(item(corners)))
  check x: input([[[[1.0, 3.0]]]]), grid: [[[[0.5, 0.0], [2.0, 0.0]]]], mode: 0, padding: 1, corners: 1,
    expect: [[[[2.5, 3]]]]
}

adapt aten_adaptive_pool {
  match leftover.aten.adaptive_avg_pool2d(x, const sizes)
  require rank(x) == 4 and size(sizes) == 2
  let window = [dim(x, 2) // sizes[0], dim(x, 3) // sizes[1]]
  when elements(sizes) == [1, 1] => GlobalAveragePool(x)
  when dim(x, 2) % sizes[0] == 0 and dim(x, 3) % sizes[1] == 0 => AveragePool(x, kernel_shape=window, strides=window)
  check x: input([[[[1.0, 3.0, 5.0, 7.0]]]]), sizes: [1,1], expect: [[[[4]]]]
  check x: input([[[[1.0, 3.0, 5.0, 7.0]]]]), sizes: [1,2], expect: [[[[2, 6]]]]
}

adapt aten_pixel_shuffle {
  match leftover.aten.pixel_shuffle(x, const factor)
  require rank(x) == 4
  => DepthToSpace(x, blocksize=item(factor), mode="CRD")
  check x: input([[[[1.0]], [[2.0]], [[3.0]], [[4.0]], [[5.0]], [[6.0]], [[7.0]], [[8.0]]]]), factor: 2,
    expect: [[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]]
}

adapt aten_gelu {
  match leftover.aten.gelu(x)
  => Gelu(x)
  check x: input([1.0, 0.0]), expect: [0.8413447, 0]
}

adapt aten_cumsum {
  match leftover.aten.cumsum(x, const axis)
  => CumSum(x if is_float(x) else as_type(x, i64), item(axis))
  check x: input([[1.0, 2.0]]), axis: -1, expect: [[1, 3]]
}

adapt aten_upper_triangle {
  match leftover.aten.triu(x, k?)
  => Trilu(x, k, upper=1)
  check x: input([[1.0, 2.0], [3.0, 4.0]]), k: 1, expect: [[0, 2], [0, 0]]
}

adapt aten_lower_triangle {
  match leftover.aten.tril(x, k?)
  => Trilu(x, k, upper=0)
  check x: input([[1.0, 2.0], [3.0, 4.0]]), k: none, expect: [[1, 0], [3, 4]]
}

# The windows take the axis's place, and their elements go last.
adapt aten_unfold {
  match leftover.aten.unfold(x, const dimension, const length, const step)
  let axis = item(dimension) % rank(x)
  let starts = Range(i64(0), Sub(Gather(Shape(x), axis), item(length) - 1), i64(item(step)))
  let windows = Gather@1(x, Add(Unsqueeze(starts, axes=[1]), range(item(length))), axis=axis)
  => Transpose(windows, perm=[*range(axis + 1), *range(axis + 2, rank(x) + 1), axis + 1])
  check x: input([[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]]), dimension: 0, length: 3, step: 2,
    expect: [[[1, 2, 3]], [[3, 4, 5]]]
}

adapt aten_index {
  match leftover.aten.index(x, indices)
  => Gather(x, indices, axis=0)
  check x: input([[1.0], [2.0]]), indices: input([-1, 0]), expect: [[2], [1]]
}

adapt aten_index_select {
  match leftover.aten.index_select(x, const axis, indices)
  => Gather@1(x, Reshape(indices, [-1]), axis=item(axis))
  check x: input([[1.0, 2.0]]), axis: 1, indices: input(1), expect: [[2]]
}

adapt aten_gather {
  match leftover.aten.gather(x, const axis, indices, _)
  => GatherElements(x, indices, axis=item(axis))
  check x: input([[1.0, 2.0], [3.0, 4.0]]), axis: 1, indices: [[1], [0]], expect: [[2], [3]]
}
