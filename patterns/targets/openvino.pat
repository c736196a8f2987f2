# The probe's samples miss these.

illegal openvino_average_past_the_padding {
  match AveragePool(x, ceil_mode=1, count_include_pad=1, **_)
  => refuse("AveragePool counts the places that ceil_mode adds")
  check x: f32[1,1,3], kernel_shape: [2]
}

illegal openvino_uneven_split {
  match Split(x, num_outputs=count, axis=axis)
  when dim(x, axis) % count != 0 => refuse("Split needs the sizes of unequal parts")
  check x: f32[3], count: 2, axis: 0, outputs: 2
  allow x: f32[4], count: 2, axis: 0, outputs: 2
}
