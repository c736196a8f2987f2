# Written by `python -m tools.targets.kernels`. Do not edit.

illegal GatherBlockQuantized_until_1_22 {
  match y = com.microsoft.GatherBlockQuantized(**rest)
  when states(y, "bits")
    => refuse("GatherBlockQuantized has no bits")
}

illegal GroupQueryAttention_until_1_22 {
  match y = com.microsoft.GroupQueryAttention(head_sink=head_sink?, **rest)
  when head_sink != none or states(y, "qk_output")
    => refuse("GroupQueryAttention has no head_sink or qk_output")
}
