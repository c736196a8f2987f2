from "onnxc/legalize/versions/shape_math.pat" import typed
from onnxc.patterns.common.indices import with_rank
from onnxc.patterns.legalize.decompose.sampling import deformed_columns, grid_sample, roi_align

adapt grid_sample_as_gather for G in GridSample | GridSample@16 {
  match G(x, grid, mode=mode, padding_mode=padding, align_corners=aligned)
  require known(rank(x)) or known(rank(grid)) else "the rank of the data is not known"
  => grid_sample(x if known(rank(x)) else with_rank(x, rank(grid)), grid, mode, padding, aligned)
  check x: f32["n",2,3,"w"], grid: within(f32["n",2,5,2], -3, 3), mode: "nearest" | "linear",
    padding: "zeros" | "border" | "reflection", aligned: 0 | 1, target: 11
  check x: f32[1,2,3,4], grid: f32[1,2,5,2], mode: "cubic" | "bicubic", padding: "reflection", aligned: 0, target: 15
  check x: unranked(f32[1,2,2,1,3]), grid: f32[1,2,2,2,3], mode: "linear", padding: "zeros", aligned: 0, target: 9
}

# The positions from -1 to 1 on one axis of the grid, times their column of theta.
define affine_term(theta, size, aligned, column) {
  let count = take(size, len(size) - 1 - column)
  let total = Cast(count, to=dtype(theta))
  let doubled = Mul(Cast(iota(count), to=dtype(theta)), 2)
  let line = Sub(Div(doubled, Max(Sub(total, 1), 1)) if aligned else Div(Add(doubled, 1), total), 1)
  => Mul(Unsqueeze(line, axes=range(1, column + 2)), take(theta, column, len(size)))
}

adapt affine_grid {
  match AffineGrid(given, size, align_corners=aligned)
  require len(size) in [4, 5] else "the length of 'size' is not known"
  let spatial = len(size) - 2
  let theta = Unsqueeze(typed(given, f64 if dtype(given) == f64 else f32), axes=range(1, spatial + 1))
  let rows = Add(take(theta, spatial, len(size)), affine_term(theta, size, aligned, 0))
  let plane = Add(rows, affine_term(theta, size, aligned, 1))
  => typed(plane if spatial == 2 else Add(plane, affine_term(theta, size, aligned, 2)), dtype(given))
  check given: f32[2,2,3], size: [2,1,4,5] | input([2,3,2,3]), aligned: 0 | 1, target: 9 | 16
  check given: f32[1,3,4], size: input([1,1,2,3,4]), aligned: 0 | 1, target: 13
}

adapt deform_conv {
  match DeformConv(x, w, offset, bias?, mask?, group=group, offset_group=offset_group, strides=strides?,
    dilations=dilations?, pads=pads?, kernel_shape=given?)
  let kernel = given or shape(w)[2:]
  require is_static(kernel) else "the size of the kernel is not known"
  let columns = deformed_columns(x, offset, mask, kernel, offset_group, strides, dilations, pads)
  => Conv(columns, Reshape(w, [0, -1] + [1] * len(kernel)), bias, group=group)
  check x: f32["n",4,4,5], w: f32[2,2,2,3], offset: within(f32["n",24,2,3], -3, 3), bias: f32[2], group: 2,
    mask: none | f32["n",12,2,3], offset_group: 2, strides: [2,1], dilations: [1,2], pads: [1,0,0,2], target: 9 | 18
}

# Without a sampling ratio each box has its own number of samples, so boxes are taken one at a time in a Loop.
adapt roi_align_as_gather {
  match RoiAlign(x, rois, batch, output_height=height, output_width=width, sampling_ratio=ratio, spatial_scale=scale,
    mode=mode, coordinate_transformation_mode=coordinates)
  => roi_align(x, rois, batch, [height, width], ratio, scale, mode, coordinates == "half_pixel")
  check x: f32[2,3,"h",5], rois: input([[0.5,1.0,7.0,6.5], [-4.0,2.0,15.0,2.5], [3.0,3.0,3.0,3.0]]),
    batch: input([1,0,1]), height: 2, width: 3, ratio: 0 | 2, scale: 0.5, mode: "avg" | "max",
    coordinates: "half_pixel", opset: 16, target: 9
}

adapt early_roi_align_as_gather {
  match RoiAlign@10(x, rois, batch, output_height=height, output_width=width, sampling_ratio=ratio, spatial_scale=scale,
    mode=mode)
  => roi_align(x, rois, batch, [height, width], ratio, scale, mode, false)
  check x: f32[2,3,4,5], rois: input([[0.5,1.0,4.0,3.5], [3.0,3.0,3.0,3.2]]), batch: input([1,0]), height: 2, width: 3,
    ratio: 0, scale: 1.0, mode: "avg", target: 7
}
