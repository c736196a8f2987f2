# Written by `python -m tools.targets.kernels`. Do not edit.

illegal GroupQueryAttention_until_1_21 {
  match y = com.microsoft.GroupQueryAttention(position_ids=position_ids?, attention_bias=attention_bias?, **rest)
  when position_ids != none or attention_bias != none
    => refuse("GroupQueryAttention has no position_ids or attention_bias")
}

illegal MultiHeadAttention_until_1_21 {
  match y = com.microsoft.MultiHeadAttention(past_sequence_length=past_sequence_length?,
    cache_indirection=cache_indirection?, **rest)
  when past_sequence_length != none or cache_indirection != none
    => refuse("MultiHeadAttention has no past_sequence_length or cache_indirection")
}
