from onnxc.patterns.legalize.versions.tensor_data import grid
from "shape_math.pat" import extent, typed

adapt roi_align_up {
  match RoiAlign@10(x, **rest)
  => RoiAlign@16(x, coordinate_transformation_mode="output_half_pixel", **rest)
  check x: f32[1,2,6,6], rois: [[1.0, 0.5, 4.0, 0.9]], batch_indices: [0], output_width: 2, mode: "avg" | "max"
}

adapt roi_align_down {
  match RoiAlign@16(x, coordinate_transformation_mode="output_half_pixel", **rest)
  => RoiAlign@10(x, **rest)
  check x: f32[1,2,6,6], rois: [[1.0, 0.5, 4.0, 0.9]], batch_indices: [0], output_width: 2, mode: "avg" | "max"
}

# RoiAlign@10 widens a box to one pixel, so shifting the boxes is wrong for small ones. Instead each cell becomes a
# box of its own. A cell is one sample, or a whole bin where the number of samples depends on its size.
adapt roi_align_half_pixel {
  match RoiAlign@16(x, rois, batches, coordinate_transformation_mode="half_pixel", mode=mode, output_height=h,
    output_width=w, sampling_ratio=ratio, spatial_scale=scale)
  let type = f64 if dtype(x) == f64 else f32
  let n = max(ratio, 1)
  let low, high = Split(Reshape(Sub(Mul(typed(rois, type), scale), 0.5), [-1,1,1,4]), split=[2,2], axis=3)
  let cell = Div(Sub(high, low), [w * n, h * n])
  # A box under one pixel grows at its far end, so start it half a pixel before the cell's centre.
  let lead = Mul(Sub(cell, 1), 0.5)
  let start = Add(Add(low, Mul(cell, grid(h * n, w * n))), lead if ratio > 0 else Min(lead, 0))
  # Keep rounding from changing the number of samples.
  let samples = Ceil(cell)
  let slack = Mul(Add(Abs(start), samples), 4e-16 if type == f64 else 2.5e-7)
  let end = start if ratio > 0 else Add(start, Min(Max(cell, Add(Sub(samples, 1), slack)), Sub(samples, slack)))
  let owners = Reshape(Tile(Unsqueeze(batches, axes=[1]), [1, h * n * w * n]), [-1])
  let cells = RoiAlign@10(typed(x, type), Reshape(Concat(start, end, axis=3), [-1,4]), owners, mode=mode)
  let bins = Reshape(cells, [-1, h, n, w, n, dim(x, 1)]) if is_static(dim(x, 1)) and dim(x, 1) > 0
    else Reshape(cells, Concat(extent(rois, 0), [h, n, w, n], extent(x, 1), axis=0), allowzero=1)
  let pooled = ReduceMax(bins, axes=[2,4], keepdims=0) if mode == "max" else ReduceMean(bins, axes=[2,4], keepdims=0)
  # An empty box has no samples, and gives zeros.
  let has_samples = Greater(ReduceMin(cell, axes=[3]), 0)
  => typed(Transpose(pooled if ratio > 0 else Where(has_samples, pooled, 0), perm=[0,3,1,2]), dtype(x))
  check x: f32[2,2,8,8] | f32[2,0,8,8], batches: input([0,1,1,0]), mode: "avg" | "max", h: 2, w: 3, ratio: 0 | 2,
    scale: 0.5 | 1.0, rois: input([[1.1, 0.3, 7.1, 8.3], [2.0, 2.0, 2.5, 7.0], [-4.0, 3.0, 9.0, 3.1],
      [3.0, 3.0, 3.0, 5.0]])
}
