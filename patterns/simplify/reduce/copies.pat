# Ops that only hand their input on.
from onnxc.patterns.simplify.reduce.data_movement import takes_all

rewrite drop_identity {
  match Identity(x)
  => x
  check x: f32[2,3]
}

rewrite drop_dropout {
  match y, mask = Dropout(x, training_mode=training?, **rest)
  require training == none or not item(training) else "it may be in training mode"
  => x, none
  check x: f32[2,3], mask: none, training: none | false, ratio: 0.5
}

# Before opset 12, the runtime chose the mode, and an inference runtime copies.
rewrite drop_old_dropout for D in Dropout@7 | Dropout@10 {
  match y, mask = D(x, **rest)
  => x, none
  check x: f32[2,3], mask: none, ratio: 0.5
}

rewrite drop_lone_operand {
  match Concat(x, axis=axis) | Sum(x) | Mean(x) | Max(x) | Min(x)
  => x
  check x: f32[2,3], axis: 0
}

rewrite drop_split {
  match *ys = Split(x, **rest)
  require len(ys) == 1 else "it has several parts"
  => x
  check x: f32[2,3], ys: 1, split: [2]
}

rewrite drop_reshaping {
  match y = Reshape(x, dims, **rest) | Expand(x, dims) | Tile(x, dims) | Flatten(x, **rest) | Squeeze(x, **rest)
  require shape(x) == shape(y) else "the shape changes"
  => x
  check x: f32[2,3] | f32[2,1], dims: [2,3] | [1,1]
}

rewrite drop_slice {
  match y = Slice(x, starts=starts, ends=ends, axes=_, steps=const steps?)
  require steps == none or is_filled(steps, 1) else "it skips or reverses"
  when same_shape(x, y) or takes_all(starts, ends) => x
  check x: f32[2,3] | f32["n",3], starts: [0], ends: [2] | [9223372036854775807], steps: none
  check x: f32[2,3], starts: [0,0], ends: [2,9] | [2,2], steps: [1,1]
}

rewrite drop_pad {
  match Pad(x, pads=const pads, **rest)
  require not any(pads) else "it pads"
  => x
  check x: f32[2,3], pads: [0,0,0,0] | [0,1,0,-1], mode: "constant" | "reflect"
}

rewrite drop_resize {
  match y = Resize(x, roi=_, scales=const scales?, sizes=_, coordinate_transformation_mode=grid,
    keep_aspect_ratio_policy="stretch", **rest)
  require same_shape(x, y) and (not scales or is_filled(scales, 1)) else "it scales"
  require grid in ["half_pixel", "asymmetric", "align_corners"] else "the grid may shift"
  => x
  check x: f32[1,1,3,3], scales: f32([1,1,1,1]) | f32([1,1,1.2,1]), grid: "half_pixel" | "asymmetric" | "align_corners",
    mode: "nearest" | "linear" | "cubic"
}

rewrite drop_pool for P in MaxPool | AveragePool {
  match y, indices = P(x, kernel_shape=kernel, strides=strides?, pads=pads?, **rest)
  require max(kernel) == 1 and max(strides or [1]) == 1 and not any(pads or []) else "it pools"
  => x, none
  check x: f32[1,2,3], indices: none, kernel: [1] | [2], strides: none | [2], pads: none | [0,0],
    opset: 22
}
