# For a converter whose norms have one output.

illegal norm_with_statistics for N in BatchNormalization | BatchNormalization@9 | LayerNormalization {
  match *ys = N(x, **_)
  when len(ys) > 1 => refuse(N, " gives no statistics")
  check N: "LayerNormalization", x: f32[2,3], Scale: f32[3], ys: 3
  check N: "BatchNormalization", x: f32[2,1,3], scale: [1.0], B: [0.0], input_mean: [0.0], input_var: [1.0],
    training_mode: 1, ys: 3
  check N: "BatchNormalization@9", x: f32[2,1,3], scale: [1.0], B: [0.0], mean: [0.0], var: [1.0], ys: 5
  allow N: "LayerNormalization", x: f32[2,3], Scale: f32[3], ys: 1
}
