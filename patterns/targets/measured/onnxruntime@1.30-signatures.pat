# Written by `python -m tools.targets.kernels`. Do not edit.

illegal EngramGate_until_1_30 {
  match y = com.microsoft.EngramGate(conv_norm_scale=conv_norm_scale?, **rest)
  when conv_norm_scale != none
    => refuse("EngramGate has no conv_norm_scale")
}

illegal GatedRMSNorm_until_1_30 {
  match y = com.microsoft.GatedRMSNorm(**rest)
  when states(y, "activation")
    => refuse("GatedRMSNorm has no activation")
}

illegal NGramHashMapping_until_1_30 {
  match y = com.microsoft.NGramHashMapping(head_offsets=head_offsets?, eos_token_id=eos_token_id?,
    segment_ids=segment_ids?, **rest)
  when head_offsets != none or eos_token_id != none or segment_ids != none or states(y, "reset_on_eos")
    => refuse("NGramHashMapping has no head_offsets or eos_token_id or segment_ids or reset_on_eos")
}

illegal QMoE_until_1_30 {
  match y = com.microsoft.QMoE(**rest)
  when states(y, "accuracy_level") or states(y, "fc1_expert_weight_bits") or states(y, "fc2_expert_weight_bits")
    or states(y, "fc3_expert_weight_bits")
    => refuse("QMoE has no accuracy_level or fc1_expert_weight_bits or fc2_expert_weight_bits or fc3_expert_weight_bits")
}
