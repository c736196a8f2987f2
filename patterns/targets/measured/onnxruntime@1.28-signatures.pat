# Written by `python -m tools.targets.kernels`. Do not edit.

illegal CausalConvWithState_until_1_28 {
  match y = com.microsoft.CausalConvWithState(**rest)
  when states(y, "state_window")
    => refuse("CausalConvWithState has no state_window")
}

illegal GroupQueryAttention_until_1_28 {
  match y = com.microsoft.GroupQueryAttention(**rest)
  when states(y, "sliding_window_cache")
    => refuse("GroupQueryAttention has no sliding_window_cache")
}

illegal LinearAttention_until_1_28 {
  match y = com.microsoft.LinearAttention(**rest)
  when states(y, "state_window")
    => refuse("LinearAttention has no state_window")
}
