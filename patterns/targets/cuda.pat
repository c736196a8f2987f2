# Nodes that onnxruntime's CUDA provider hands to the CPU, although its table has a kernel for the op.
# They come from its source, and none was seen on a GPU.

illegal asymmetric_conv_transpose {
  match ConvTranspose(x, pads=pads?, auto_pad=mode, **rest)
  let half = len(pads) // 2
  when mode in ["SAME_UPPER", "SAME_LOWER"] => refuse("a ConvTranspose must spell its padding out")
  when pads != none and pads[:half] != pads[half:] => refuse("cuDNN pads a ConvTranspose equally at both ends")
  check x: f32[1,1,4], W: f32[1,1,3], pads: [0,1], mode: "NOTSET"
  check x: f32[1,1,4], W: f32[1,1,3], pads: none, mode: "SAME_UPPER"
  allow x: f32[1,1,4], W: f32[1,1,3], pads: [1,1], mode: "NOTSET"
}

illegal recurrent_options for C in RNN | GRU | LSTM {
  match C(x, clip=clip?, activation_alpha=alpha?, activation_beta=beta?, **rest)
  when clip != none or alpha != none or beta != none => refuse("cuDNN has no clip, and no activations with parameters")
  check C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, clip: 1.0
  check C: "GRU", x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, clip: 1.0
  check C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, clip: 1.0
  allow C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, clip: none
}

illegal lstm_options {
  match LSTM(x, P=peepholes?, input_forget=couples, activations=names?, **rest)
  when peepholes != none or couples => refuse("cuDNN's LSTM has no peepholes or coupled gates")
  when names != none and names not in [["Sigmoid", "Tanh", "Tanh"], ["Sigmoid", "Tanh", "Tanh"] * 2] =>
    refuse("cuDNN's LSTM has only the default activations")
  check x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, couples: 1
  check x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, couples: 0, names: ["Relu", "Tanh", "Tanh"]
  allow x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, couples: 0
}

illegal gru_options {
  match GRU(x, linear_before_reset=is_linear, activations=names?, **rest)
  when not is_linear => refuse("cuDNN's GRU applies its reset gate after the product")
  when names != none and names not in [["Sigmoid", "Tanh"], ["Sigmoid", "Tanh"] * 2] =>
    refuse("cuDNN's GRU has only the default activations")
  check x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, is_linear: 0
  check x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, is_linear: 1, names: ["Relu", "Tanh"]
  allow x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, is_linear: 1
}

illegal rnn_options {
  match RNN(x, activations=names, **rest)
  when names not in [["Tanh"], ["Tanh"] * 2] => refuse("the provider takes an RNN only with Tanh")
  check x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, names: ["Relu"]
  allow x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, names: ["Tanh"]
}

illegal last_extremum for A in ArgMax | ArgMin {
  match A(x, select_last_index=takes_last, **rest)
  when takes_last => refuse("cuDNN finds only the first of equal elements")
  check x: f32[3], takes_last: 1
  allow x: f32[3], takes_last: 0
}
