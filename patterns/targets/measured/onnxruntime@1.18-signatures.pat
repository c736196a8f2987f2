# Written by `python -m tools.targets.kernels`. Do not edit.

illegal GroupQueryAttention_until_1_18 {
  match y = com.microsoft.GroupQueryAttention(**rest)
  when states(y, "smooth_softmax")
    => refuse("GroupQueryAttention has no smooth_softmax")
}

illegal MatMulNBits_until_1_18 {
  match y = com.microsoft.MatMulNBits(bias=bias?, **rest)
  when bias != none
    => refuse("MatMulNBits has no bias")
}

illegal RotaryEmbedding_until_1_18 {
  match y = com.microsoft.RotaryEmbedding(**rest)
  when states(y, "is_packed_batching")
    => refuse("RotaryEmbedding has no is_packed_batching")
}
