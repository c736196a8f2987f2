# layout=1 puts the batch first.
define exchanged(x) {
  when x == none => none
  => Transpose(x, perm=[1,0,2])
}

adapt rnn_batch_first {
  match RNN@14(x, initial_h=h?, layout=1, **rest)
  let y, last = RNN@7(exchanged(x), initial_h=exchanged(h), **rest)
  => Transpose(y, perm=[2,0,1,3]), exchanged(last)
  # A running sum.
  check x: input([[[1.0], [2.0]], [[3.0], [4.0]]]), h: input([[[10.0]], [[20.0]]]), W: [[[1.0]]], R: [[[1.0]]],
    activations: ["Relu"], hidden_size: 1, outputs: 2, expect: [[[[[11]], [[13]]], [[[23]], [[27]]]], [[[13]], [[27]]]]
}

adapt gru_batch_first {
  match GRU@14(x, initial_h=h?, layout=1, **rest)
  let y, last = GRU@7(exchanged(x), initial_h=exchanged(h), **rest)
  => Transpose(y, perm=[2,0,1,3]), exchanged(last)
  # With no weights each gate is 0.5, so the state halves.
  check x: f32[2,2,1], h: input([[[4.0]], [[12.0]]]), W: [[[0.0]] * 3], R: [[[0.0]] * 3], hidden_size: 1, outputs: 2,
    expect: [[[[[2]], [[1]]], [[[6]], [[3]]]], [[[1]], [[3]]]]
}

adapt lstm_batch_first {
  match LSTM@14(x, initial_h=h?, initial_c=c?, layout=1, **rest)
  let y, last, cell = LSTM@7(exchanged(x), initial_h=exchanged(h), initial_c=exchanged(c), **rest)
  => Transpose(y, perm=[2,0,1,3]), exchanged(last), exchanged(cell)
  # With no weights each gate is 0.5, so the cell halves, and h is tanh(cell) / 2.
  check x: f32[2,2,1], c: input([[[4.0]], [[0.0]]]), W: [[[0.0]] * 4], R: [[[0.0]] * 4], hidden_size: 1, outputs: 3,
    expect: [[[[[0.482014]], [[0.380797]]], [[[0]], [[0]]]], [[[0.380797]], [[0]]], [[[1]], [[0]]]]
}
