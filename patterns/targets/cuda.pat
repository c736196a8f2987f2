# Nodes that onnxruntime's CUDA provider hands to the CPU or rejects, although its table has a kernel for the op.
# They come from its source, and none was seen on a GPU.

illegal asymmetric_conv_transpose {
  match ConvTranspose(x, pads=pads?, auto_pad=mode, **rest)
  let half = len(pads) // 2
  when mode in ["SAME_UPPER", "SAME_LOWER"] => refuse("a ConvTranspose must spell its padding out")
  when pads != none and pads[:half] != pads[half:] => refuse("cuDNN pads a ConvTranspose equally at both ends")
}

illegal recurrent_options for C in RNN | GRU | LSTM {
  match C(x, clip=clip?, activation_alpha=alpha?, activation_beta=beta?, **rest)
  when clip != none or alpha != none or beta != none => refuse("cuDNN has no clip, and no activations with parameters")
}

illegal lstm_options {
  match LSTM(x, P=peepholes?, input_forget=couples, activations=names?, **rest)
  when peepholes != none or couples => refuse("cuDNN's LSTM has no peepholes or coupled gates")
  when names != none and names not in [["Sigmoid", "Tanh", "Tanh"], ["Sigmoid", "Tanh", "Tanh"] * 2] =>
    refuse("cuDNN's LSTM has only the default activations")
}

illegal gru_options {
  match GRU(x, linear_before_reset=is_linear, activations=names?, **rest)
  when not is_linear => refuse("cuDNN's GRU applies its reset gate after the product")
  when names != none and names not in [["Sigmoid", "Tanh"], ["Sigmoid", "Tanh"] * 2] =>
    refuse("cuDNN's GRU has only the default activations")
}

illegal attention_options for A in Attention@23 | Attention@24 {
  match A(q, qk_matmul_output_mode=mode, softmax_precision=precision?, **rest)
  when mode != 0 => refuse("Attention gives its scores only as the bare product")
  when precision == 11 => refuse("Attention has no Softmax in f64")
}
