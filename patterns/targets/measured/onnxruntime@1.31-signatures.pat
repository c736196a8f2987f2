# Written by `python -m tools.targets.kernels`. Do not edit.

illegal CausalConvWithState_until_1_31 {
  match y = com.microsoft.CausalConvWithState(**rest)
  when states(y, "input_channel_offset") or states(y, "input_channels") or states(y, "state_channels_last")
    or states(y, "state_length") or states(y, "state_update_capacity")
    => refuse("CausalConvWithState has no input_channel_offset or input_channels or state_channels_last or state_length or state_update_capacity")
}

illegal GatedAdd_until_1_31 {
  match y = com.microsoft.GatedAdd(gate_weight=gate_weight?, **rest)
  when gate_weight != none
    => refuse("GatedAdd has no gate_weight")
}

illegal GroupQueryAttention_until_1_31 {
  match y = com.microsoft.GroupQueryAttention(query_seqlens=query_seqlens?, **rest)
  when query_seqlens != none or states(y, "k_norm_epsilon") or states(y, "q_norm_epsilon")
    => refuse("GroupQueryAttention has no query_seqlens or k_norm_epsilon or q_norm_epsilon")
}

illegal MoE_until_1_31 {
  match y = com.microsoft.MoE(**rest)
  when states(y, "swiglu_limit_after_activation")
    => refuse("MoE has no swiglu_limit_after_activation")
}

illegal QMoE_until_1_31 {
  match y = com.microsoft.QMoE(**rest)
  when states(y, "swiglu_limit_after_activation")
    => refuse("QMoE has no swiglu_limit_after_activation")
}
