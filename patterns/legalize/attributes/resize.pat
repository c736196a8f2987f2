from onnxc.patterns.legalize.versions.resize_geometry import all_scales, all_sizes, geometry, has_whole_sizes,
  is_by_scale
from onnxc.patterns.common.pool_windows import setting

# At whole scales, most ways of finding the nearest pixel only repeat each one.
adapt resize_by_repeating {
  match y = Resize(x, _, scales?, sizes?, mode="nearest", coordinate_transformation_mode=coordinates,
    nearest_mode=rounding, cubic_coeff_a=_, extrapolation_value=_)
  require coordinates in ["half_pixel", "pytorch_half_pixel", "half_pixel_symmetric"]
  require rounding not in ["floor", "ceil"]
  let axes = geometry(x, y, scales, sizes or none)
  require is_by_scale(axes) and not any(array(all_scales(axes)) % 1)
  => Resize(x, none, all_scales(axes), coordinate_transformation_mode="asymmetric", nearest_mode="floor")
  check x: f32[1,2,3,"w"], scales: [1.0,1.0,2.0,3.0], coordinates: "half_pixel" | "pytorch_half_pixel",
    rounding: "round_prefer_floor" | "round_prefer_ceil"
  check x: f32[1,2,3,4], sizes: [1,2,12,8], coordinates: "half_pixel", rounding: "round_prefer_floor"
}

adapt resize_of_all_axes {
  match y = Resize(x, _, scales?, sizes?, axes=named, coordinate_transformation_mode=coordinates, **rest)
  require coordinates != "tf_crop_and_resize" and setting(rest, "keep_aspect_ratio_policy") == "stretch"
  let axes = geometry(x, y, scales, sizes or none, none, named)
  => Resize(x, none, none if sizes else all_scales(axes), all_sizes(axes) if sizes else none,
    coordinate_transformation_mode=coordinates, **rest)
  check x: f32["n",1,4,6], named: [3,2], scales: [2.0,1.5], mode: "linear", coordinates: "half_pixel"
  check x: f32["n",1,4,6], named: [-2,-1], sizes: [9,7], mode: "linear", coordinates: "align_corners"
}

adapt resize_by_scales {
  match y = Resize(x, _, _, sizes, axes=none, keep_aspect_ratio_policy="stretch",
    coordinate_transformation_mode=coordinates, **rest)
  let axes = geometry(x, y, none, sizes)
  require sizes and coordinates != "tf_crop_and_resize" and is_by_scale(axes) and is_const(all_scales(axes))
  => Resize(x, none, all_scales(axes), coordinate_transformation_mode=coordinates, **rest)
  check x: f32[1,2,4,6], sizes: [1,2,8,9] | [1,2,2,3], mode: "linear" | "nearest",
    coordinates: "half_pixel" | "align_corners"
}

adapt resize_by_sizes {
  match y = Resize(x, _, scales, none, axes=none, coordinate_transformation_mode=coordinates, **rest)
  let axes = geometry(x, y, scales)
  require coordinates != "tf_crop_and_resize" and is_static(shape(y)) and has_whole_sizes(axes)
  => Resize(x, none, none, shape(y), coordinate_transformation_mode=coordinates, keep_aspect_ratio_policy=none, **rest)
  check x: f32[1,2,4,6], scales: [1.0,1.0,2.0,1.5] | [1.0,1.0,0.5,0.5], mode: "linear" | "nearest",
    coordinates: "half_pixel" | "align_corners"
}
