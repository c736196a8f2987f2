# The probe's samples miss these.

illegal openvino_average_past_the_padding {
  match AveragePool(x, ceil_mode=1, count_include_pad=1, **_)
  => refuse("AveragePool counts the places that ceil_mode adds")
}

illegal openvino_uneven_split {
  match Split(x, num_outputs=count, axis=axis)
  when dim(x, axis) % count != 0 => refuse("Split needs the sizes of unequal parts")
}
