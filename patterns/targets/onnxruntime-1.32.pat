# What the CPU kernels of this release and all older ones reject or compute wrongly.
# A condition on the data stands under `maybe`: it holds where the data is not known, and `pat test` sees when it does.
from onnxc.patterns.testing.input_conditions import least_deviation, mean_dwarfs_deviation, peak

# An op without a kernel for the type runs as its function body, at just the opset that the body is written for.
illegal onnxruntime_log_sum_exp_by_its_body {
  match ReduceLogSumExp(x, **_)
  when (opset() >= 28 or (opset() == 18 and dtype(x) == f16)) and maybe(peak(x) > 700)
    => refuse("ReduceLogSumExp is expanded to an Exp that may overflow")
}

illegal onnxruntime_softplus_by_its_body {
  match Softplus(x)
  when opset() == 18 and dtype(x) != f32 and maybe(peak(x) > 10) => refuse("Softplus is expanded to an Exp that may overflow")
}

illegal onnxruntime_mixed_rms_norm {
  match RMSNormalization(x, scale, **_)
  when dtype(x) != dtype(scale) => refuse("an RMSNormalization of two types is expanded to ill-typed nodes")
}

illegal onnxruntime_group_norm_variance for N in GroupNormalization@18 | GroupNormalization@21 {
  match N(x, num_groups=groups, **_)
  when maybe(mean_dwarfs_deviation(x, dim(x, 0) * groups))
    => refuse("GroupNormalization takes a variance as E[x²] - E[x]², which cancels")
}

illegal onnxruntime_no_epsilon {
  match MeanVarianceNormalization(x, axes=axes, **_)
  when maybe(least_deviation(x, axes) < 1e-4) => refuse("MeanVarianceNormalization adds no epsilon")
}

illegal onnxruntime_scatter_reductions for S in ScatterElements | ScatterND {
  match S(x, reduction=how, **_)
  when dtype(x) == bool and how in ["min", "max"] => refuse("a scatter takes no least or greatest of bools")
  when dtype(x) == f16 and (how in ["add", "mul"] or (S == "ScatterND" and how != "none"))
    => refuse("a scatter lacks this reduction in float16")
}

illegal onnxruntime_one_hot_of_fractions {
  match OneHot(indices, depth, values, **_)
  when is_float(indices) and maybe(any(array(indices) % 1)) => refuse("OneHot does not round its indices")
}

illegal onnxruntime_block_weights {
  match com.microsoft.MatMulNBits(a, b, scales, zeros?, groups?, bits=bits, block_size=block, **_)
  when groups != none and bits != 4 => refuse("MatMulNBits reads g_idx only with 4 bits")
  when groups != none and zeros != none and dtype(zeros) == u8 => refuse("MatMulNBits with g_idx drops uint8 zero points")
  when bits == 8 and zeros != none and is_float(zeros) => refuse("MatMulNBits takes no float zero points with 8 bits")
  when bits == 2 and block > 256 => refuse("MatMulNBits takes no block above 256 with 2 bits")
}

family Resizes = Resize@11 | Resize@13 | Resize@18 | Resize@19

illegal onnxruntime_crop_to_the_same_size for R in Resizes {
  match y = R(x, roi, scales?, coordinate_transformation_mode="tf_crop_and_resize", **_)
  when same_shape(x, y) or (scales and is_filled(scales, 1)) => refuse("a Resize that changes no size ignores its region")
}

illegal onnxruntime_resize_to_nothing for R in Resizes {
  match R(x, sizes=sizes, **_)
  when size(x) > 0 and 0 in elements(sizes) => refuse("Resize takes no size of 0 for an axis that has elements")
}

illegal onnxruntime_real_signal {
  match DFT@17(x, length, axis=axis, inverse=1, onesided=1)
  when dim(x, axis) <= item(length) // 2 => refuse("an inverse DFT does not mirror the last bin of a short spectrum")
  when item(length) == 1 => refuse("an inverse DFT takes a single sample from the wrong bin")
}

illegal onnxruntime_state_after_no_step for R in RNN | GRU | LSTM {
  match R(x, layout=0, **_)
  when dim(x, 0) == 0 => refuse("the last state of an empty sequence is left unwritten")
}

illegal onnxruntime_scan_of_no_step {
  match Scan@8(lengths?, *xs, num_scan_inputs=count, **_)
  when len(xs) > count and dim(xs[-1], 1) == 0 => refuse("the last state of an empty sequence is left unwritten")
}

illegal onnxruntime_integer_sum_of_nothing for C in ConvInteger | QLinearConv {
  match C(x, **_)
  when dim(x, 1) == 0 => refuse("an integer convolution of no channels is left unwritten")
}

illegal onnxruntime_norm_of_no_positions {
  match InstanceNormalization(x, **_)
  when 0 in shape(x)[2:] => refuse("InstanceNormalization reads the first element of a channel that has none")
}
