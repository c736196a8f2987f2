# Written by `python -m tools.targets.kernels`. Do not edit.

illegal GroupQueryAttention_until_1_27 {
  match y = com.microsoft.GroupQueryAttention(q_norm_weight=q_norm_weight?, k_norm_weight=k_norm_weight?, **rest)
  when q_norm_weight != none or k_norm_weight != none or states(y, "qk_norm_epsilon")
    => refuse("GroupQueryAttention has no q_norm_weight or k_norm_weight or qk_norm_epsilon")
}

illegal MatMulNBits_until_1_27 {
  match y = com.microsoft.MatMulNBits(**rest)
  when states(y, "weight_prepacked")
    => refuse("MatMulNBits has no weight_prepacked")
}

illegal QMoE_until_1_27 {
  match y = com.microsoft.QMoE(**rest)
  when states(y, "weights_prepacked")
    => refuse("QMoE has no weights_prepacked")
}
