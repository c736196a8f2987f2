from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.legalize.decompose.recurrent import joined_directions, one_direction, reversed_in_time
from "onnxc/legalize/versions/recurrent.pat" import exchanged

family Recurrent = RNN | GRU | LSTM

define gates(op) {
  => 1 if op == "RNN" else 3 if op == "GRU" else 4
}

adapt rnn_time_first {
  match RNN(x, initial_h=h?, layout=1, **rest)
  let y, last = RNN(exchanged(x), initial_h=exchanged(h), **rest)
  => Transpose(y, perm=[2,0,1,3]), exchanged(last)
  # A running sum.
  check x: input([[[1.0], [2.0]], [[3.0], [4.0]]]), h: input([[[10.0]], [[20.0]]]), W: [[[1.0]]], R: [[[1.0]]],
    activations: ["Relu"], hidden_size: 1, outputs: 2, expect: [[[[[11]], [[13]]], [[[23]], [[27]]]], [[[13]], [[27]]]]
}

adapt gru_time_first {
  match GRU(x, initial_h=h?, layout=1, **rest)
  let y, last = GRU(exchanged(x), initial_h=exchanged(h), **rest)
  => Transpose(y, perm=[2,0,1,3]), exchanged(last)
  # With no weights each gate is 0.5, so the state halves.
  check x: f32[2,2,1], h: input([[[4.0]], [[12.0]]]), W: [[[0.0]] * 3], R: [[[0.0]] * 3], hidden_size: 1, outputs: 2,
    expect: [[[[[2]], [[1]]], [[[6]], [[3]]]], [[[1]], [[3]]]]
}

adapt lstm_time_first {
  match LSTM(x, initial_h=h?, initial_c=c?, layout=1, **rest)
  let y, last, cell = LSTM(exchanged(x), initial_h=exchanged(h), initial_c=exchanged(c), **rest)
  => Transpose(y, perm=[2,0,1,3]), exchanged(last), exchanged(cell)
  # With no weights each gate is 0.5, so the cell halves, and h is tanh(cell) / 2.
  check x: f32[2,2,1], c: input([[[4.0]], [[0.0]]]), W: [[[0.0]] * 4], R: [[[0.0]] * 4], hidden_size: 1, outputs: 3,
    expect: [[[[[0.482014]], [[0.380797]]], [[[0]], [[0]]]], [[[0.380797]], [[0]]], [[[1]], [[0]]]]
}

adapt lstm_with_all_outputs {
  match *ys = LSTM(x, **rest)
  require len(ys) < 3
  let y, h, c = LSTM(x, **rest)
  => *[y, h, c][:len(ys)]
  check x: f32[3,2,2], W: f32[1,8,2], R: f32[1,8,2], hidden_size: 2, ys: 1 | 2
}

adapt recurrent_with_hidden_size for C in Recurrent {
  match C(x, w, r, hidden_size=none, **rest)
  require is_static(dim(r, 2))
  => C(x, w, r, hidden_size=dim(r, 2), **rest)
  check x: f32[2,1,1], w: [[[0.0]] * gates(C)], r: f32[1,gates(C),1], expect: [[[[0]]], [[[0]]]]
}

adapt recurrent_without_lengths for C in Recurrent {
  match C(x, sequence_lens=const lengths, layout=0, **rest)
  require is_static(dim(x, 0)) and size(lengths) > 0 and min(lengths) == dim(x, 0)
  => C(x, **rest)
  check x: f32[3,2,2], W: f32[1,gates(C),2], R: f32[1,gates(C),1], hidden_size: 1,
    lengths: i32([3,3])
}

adapt recurrent_in_two_directions for C in Recurrent {
  match *ys = C(x, direction="bidirectional", layout=0, **rest)
  => *joined_directions(one_direction(C, x, rest, 0, len(ys)), one_direction(C, x, rest, 1, len(ys)))
  check x: f32[3,2,2], W: f32[2,gates(C),2], R: f32[2,gates(C),1], hidden_size: 1,
    initial_h: f32[2,2,1], sequence_lens: none | input(i32([3,1])), ys: 2
}

adapt recurrent_forward for C in Recurrent {
  match *ys = C(x, direction="reverse", layout=0, **rest)
  let lengths = setting(rest, "sequence_lens")
  let outputs = C(reversed_in_time(x, lengths), outputs=max(len(ys), 2), **rest)
  => reversed_in_time(outputs[0], lengths), *outputs[1:]
  check x: f32[3,2,2], W: f32[1,gates(C),2], R: f32[1,gates(C),1], hidden_size: 1,
    initial_h: f32[1,2,1], sequence_lens: none | input(i32([3,1])), ys: 2
}
