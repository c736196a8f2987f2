# Written by `python -m tools.targets.kernels`. Do not edit.

illegal QMoE_until_1_23 {
  match y = com.microsoft.QMoE(fc1_zero_points=fc1_zero_points?, fc2_zero_points=fc2_zero_points?,
    fc3_zero_points=fc3_zero_points?, **rest)
  when fc1_zero_points != none or fc2_zero_points != none or fc3_zero_points != none
    => refuse("QMoE has no fc1_zero_points or fc2_zero_points or fc3_zero_points")
}
