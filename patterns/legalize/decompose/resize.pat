from onnxc.patterns.common.indices import with_rank
from onnxc.patterns.legalize.decompose.interpolation import resample
from onnxc.patterns.legalize.versions.resize_geometry import geometry

define resampled(data, y, scales, sizes, roi, named, policy, mode, coordinates, rest) {
  require mode == "nearest" or is_float(data) else "runtimes disagree on how interpolated integers are rounded"
  require known(rank(data)) or not named and is_static(len(sizes or scales)) else "the rank of the data is not known"
  let x = data if known(rank(data)) else with_rank(data, len(sizes or scales))
  let crop = roi or none if coordinates == "tf_crop_and_resize" else none
  => resample(x, geometry(x, y, scales, sizes or none, crop, named, policy), mode, coordinates, rest)
}

adapt resize_as_upsample {
  match Resize@10(x, scales, mode=mode)
  require min(scales) >= 1
  => Upsample@9(x, scales, mode=mode)
  check x: f32[1,2,3,2], scales: [1.0,1.0,2.0,1.5], mode: "nearest" | "linear", target: 7 | 9
}

adapt resize_10_as_gather {
  match y = Resize@10(x, scales, mode=mode, **rest)
  => resampled(x, y, scales, none, none, none, none, mode, "asymmetric", rest)
  check x: unranked(f32[1,2,5,4]), mode: "nearest" | "linear", scales: [1.0,1.0,0.6,2.5] | input([1.0,1.0,1.5,0.7]),
    target: 9
}

adapt resize_11_as_gather {
  match y = Resize@11(x, roi, scales, sizes?, mode=mode, coordinate_transformation_mode=coordinates, **rest)
  => resampled(x, y, scales, sizes, roi, none, none, mode, coordinates, rest)
  check x: f32[7,"w"], roi: [0.1,0.2,1.2,0.9], scales: [0.6,2.4], mode: "nearest" | "linear" | "cubic", target: 10,
    coordinates: "half_pixel" | "pytorch_half_pixel" | "align_corners" | "asymmetric" | "tf_crop_and_resize"
  check x: i32[5,4], roi: [], scales: [0.8,1.5], mode: "nearest", coordinates: "tf_half_pixel_for_nn", target: 13,
    nearest_mode: "ceil" | "floor" | "round_prefer_ceil" | "round_prefer_floor"
}

adapt resize_as_gather {
  match y = Resize(x, roi?, scales?, sizes?, axes=named?, keep_aspect_ratio_policy=policy, mode=mode,
    coordinate_transformation_mode=coordinates, **rest)
  => resampled(x, y, scales, sizes, roi, named, policy, mode, coordinates, rest)
  check x: f32[7,"w"], scales: [0.6,2.4], policy: "stretch", mode: "linear", coordinates: "half_pixel_symmetric",
    target: 18
  check x: f32[1,2,9,7], named: [3,2], sizes: [3,5] | input([4,4]), antialias: 1, exclude_outside: 0 | 1,
    policy: "stretch" | "not_larger", mode: "linear" | "cubic", coordinates: "half_pixel", target: 13
}
