# Both OpenCV 4 and 5 read a model's producer_name, which the probe's models leave empty.

illegal opencv_average_without_padding {
  match y = AveragePool(x, count_include_pad=0, **_)
  when maybe(is_padded(y)) => refuse("in a model from PyTorch, an AveragePool always counts its padding")
  check x: f32[1,1,3], kernel_shape: [2], pads: [1,1]
  allow x: f32[1,1,3], kernel_shape: [2], pads: [0,0]
}
