# Written by `python -m tools.targets.kernels`. Do not edit.

illegal MatMulNBits_until_1_17 {
  match y = com.microsoft.MatMulNBits(g_idx=g_idx?, **rest)
  when g_idx != none
    => refuse("MatMulNBits has no g_idx")
}

illegal WhisperBeamSearch_until_1_17 {
  match y = com.microsoft.WhisperBeamSearch(temperature=temperature?, **rest)
  when temperature != none
    => refuse("WhisperBeamSearch has no temperature")
}
