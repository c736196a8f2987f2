# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_rnn_of_no_steps {
  match RNN(x, sequence_lens=lengths, **_)
  when maybe(0 in elements(lengths)) => refuse("RNN gives stray values for a sequence of length 0")
  check x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, lengths: i32([0])
  allow x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, lengths: i32([2])
}
