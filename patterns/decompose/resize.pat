from onnxc.patterns.helpers.interpolation import resample
from onnxc.patterns.helpers.resize_geometry import geometry

define resampled(x, axes, mode, coordinates, rest) {
  require mode == "nearest" or is_float(x) else "runtimes disagree on how interpolated integers are rounded"
  => resample(x, axes, mode, coordinates, rest)
}

adapt resize_as_upsample {
  match Resize@10(x, scales, mode=mode)
  require min(scales) >= 1 else "Upsample cannot shrink"
  => Upsample@9(x, scales, mode=mode)
  check x: f32[1,2,3,2], scales: [1.0,1.0,2.0,1.5], mode: "nearest" | "linear", target: 7 | 9
}

adapt plain_resize_as_gather {
  match y = Resize@10(x, scales, mode=mode, **rest)
  require known(rank(x)) else "the rank of the data is not known"
  => resampled(x, geometry(x, y, scales), mode, "asymmetric", rest)
  check x: f32[1,2,5,"w"], mode: "nearest" | "linear", scales: [1.0,1.0,0.6,2.5] | input([1.0,1.0,1.5,0.7]), target: 9
}

adapt resize_as_gather {
  match y = Resize(x, roi?, scales?, sizes?, axes=named?, keep_aspect_ratio_policy=policy, mode=mode,
      coordinate_transformation_mode=coordinates, **rest)
    | Resize@11(x, roi, scales, sizes?, mode=mode, coordinate_transformation_mode=coordinates, **rest)
  require known(rank(x)) else "the rank of the data is not known"
  let crop = roi or none if coordinates == "tf_crop_and_resize" else none
  => resampled(x, geometry(x, y, scales, sizes or none, crop, named, policy), mode, coordinates, rest)
  check x: f32[7,"w"], roi: [0.1,0.2,1.2,0.9], scales: [0.6,2.4], policy: "stretch", mode: "nearest" | "linear" | "cubic",
    coordinates: "half_pixel" | "half_pixel_symmetric" | "pytorch_half_pixel" | "align_corners" | "asymmetric"
      | "tf_crop_and_resize", target: 11
  check x: f32[1,2,9,7], roi: [], scales: [], named: [3,2], sizes: [3,5] | input([4,4]), antialias: 1, exclude_outside: 0 | 1,
    policy: "stretch" | "not_larger", mode: "linear" | "cubic", coordinates: "half_pixel", target: 13
  check x: i32[5,4], roi: [], scales: [0.8,1.5], policy: "stretch", mode: "nearest", opset: 11, target: 13,
    coordinates: "tf_half_pixel_for_nn", nearest_mode: "ceil" | "floor" | "round_prefer_ceil" | "round_prefer_floor"
}
