# Written by `python -m tools.targets.kernels`. Do not edit.

illegal QMoE_until_1_26 {
  match y = com.microsoft.QMoE(fc1_global_scale=fc1_global_scale?, fc2_global_scale=fc2_global_scale?,
    fc1_act_scale=fc1_act_scale?, fc2_act_scale=fc2_act_scale?, fc1_act_block_scale=fc1_act_block_scale?,
    fc2_act_block_scale=fc2_act_block_scale?, **rest)
  when fc1_global_scale != none or fc2_global_scale != none or fc1_act_scale != none or fc2_act_scale != none
    or fc1_act_block_scale != none or fc2_act_block_scale != none or states(y, "quant_type")
    => refuse("QMoE has no fc1_global_scale or fc2_global_scale or fc1_act_scale or fc2_act_scale or fc1_act_block_scale or fc2_act_block_scale or quant_type")
}
