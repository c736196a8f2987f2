# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_counted_overhang {
  match AveragePool(x, ceil_mode=1, count_include_pad=1, **_)
  when opset() < 19 => refuse("AveragePool counts what a window overhangs as padding")
  check x: f32[1,1,5], kernel_shape: [2], strides: [2], target: 18
  allow x: f32[1,1,5], kernel_shape: [2], strides: [2], target: 19
}
