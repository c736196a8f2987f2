# oneDNN pairs the channels of each place in a kernel. With an odd number, those are not the pairs that were bounded.
illegal integer_convolution_of_odd_channels {
  match Conv(shared DequantizeLinear(x, **_), w, **_)
  when dim(w, 1) % 2 == 1 and dim(w, 1) > 1 and prod(shape(w)[2:]) > 1 => refuse("its sums could saturate")
  check x: u8[1,3,2,2], x_scale: 0.5, w: f32[2,3,2,2]
  allow x: u8[1,4,2,2], x_scale: 0.5, w: f32[2,4,2,2]
}
