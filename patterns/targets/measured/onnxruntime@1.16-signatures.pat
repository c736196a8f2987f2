# Written by `python -m tools.targets.kernels`. Do not edit.

illegal Attention_until_1_16 {
  match y = com.microsoft.Attention(**rest)
  when states(y, "rotary_embedding_dim")
    => refuse("Attention has no rotary_embedding_dim")
}

illegal MatMulBnb4_until_1_16 {
  match y = com.microsoft.MatMulBnb4(**rest)
  when states(y, "training_mode") or states(y, "transB")
    => refuse("MatMulBnb4 has no training_mode or transB")
}

illegal MatMulNBits_until_1_16 {
  match y = com.microsoft.MatMulNBits(**rest)
  when states(y, "accuracy_level")
    => refuse("MatMulNBits has no accuracy_level")
}

illegal MultiHeadAttention_until_1_16 {
  match y = com.microsoft.MultiHeadAttention(**rest)
  when states(y, "unidirectional")
    => refuse("MultiHeadAttention has no unidirectional")
}

illegal RotaryEmbedding_until_1_16 {
  match y = com.microsoft.RotaryEmbedding(**rest)
  when states(y, "num_heads") or states(y, "rotary_embedding_dim")
    => refuse("RotaryEmbedding has no num_heads or rotary_embedding_dim")
}
