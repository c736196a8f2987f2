adapt upsample_scales_up {
  match Upsample@1(x, height_scale=height, width_scale=width, mode=mode)
  => Upsample@7(x, scales=[1.0, 1.0, height, width], mode="linear" if mode == "bilinear" else mode)
  check x: input([[[[1.0, 3.0]]]]), height: 1.0, width: 2.0, mode: "bilinear", expect: [[[[1.0, 2.0, 3.0, 3.0]]]]
}

adapt upsample_input_up {
  match Upsample@7(x, scales=scales, **rest)
  => Upsample@9(x, scales, **rest)
  check x: f32[1,2,3,2], scales: [1.0,1.0,2.0,1.5], mode: "nearest" | "linear"
}

adapt upsample_attribute_down {
  match Upsample@9(x, scales, **rest)
  require is_const(scales)
  => Upsample@7(x, scales=scales, **rest)
  check x: f32[1,2,3,2], scales: [1.0,1.0,2.0,1.5], mode: "nearest" | "linear"
}

# No scale is below 1, so even run-time scales need only the one rounding.
adapt upsample_as_resize for U in Upsample@9 | Upsample@10 {
  match U(x, scales, mode=mode)
  when opset() <= 10 => Resize@10(x, scales, mode=mode)
  => Resize(x, scales=scales, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
  check x: f32[1,2,3,2], scales: input([1.0,1.0,2.0,1.5]), mode: "nearest" | "linear", target: 10 | 13
  check x: input([[1.0, 2.0]]), scales: [1.0,1.5], mode: "nearest", target: 11, expect: [[1,1,2]]
}
