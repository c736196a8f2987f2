# Written by `python -m tools.targets.kernels`. Do not edit.

illegal GroupQueryAttention_until_1_19 {
  match y = com.microsoft.GroupQueryAttention(**rest)
  when states(y, "softcap")
    => refuse("GroupQueryAttention has no softcap")
}
