# Resize from each version to the next. What that one cannot say is left to legalize/decompose/resize.pat.
from onnxc.patterns.legalize.versions.resize_geometry import geometry, all_scales, all_sizes, whole_roi, is_by_scale,
  has_whole_sizes

define asymmetric(x, scales, mode, rounding) {
  => Resize@11(x, [], scales, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode=rounding)
}

# Version 10 defines no rounding. onnxruntime takes the floor on axes that grow, and the ceiling on those that shrink.
adapt resize_sampling_up {
  match Resize@10(x, scales, mode=mode)
  let shrunk = asymmetric(x, Min(scales, 1), mode, "ceil")
  # onnxruntime skips a Resize that keeps the shape, as slight growth may. So the growing stage also doubles the axes
  # that shrank, and a Slice takes that back.
  let repeats = Add(Cast(Less(scales, 1), to=f32), 1)
  let steps = Cast(repeats, to=i64)
  when mode != "nearest" or min(scales) >= 1 =>
    Resize@11(x, [], scales, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
  when max(scales) <= 1 => asymmetric(x, scales, mode, "ceil")
  when max(scales) >= 2 => asymmetric(shrunk, Max(scales, 1), mode, "floor")
  => Slice(asymmetric(shrunk, Mul(Max(scales, 1), repeats), mode, "floor"), Sub(steps, steps), Mul(steps, 2**31),
    steps=steps)
  check x: f32[1,2,5,"w"], mode: "nearest" | "linear",
    scales: [1.0,1.0,2.0,1.7] | [1.0,1.0,0.6,0.75] | [1.0,1.0,0.6,2.5] | [1.0,1.0,0.6,1.1] | input([1.0,1.0,1.5,0.7])
}

adapt resize_sampling_down {
  match y = Resize@11(x, roi, scales, sizes?, mode=mode, coordinate_transformation_mode=coordinates,
    nearest_mode=rounding, cubic_coeff_a=_, exclude_outside=_, extrapolation_value=_)
  let axes = geometry(x, y, sizes=sizes)
  let factors = all_scales(axes) if sizes else scales
  let is_asymmetric = coordinates == "asymmetric"
  # At a whole scale, these repeat each pixel.
  let repeats = (coordinates in ["half_pixel", "pytorch_half_pixel"] and rounding not in ["floor", "ceil"]
    or coordinates == "tf_half_pixel_for_nn" and rounding == "floor") and not any(array(factors) % 1)
  require mode == "linear" and is_asymmetric or mode == "nearest" and (repeats
    or is_asymmetric and (rounding == "floor" and min(factors) >= 1 or rounding == "ceil" and max(factors) <= 1))
  require not sizes or is_by_scale(axes)
  => Resize@10(x, factors, mode=mode)
  check x: f32["n",1,4,5], roi: [], scales: [1.0,1.0,2.0,3.0] | [1.0,1.0,0.5,0.7], mode: "nearest" | "linear",
    coordinates: "asymmetric" | "half_pixel" | "tf_half_pixel_for_nn", rounding: "floor" | "ceil" | "round_prefer_floor"
  check x: f32[1,1,4,5], roi: [], scales: [], sizes: [1,1,6,10] | [1,1,8,7], mode: "linear", coordinates: "asymmetric",
    rounding: "floor"
}

adapt resize_optional_up {
  match Resize@11(x, roi, scales, sizes?, mode=mode, coordinate_transformation_mode=coordinates, nearest_mode=rounding,
    **rest)
  let crop = roi if coordinates == "tf_crop_and_resize" else none
  let factors = none if sizes else scales
  require coordinates != "tf_half_pixel_for_nn" or mode == "nearest" and rounding in ["floor", "round_prefer_floor"]
  when coordinates != "tf_half_pixel_for_nn" => Resize@13(x, crop, factors, sizes or none, mode=mode,
    coordinate_transformation_mode=coordinates, nearest_mode=rounding, **rest)
  # tf_half_pixel_for_nn is half_pixel plus a half, which another rounding makes up for.
  => Resize@13(x, none, factors, sizes or none, nearest_mode="round_prefer_ceil" if rounding == "floor" else "ceil")
  check x: f32[1,1,4,5], roi: [], scales: [1.0,1.0,0.5,1.5], mode: "nearest" | "cubic",
    coordinates: "tf_half_pixel_for_nn" | "align_corners", rounding: "floor" | "round_prefer_floor"
  check x: f32[4,5], roi: [0.2,0.1,0.9,1.3], scales: [], sizes: [3,7], mode: "linear",
    coordinates: "tf_crop_and_resize", rounding: "floor", extrapolation_value: 3.0
}

adapt resize_optional_down {
  match Resize@13(x, roi?, scales?, sizes?, **rest)
  => Resize@11(x, roi or [], scales or [], sizes or none, **rest)
  check x: f32[4,5], scales: [2.0,0.7], mode: "nearest" | "cubic"
  check x: f32[4,5], sizes: input([3,7]), mode: "linear"
}

adapt resize_axes_down {
  match y = Resize@18(x, roi?, scales?, sizes?, axes=named?, keep_aspect_ratio_policy=policy, antialias=antialias,
    exclude_outside=exclude, mode=mode, coordinate_transformation_mode=coordinates, **rest)
  require known(rank(x))
  let crops = coordinates == "tf_crop_and_resize" and roi
  let axes = geometry(x, y, scales, sizes or none, crops or none, named, policy)
  require not antialias or mode == "nearest" or (is_float(x) and min(all_scales(axes)) >= 1)
  # Under a policy, coordinates follow the common scale, not the rounded sizes. Two modes ignore the scale.
  let by_sizes = sizes and (policy == "stretch" or coordinates in ["align_corners", "tf_crop_and_resize"])
  require by_sizes or is_by_scale(axes)
  => Resize@13(x, whole_roi(axes) if crops else none, none if by_sizes else all_scales(axes),
    all_sizes(axes) if by_sizes else none, exclude_outside=exclude if mode == "cubic" else 0, mode=mode,
    coordinate_transformation_mode=coordinates, **rest)
  check x: f32["n",1,4,6], named: [3,2] | [-2,-1], scales: [2.0,1.5] | input([0.5,1.5]), antialias: 0 | 1, exclude: 0,
    policy: "stretch", mode: "linear", coordinates: "half_pixel"
  check x: f32["n",1,4,6], named: [3,2], sizes: [9,7] | input([5,3]), roi: [0.1,0.2,0.7,0.9], antialias: 0, exclude: 0,
    policy: "stretch" | "not_larger" | "not_smaller", mode: "linear", coordinates: "half_pixel" | "tf_crop_and_resize"
}

adapt resize_symmetric_down {
  match y = Resize@19(x, _, scales?, sizes?, axes=named?, keep_aspect_ratio_policy=policy,
    coordinate_transformation_mode="half_pixel_symmetric", **rest)
  require sizes and policy == "stretch" or has_whole_sizes(geometry(x, y, scales, sizes or none, none, named, policy))
  => Resize@18(x, none, scales, sizes, axes=named, keep_aspect_ratio_policy=policy, **rest)
  check x: f32[4,"w"], scales: [1.5,2.0] | [1.3,2.0], policy: "stretch", mode: "linear"
  check x: f32[4,5], sizes: input([7,3]), policy: "stretch", mode: "linear"
}
