# For toolchains whose Resize is that of TensorFlow.
from onnxc.patterns.common.pool_windows import setting

illegal resize_beyond_tensorflow {
  match y = Resize(x, _, scales?, sizes?, mode=mode, coordinate_transformation_mode=coordinates, nearest_mode=rounding,
    **rest)
  when rank(x) != 4 or shape(x)[:2] != shape(y)[:2] => refuse("Resize takes images, and leaves their channels")
  when setting(rest, "antialias") or setting(rest, "axes") => refuse("Resize has no antialias or axes")
  when coordinates not in ["asymmetric", "align_corners", "half_pixel", "pytorch_half_pixel"] =>
    refuse("Resize has no ", coordinates, " coordinates")
  when not sizes and rounds_sizes(x, y, scales) => refuse("Resize takes its scales from the rounded sizes")
  when coordinates == "pytorch_half_pixel" and 1 in shape(y)[2:] => refuse("Resize is wrong on a single pixel")
  when mode == "nearest" and [coordinates, rounding] != ["asymmetric", "floor"] =>
    refuse("a nearest Resize rounds asymmetric coordinates down")
  check x: f32[1,2,2], scales: [1.0,2.0,2.0], mode: "linear", coordinates: "asymmetric", rounding: "floor"
  check x: f32[1,1,2,2], scales: [1.0,1.0,2.0,2.0], mode: "linear", coordinates: "asymmetric", rounding: "floor",
    antialias: 1
  check x: f32[1,1,2,2], scales: [1.0,1.0,1.7,2.0] | [1.0,1.0,0.5,2.0], mode: "linear",
    coordinates: "half_pixel_symmetric" | "pytorch_half_pixel", rounding: "floor"
  check x: f32[1,1,2,2], scales: [1.0,1.0,2.0,2.0], mode: "nearest", coordinates: "half_pixel", rounding: "ceil"
  allow x: f32[1,1,2,2], scales: [1.0,1.0,2.0,2.0], mode: "nearest" | "linear", coordinates: "asymmetric",
    rounding: "floor"
}
