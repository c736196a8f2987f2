# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_uneven_counted_pads {
  match AveragePool(x, count_include_pad=1, pads=pads?, auto_pad=mode, **_)
  require opset() >= 19 and rank(x) > 3
  when mode in ["SAME_UPPER", "SAME_LOWER"] or (pads and min(pads) != max(pads))
    => refuse("AveragePool counts the padding of one axis for another")
  check x: f32[1,1,3,3], kernel_shape: [2,2], pads: [0,0,1,1], mode: "NOTSET"
  allow x: f32[1,1,3,3], kernel_shape: [2,2], pads: [1,1,1,1], mode: "NOTSET"
}
