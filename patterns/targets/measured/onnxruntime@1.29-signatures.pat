# Written by `python -m tools.targets.kernels`. Do not edit.

illegal CausalConvWithState_until_1_29 {
  match y = com.microsoft.CausalConvWithState(**rest)
  when states(y, "channels_last") or states(y, "dilation")
    => refuse("CausalConvWithState has no channels_last or dilation")
}

illegal GroupQueryAttention_until_1_29 {
  match y = com.microsoft.GroupQueryAttention(**rest)
  when states(y, "causal")
    => refuse("GroupQueryAttention has no causal")
}
