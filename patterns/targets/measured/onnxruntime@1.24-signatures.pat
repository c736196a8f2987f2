# Written by `python -m tools.targets.kernels`. Do not edit.

illegal GroupQueryAttention_until_1_24 {
  match y = com.microsoft.GroupQueryAttention(k_scale=k_scale?, v_scale=v_scale?, **rest)
  when k_scale != none or v_scale != none or states(y, "k_quant_type") or states(y, "kv_cache_bit_width")
    or states(y, "v_quant_type")
    => refuse("GroupQueryAttention has no k_scale or v_scale or k_quant_type or kv_cache_bit_width or v_quant_type")
}

illegal QMoE_until_1_24 {
  match y = com.microsoft.QMoE(router_weights=router_weights?, **rest)
  when router_weights != none
    => refuse("QMoE has no router_weights")
}
